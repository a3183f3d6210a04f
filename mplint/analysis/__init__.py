"""A small abstract interpreter for dtypes. It runs one file as if under a mixed policy, and records facts."""

import re
from collections.abc import Iterator
from pathlib import Path

from mplint.analysis.entries import run_module
from mplint.analysis.facts import Facts
from mplint.analysis.frames import Module, World
from mplint.analysis.interpreter import Interpreter
from mplint.finding import Target
from mplint.frameworks.conventions import TEST_FILE, TEST_SUPPORT, TEST_TEXT
from mplint.frameworks.names import KERAS_2_ONLY, KERAS_2_PACKAGE, KERAS_3_ONLY
from mplint.source.files import Files
from mplint.source.roots import is_in_package, search_roots
from mplint.source.tree import Tree


def analyse(tree: Tree, path: Path | None, target: Target, files: Files, *, notes: bool) -> list[Facts]:
    """One set of facts for each Keras version and half type on which the file behaves differently."""
    roots = search_roots(path, files) if path else []
    if path and _is_test(path, tree.text, roots[0]):
        return []
    versions, in_package = keras_versions(tree.text, target), is_in_package(path, files)

    def run(keras: int, half: str) -> Facts:
        module = Module(tree, path, checked=True, in_package=in_package)
        machine = Interpreter(Facts(World(keras, half), module, versions, notes), target, files)
        machine.roots = roots
        if path:
            machine.modules[path] = module
        run_module(machine)
        return machine.facts

    def worlds() -> Iterator[Facts]:
        for keras in versions:
            facts = run(keras, target.halves[0])
            asked = facts.world.asked
            if keras == 2 and not target.keras and facts.module.imports(KERAS_2_PACKAGE):
                facts.versions = (2,)
                asked.discard("keras")
            others = [run(keras, half) for half in target.halves[1:]] if "half" in asked else []
            for each in (facts, *others):
                each.versions = facts.versions
                each.world.halves = (each.world.half,) if others else target.halves
                each.world.versions = (keras,) if "keras" in asked or keras != versions[0] else facts.versions
                yield each
            if "keras" not in asked:
                return

    return list(worlds())


def _is_test(path: Path, text: str, root: Path) -> bool:
    within_package = path.relative_to(root).with_suffix("").parts[1:]
    return any(map(TEST_SUPPORT.search, within_package)) or bool(TEST_FILE.search(path.stem) and TEST_TEXT.search(text))


def keras_versions(text: str, target: Target) -> tuple[int, ...]:
    if target.keras:
        return (target.keras,)
    code = "\n".join(re.findall(r"^[^#\n]*keras[^#\n]*", text, re.MULTILINE))
    two, three = bool(KERAS_2_ONLY.search(code)), bool(KERAS_3_ONLY.search(code))
    if two != three:
        return (2,) if two else (3,)
    return (target.declared_keras,) if target.declared_keras else (2, 3)
