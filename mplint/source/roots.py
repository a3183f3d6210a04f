"""Where the absolute imports of a file lead."""

from pathlib import Path

from mplint.source.files import Files

_PROJECT_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", ".git")
_DEEPEST_BARE_FOLDER = 4


def is_in_package(path: Path | None, files: Files) -> bool:
    """Also in a folder of it that has no `__init__.py` of its own."""
    for folder in path.parents[:_DEEPEST_BARE_FOLDER] if path else ():
        if files.exists(folder / "__init__.py"):
            return True
        if any(files.exists(folder / marker) for marker in _PROJECT_MARKERS):
            break
    return False


def search_roots(path: Path, files: Files) -> list[Path]:
    """Where absolute imports are looked for: above the file's package, and up to the project's top."""
    folder = path.parent
    while files.exists(folder / "__init__.py") and folder != folder.parent:
        folder = folder.parent
    roots = []
    for ancestor in (folder, *folder.parents):
        roots.append(ancestor)
        if ancestor.name in ("site-packages", "dist-packages"):
            return roots
        if any(files.exists(ancestor / marker) for marker in _PROJECT_MARKERS):
            return [*roots, ancestor / "src"]
    return roots[:3]  # with no top in sight, allow for packages that have no __init__.py
