"""Which names each top-level name of a module rests on. It is read with `ast`, at a fraction of libcst's cost."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from mplint.source.limits import UncheckableError, guard
from mplint.source.syntax import parse_ast

Dotted = tuple[str, ...]


class Import(NamedTuple):
    level: int  # leading dots
    name: Dotted


class Outline:
    def __init__(self, module: ast.Module) -> None:
        self.imports: dict[str, list[Import]] = defaultdict(list)  # in any scope, by the name bound; or by "*"
        self.made_of: dict[str, set[Dotted]] = defaultdict(set)  # what an alias stands for; a class's bases
        self.uses: dict[str, set[Dotted]] = defaultdict(set)  # all that the defining statement reads
        self.reads: set[Dotted] = set()
        for statement in _flattened(module.body):
            reads = self._scan([statement])
            self.reads |= reads
            for name, parts in _definitions(statement):
                self.uses[name] |= reads
                self.made_of[name] |= self._scan(parts)

    def _scan(self, nodes: Iterable[ast.AST], parameters: Iterable[str] | None = None) -> set[Dotted]:
        """The names that are read. With `parameters` the nodes are a function's body, and its locals are left out."""
        declared: set[str] = set()
        reads, stored = set(), set(parameters or ())
        pending = list(nodes)
        while pending:
            node = pending.pop()
            attributes: list[str] = []
            while type(node) is ast.Attribute:
                attributes.append(node.attr)
                node = node.value
            if type(node) is ast.Name:
                if attributes or type(node.ctx) is ast.Load:
                    reads.add((node.id, *reversed(attributes)))
                else:
                    stored.add(node.id)
            elif type(node) is ast.FunctionDef:
                reads |= self._scan(node.body, [each.arg for each in ast.walk(node.args) if type(each) is ast.arg])
                pending += [node.args, *node.decorator_list, *filter(None, [node.returns])]
            elif type(node) is ast.Import or type(node) is ast.ImportFrom:
                for name, source in _imports(node):
                    self.imports[name].append(source)
                    # What a function imports for itself is not followed from other files, as in the analysis.
                    (declared if parameters is None else stored).add(name)
                    self.reads.update([(name,)] if parameters is not None else [])
            elif type(node) is ast.Global:
                declared.update(node.names)
            elif type(node) is not ast.Constant:
                pending += ast.iter_child_nodes(node)
        local = set() if parameters is None else stored - declared
        return {name for name in reads if name[0] not in local}


@lru_cache(maxsize=128)
def outline(text: str) -> Outline | None:
    """None if the running Python cannot parse the text."""
    try:
        guard(text)
        return Outline(parse_ast(text))
    except UncheckableError:
        return None


def _flattened(body: list[ast.stmt]) -> Iterator[ast.AST]:
    """Top-level statements, with those under `if` and `try`."""
    for statement in body:
        if isinstance(statement, ast.If):
            yield statement.test
            yield from _flattened(statement.body + statement.orelse)
        elif isinstance(statement, ast.Try):
            handlers = [each for handler in statement.handlers for each in handler.body]
            yield from _flattened(statement.body + handlers + statement.orelse + statement.finalbody)
        else:
            yield statement


def _definitions(statement: ast.AST) -> Iterator[tuple[str, list[ast.AST]]]:
    if isinstance(statement, ast.ClassDef):
        yield statement.name, [*statement.bases]
    elif isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
        yield statement.name, []
    else:
        builds = isinstance(getattr(statement, "value", None), ast.Call | ast.Dict | ast.List)
        for node in ast.walk(statement):
            if isinstance(node, ast.ClassDef | ast.FunctionDef):
                yield node.name, [statement]
            elif isinstance(getattr(node, "ctx", None), ast.Store):
                while isinstance(node, ast.Subscript | ast.Attribute):  # `table["gelu"] = gelu` fills `table`
                    node = node.value
                if isinstance(node, ast.Name):
                    yield node.id, [] if builds else [statement]


def _imports(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, Import]]:
    for alias in node.names:
        parts = tuple(alias.name.split("."))
        if isinstance(node, ast.ImportFrom):
            module = tuple(node.module.split(".")) if node.module else ()
            yield alias.asname or alias.name, Import(node.level, module if alias.name == "*" else module + parts)
        else:
            yield alias.asname or parts[0], Import(0, parts if alias.asname else parts[:1])
