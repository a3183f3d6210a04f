"""Colour, and text that cannot drive a terminal."""

import os
import unicodedata
from dataclasses import dataclass
from typing import IO, Any

import click

SEVERITY_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


@dataclass(frozen=True)
class Painter:
    enabled: bool

    def __call__(self, text: str, colour: str | None = None, *, bold: bool = False) -> str:
        """The text is made harmless here, so nothing that is painted needs escaping first."""
        text = harmless(text)
        return click.style(text, fg=colour, bold=bold or None) if self.enabled and text and (colour or bold) else text


def painter_for(stream: IO[Any] | None) -> Painter:
    if stream is None or os.environ.get("NO_COLOR"):
        return Painter(False)
    return Painter(bool(os.environ.get("FORCE_COLOR")) or (stream.isatty() and os.environ.get("TERM") != "dumb"))


def harmless(text: str) -> str:
    """Control characters, line ends and direction overrides become escapes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or unicodedata.category(c) == "Zs" else ascii(c)[1:-1] for c in text)


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("x") else "s")
