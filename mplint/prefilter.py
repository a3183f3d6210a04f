"""Tell, without libcst, that a file cannot have a finding: no name in it leads to TensorFlow or Keras.

It errs towards yes, since a wrong yes costs only time.
"""

import re
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from mplint.finding import Target
from mplint.frameworks.names import CUSTOMARY_NAMES, UNMISTAKABLE_NAMES
from mplint.source.files import Files
from mplint.source.outline import Dotted, Import, Outline, outline
from mplint.source.roots import search_roots

_PLAIN_IMPORT = re.compile(r"^[ \t]*(?:from|import)[ \t]+\w*(?:tensorflow|keras)", re.MULTILINE)
_FRAMEWORK = re.compile(r"tensorflow|keras")
_OTHER_FRAMEWORKS = frozenset({"torch", "jax", "flax"})
_MOST_FILES, _MOST_NAMES = 60, 50_000  # past these, searching costs more than checking
_LONGEST_NAME = 8  # parts; this ends a cycle of imports that makes a name ever longer


def matters(text: str, path: Path | None, target: Target, files: Files) -> bool:
    if _PLAIN_IMPORT.search(text):
        return True
    module = outline(text)
    if module is None:
        return True  # the checker says what is wrong, or reads syntax that this Python does not
    if any(_is_injected(name, module) for name in module.reads):
        return True
    # PyTorch and JAX code often shares helpers with TensorFlow code. Only a base class or an alias makes it ours.
    foreign = any(i.name[:1] and i.name[0] in _OTHER_FRAMEWORKS for each in module.imports.values() for i in each)
    return _Search(path, target, files, into_bodies=not foreign).from_module(module)


def _is_injected(name: Dotted, module: Outline) -> bool:
    """Whether the analysis may take the name for the framework's by its spelling."""
    first = name[0]
    return first in CUSTOMARY_NAMES and (
        first in UNMISTAKABLE_NAMES or first in module.uses or first not in module.imports
    )


class _Search:
    def __init__(self, path: Path | None, target: Target, files: Files, *, into_bodies: bool) -> None:
        self.path, self.files, self.into_bodies = path, files, into_bodies
        self.layer_bases = {name.rpartition(".")[2] for name in target.layer_bases}
        self.outlines: dict[Path, Outline | None] = {}

    @cached_property
    def roots(self) -> list[Path]:
        return search_roots(self.path, self.files) if self.path else []

    def from_module(self, start: Outline) -> bool:
        """Breadth first, so that few files are read when the answer is near."""
        queue = [(self.path, start, name) for name in sorted(start.reads)]
        seen = set()
        for path, module, name in queue:
            if (path, name) in seen:
                continue
            if len(queue) > _MOST_NAMES:
                return True
            seen.add((path, name))
            if _is_injected(name, module) or not self.layer_bases.isdisjoint(name):
                return True
            others = module.uses if self.into_bodies else module.made_of
            rest = () if self.into_bodies else name[1:]
            queue += [(path, module, (other + rest)[:_LONGEST_NAME]) for other in sorted(others.get(name[0], ()))]
            for level, dotted in _sources(module, name):
                if (not level and _FRAMEWORK.search(dotted[0])) or not self.layer_bases.isdisjoint(dotted):
                    return True
                for file, rest in self._files(path, level, dotted[:_LONGEST_NAME]):
                    if (found := self.outlines[file]) is None or len(self.outlines) > _MOST_FILES:
                        return True
                    if rest:
                        queue.append((file, found, rest))
                    elif self.into_bodies:  # a whole module is handed on, and any name of it may be used
                        queue += [(file, found, (each,)) for each in (*found.uses, *found.imports)]
        return False

    def _files(self, path: Path | None, level: int, dotted: Dotted) -> Iterator[tuple[Path, Dotted]]:
        """Each module along a dotted name, with the rest of the name."""
        if level:
            places = list(path.parents[level - 1 : level]) if path else []
        else:
            places = [] if dotted[0] in sys.stdlib_module_names else self.roots
        for place in places:
            yield from self._within(place, dotted, is_package=level > 0)

    def _within(self, folder: Path, name: Dotted, *, is_package: bool) -> Iterator[tuple[Path, Dotted]]:
        module = bool(name) and self._load(folder / f"{name[0]}.py")
        if module:
            yield folder / f"{name[0]}.py", name[1:]
        package = bool(name) and self.files.exists(folder / name[0])
        if package:
            yield from self._within(folder / name[0], name[1:], is_package=True)
        init = folder / "__init__.py"
        if is_package and self._load(init):
            # A package may bind a submodule's name to something else, as `from .gelu import gelu` does.
            own = self.outlines[init]
            if not (module or package) or own is None or name[0] in own.imports or name[0] in own.uses:
                yield init, name

    def _load(self, file: Path) -> bool:
        if file not in self.outlines and (text := self.files.read(file)) is not None:
            self.outlines[file] = outline(text)
        return file in self.outlines


def _sources(module: Outline, name: Dotted) -> list[Import]:
    if name[0] in module.imports:
        return [Import(level, source + name[1:]) for level, source in module.imports[name[0]]]
    if name[0] in module.uses or name[0].startswith("_"):
        return []
    return [Import(level, source + name[:1]) for level, source in module.imports.get("*", ())]
