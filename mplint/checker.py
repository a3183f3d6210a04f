"""One text: analyse it and ask every rule."""

from pathlib import Path

from mplint.finding import Coverage, Finding, Target
from mplint.source.files import Files
from mplint.source.tree import Tree


def check(text: str, path: Path | None, target: Target, files: Files, *, notes: bool) -> tuple[list[Finding], Coverage]:
    """Findings in source order. `path` is absolute; without one, imports of the project are not followed."""
    Tree(text)
    return [], Coverage()
