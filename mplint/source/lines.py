"""Offsets to rows and columns. Only CR, LF and CRLF end a line, as in Python."""

import io
import re
from bisect import bisect_right
from itertools import accumulate

_LINE_END = re.compile(r"\r\n?|\n")


class Lines:
    """Rows count from 1."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.starts = [0, *accumulate(map(len, io.StringIO(text, newline="")))]
        if text and text[-1] not in "\r\n":
            self.starts.pop()

    def row(self, offset: int) -> int:
        return bisect_right(self.starts, offset)

    def start(self, row: int) -> int:
        return self.starts[max(row, 1) - 1] if row <= len(self.starts) else len(self.text)

    def line(self, row: int) -> str:
        """Without its line end."""
        return self.text[self.start(row) : self.start(row + 1)].rstrip("\r\n")

    def offset(self, row: int, column: int) -> int:
        """`column` counts characters from 0, and stops at the end of the line."""
        return self.start(row) + min(max(column, 0), len(self.line(row)))

    def utf8_offset(self, row: int, column: int) -> int:
        """As `offset`, for a column of the `ast` module, which counts bytes."""
        return self.start(row) + len(self.line(row).encode()[:column].decode(errors="ignore"))

    def line_end(self, offset: int) -> str:
        """The line end in use at `offset`, which matters in a file that mixes them."""
        match = _LINE_END.search(self.text, offset) or _LINE_END.search(self.text)
        return match[0] if match else "\n"
