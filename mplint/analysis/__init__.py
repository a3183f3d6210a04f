"""A small abstract interpreter for dtypes. It runs one file as if under a mixed policy, and records facts."""

import re
from collections.abc import Iterator
from pathlib import Path

from mplint.analysis.entries import run_module
from mplint.analysis.facts import Facts
from mplint.analysis.frames import Module, World
from mplint.analysis.imports import search_roots
from mplint.analysis.interpreter import Interpreter
from mplint.finding import Target
from mplint.frameworks.conventions import TEST_FILE, TEST_TEXT
from mplint.frameworks.names import KERAS_2_ONLY, KERAS_3_ONLY
from mplint.source.files import Files
from mplint.source.tree import Tree


def analyse(tree: Tree, path: Path | None, target: Target, files: Files, *, notes: bool) -> list[Facts]:
    """One set of facts for each Keras version and half type on which the file behaves differently."""
    if path and TEST_FILE.search(path.stem) and TEST_TEXT.search(tree.text):
        return []
    versions = keras_versions(tree.text, target)
    roots = search_roots(path, files) if path else []

    def run(keras: int, half: str) -> Facts:
        module = Module(tree, path, checked=True)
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
            others = [run(keras, half) for half in target.halves[1:]] if "half" in asked else []
            for each in (facts, *others):
                each.world.halves = (each.world.half,) if others else target.halves
                each.world.versions = (keras,) if "keras" in asked or keras != versions[0] else versions
                yield each
            if "keras" not in asked:
                return

    return list(worlds())


def keras_versions(text: str, target: Target) -> tuple[int, ...]:
    if target.keras:
        return (target.keras,)
    code = re.sub(r"#[^\n]*", "", text)
    two, three = bool(KERAS_2_ONLY.search(code)), bool(KERAS_3_ONLY.search(code))
    if two != three:
        return (2,) if two else (3,)
    return (target.declared_keras,) if target.declared_keras else (2, 3)
