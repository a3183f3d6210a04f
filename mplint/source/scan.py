"""A quick look at Python text without a parser: it works on any version's syntax, and on broken code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_TOKEN = re.compile(
    r"""
    (?=[^\w \t]|[aefilno])  # spares most characters the alternatives below
    (?: (?P<newline>\r\n?|\n)
      | (?P<open>[(\[{])
      | (?P<close>[)\]}])
      | (?P<comma>[,;])
      | (?P<comment>\#[^\r\n]*)
      | (?P<string>
            "{3} [^"\\]* (?: (?:\\.|"(?!"")) [^"\\]* )* (?:"{3}|\\?\Z)
          | '{3} [^'\\]* (?: (?:\\.|'(?!'')) [^'\\]* )* (?:'{3}|\\?\Z)
          | " [^"\\\r\n]* (?: \\(?:\r\n|.) [^"\\\r\n]* )* "?
          | ' [^'\\\r\n]* (?: \\(?:\r\n|.) [^'\\\r\n]* )* '?
        )
      | (?P<continuation>\\(?:\r\n?|\n))
      | (?P<operator>\*\*|//|<<|>>|[-+*/%@&|^~.]|\b(?:and|or|not|if|elif|for|await)\b|\blambda\b[\w \t,*=]*)
    )
    """,
    re.VERBOSE | re.DOTALL,
)
_FORMAT_PREFIX = re.compile(r"(?<!\w)(?:[ft]r?|r[ft])\Z", re.IGNORECASE)
_FORMAT_PART = re.compile(r"""\\[^{}]|\{\{|[{}\r\n]|"[^"\r\n]*"|'[^'\r\n]*'""")

Token = tuple[str, int, int]  # a group of _TOKEN, start, end


def tokens(text: str, position: int = 0) -> Iterator[Token]:
    """Strings, comments, brackets, operators and line ends. Names and numbers are passed over."""
    search = _TOKEN.search
    while match := search(text, position):
        kind, (start, position) = match.lastgroup or "", match.span()
        if kind == "string" and text.count("{", start, position) > text.count("}", start, position):
            position = _end_of_format_string(text, start) or position
        yield kind, start, position


def _end_of_format_string(text: str, start: int) -> int | None:
    """Since Python 3.12 a field may hold the string's own quote, as in f"{names["#"]}"."""
    quote = text[start]
    if text.startswith(quote * 3, start) or not _FORMAT_PREFIX.search(text, max(start - 2, 0), start):
        return None
    depth, position = 0, start + 1
    while position < len(text):
        if not depth and text[position] == quote:
            return position + 1
        part = _FORMAT_PART.match(text, position)
        if part is None or (not depth and part[0][0] in "\"'"):
            position += 1
        elif part[0] in "\r\n":
            break
        else:
            depth = max(depth + (part[0] == "{") - (part[0] == "}"), 0)
            position = part.end()
    return None


@dataclass(frozen=True)
class LogicalLine:
    """A simple statement, a compound statement's header, or a line that is blank but for a comment."""

    start: int
    end: int  # past the line end
    comments: tuple[tuple[int, int], ...]


def logical_lines(text: str, start: int = 0) -> Iterator[LogicalLine]:
    depth = 0
    comments: list[tuple[int, int]] = []
    for kind, first, last in tokens(text, start):
        if kind == "open":
            depth += 1
        elif kind == "close":
            depth = max(depth - 1, 0)
        elif kind == "comment":
            comments.append((first, last))
        elif kind == "newline" and not depth:
            yield LogicalLine(start, last, tuple(comments))
            start, comments = last, []
    if start < len(text):
        yield LogicalLine(start, len(text), tuple(comments))
