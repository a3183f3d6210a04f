"""Hide IPython's magics and shell lines from the parser, keeping every offset."""

import re

from mplint.source.scan import logical_lines

_CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#.*)?\n)*[ \t]*%%(\w+)")
_PYTHON_CELLS = {"capture", "debug", "prun", "pypy", "python", "python3", "time", "timeit"}
_REST = r"(?:\\\r?\n|[^\r\n])*"
_MAGIC = re.compile(
    rf"""[ \t]* (?: (?:[\w.,()\[\] ]+=[ \t]*)? (?P<escaped>(?:!|%[%A-Za-z]){_REST})
                  | (?P<help>\?{_REST} | [\w.*]+\?\??(?=[ \t]*\r?$))
                  | (?P<bare>(?:cat|cd|conda|cp|env|ls|mkdir|mv|pip|pwd|rm|run)[ ]+
                             (?!(?:and|if|in|is|not|or)\b)(?:[\w~/$]|\.+/|\.\.|--?[a-zA-Z]){_REST}) )""",
    re.VERBOSE | re.MULTILINE,
)


def first_python(source: str) -> int:
    """The first offset at which Python may be added: nothing can stand before a cell magic."""
    cell = _CELL_MAGIC.match(source)
    if cell is None:
        return 0
    return (
        source.find("\n", cell.end()) + 1
        if cell[1] in _PYTHON_CELLS and "\n" in source[cell.end() :]
        else len(source) + 1
    )


def mask(source: str) -> str:
    if (cell := _CELL_MAGIC.match(source)) and cell[1] not in _PYTHON_CELLS:
        return re.sub(r"[^\r\n]", " ", source)
    pieces, position = [], 0
    while position < len(source):
        if magic := _MAGIC.match(source, position):
            start, end = magic.span(magic.lastgroup or 0)
            # An unknown name is a statement and a value alike.
            pieces.append(source[position:start] + "_" + re.sub(r"[^\r\n]", " ", source[start + 1 : end]))
        else:
            end = next(logical_lines(source, position)).end
            pieces.append(source[position:end])
        position = end
    return "".join(pieces)
