"""The lines of a finding, with it and the places related to it underlined."""

from collections.abc import Iterator
from typing import NamedTuple

from mplint.report.item import Item
from mplint.report.terminal import SEVERITY_COLOURS, Painter, harmless, width
from mplint.source.lines import Lines

_WINDOW = 160  # characters shown of a longer line
_MOST_ROWS = 4  # of one span


class _Mark(NamedTuple):
    start: int  # columns, from 0
    end: int
    symbol: str
    colour: str
    label: str


def frame(item: Item, paint: Painter) -> Iterator[str]:
    finding, document, lines = item.finding, item.document, item.document.lines
    if not document.text.strip():
        return
    marks: dict[int, list[_Mark]] = {}
    _add(marks, lines, finding.start, finding.end, _Mark(0, 0, "^", SEVERITY_COLOURS[finding.severity], finding.label))
    for related in finding.related:
        # Its first line is enough to find it by, and the rest would bury the finding, which it often surrounds.
        end = min(related.end, lines.start(lines.row(related.start) + 1))
        _add(marks, lines, related.start, end, _Mark(0, 0, "-", "blue", related.message))
    places = {row: document.place(lines.start(row)) for row in marks}
    digits = max(len(str(place.row)) for place in places.values())
    several_cells = len({place.cell for place in places.values()}) > 1

    def gutter(number: object = "") -> str:
        return paint(f"{number:>{digits}} |", "blue", bold=True)

    yield gutter()
    previous = None
    for row in sorted(marks):
        place = places[row]
        if several_cells and (previous is None or places[previous].cell != place.cell):
            yield paint(f"{'':>{digits}} : cell {place.cell}", "blue", bold=True)
        elif previous == row - 2:
            yield f"{gutter(place.row - 1)} {_excerpt(lines.line(row - 1), 0)}".rstrip()
        elif previous not in (None, row - 1):
            yield paint(f"{'':>{digits}} :", "blue", bold=True)
        previous = row
        line = lines.line(row)
        first = 0 if min(marks[row][0].end, len(line)) <= _WINDOW else max(marks[row][0].start - _WINDOW // 4, 0)
        yield f"{gutter(place.row)} {_excerpt(line, first)}".rstrip()
        for mark in marks[row]:
            start, end = (min(max(column, first), first + _WINDOW) for column in (mark.start, mark.end))
            indent = width(_visible(line[first:start])) + (3 if first else 0)
            underline = mark.symbol * max(width(_visible(line[start:end])), 1)
            yield f"{gutter()} {' ' * indent}{paint(f'{underline} {mark.label}'.rstrip(), mark.colour, bold=True)}"


def _add(marks: dict[int, list[_Mark]], lines: Lines, start: int, end: int, style: _Mark) -> None:
    rows = list(range(lines.row(start), lines.row(max(end - 1, start)) + 1))
    while len(rows) > 1 and not lines.text[lines.start(rows[-1]) : end].strip(" \t\r\n)]},"):
        end = lines.start(rows.pop())  # a label under a lone bracket points at nothing
    for row in rows if len(rows) <= _MOST_ROWS else [rows[0], rows[-1]]:
        line, offset = lines.line(row), lines.start(row)
        first = start - offset if row == rows[0] else len(line) - len(line.lstrip())
        label = style.label if row == rows[-1] else ""
        marks.setdefault(row, []).append(style._replace(start=first, end=min(end - offset, len(line)), label=label))


def _excerpt(line: str, first: int) -> str:
    last = first + _WINDOW
    return ("..." if first else "") + _visible(line[first:last]) + ("..." if len(line) > last else "")


def _visible(text: str) -> str:
    return harmless(text.replace("\t", "    "))
