"""Parse text with libcst, and find where a node stands in that text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import accumulate

import libcst as cst
from libcst._nodes.internal import CodegenState


class UncheckableError(Exception):
    """The text is not Python that can be analysed."""

    def __init__(self, reason: str, offset: int = 0) -> None:
        super().__init__(reason)
        self.offset = offset


class Tree:
    def __init__(self, text: str) -> None:
        self.text = text
        try:
            self.root = cst.parse_module(text)
        except cst.ParserSyntaxError as error:
            raise UncheckableError(error.message) from None

    def span(self, node: cst.CSTNode) -> tuple[int, int]:
        """Start and end of a node: with its own parentheses, without the comments around a statement."""
        return self._positions.span(node)

    def code(self, node: cst.CSTNode) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    @cached_property
    def _positions(self) -> "_Positions":
        return _Positions(self)


class _Recorder(CodegenState):
    """Notes which tokens each node prints. This costs a fraction of libcst's PositionProvider."""

    def __init__(self, root: cst.Module) -> None:
        super().__init__(default_indent=root.default_indent, default_newline=root.default_newline)
        self.first: dict[int, int] = {}
        self.last: dict[int, int] = {}
        self.statements: dict[int, tuple[int, int]] = {}

    def before_codegen(self, node: cst.CSTNode) -> None:
        self.first[id(node)] = len(self.tokens)

    def after_codegen(self, node: cst.CSTNode) -> None:
        self.last[id(node)] = len(self.tokens)

    @contextmanager
    def record_syntactic_position(
        self, node: cst.CSTNode, *, start_node: cst.CSTNode | None = None, end_node: cst.CSTNode | None = None
    ) -> Iterator[None]:
        first = len(self.tokens)
        yield
        if not isinstance(node, cst.BaseExpression):
            self.statements[id(node)] = first, len(self.tokens)


class _Positions:
    """libcst drops some white space when it prints a tree, so only the other characters are counted."""

    def __init__(self, tree: Tree) -> None:
        self.printed = _Recorder(tree.root)
        tree.root._codegen(self.printed)
        self.ink_before_token = [0, *accumulate(len("".join(token.split())) for token in self.printed.tokens)]
        self.words = [word.span() for word in re.finditer(r"\S+", tree.text)]
        self.ink_before_word = [0, *accumulate(end - start for start, end in self.words)]

    def span(self, node: cst.CSTNode) -> tuple[int, int]:
        key = id(node)
        first, last = self.printed.statements.get(key) or (self.printed.first[key], self.printed.last[key])
        start, end = self.ink_before_token[first], self.ink_before_token[last]
        return (
            self._offset(bisect_right(self.ink_before_word, start) - 1, start),
            self._offset(bisect_left(self.ink_before_word, end) - 1, end),
        )

    def _offset(self, word: int, ink: int) -> int:
        return self.words[word][0] + ink - self.ink_before_word[word]
