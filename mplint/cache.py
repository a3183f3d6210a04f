"""Reuse a file's findings while it, all that its check looked at, its options and mplint itself are unchanged."""

import contextlib
import json
import os
import sys
from dataclasses import astuple
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mplint.finding import Coverage, Edit, Finding, Fix, Related
from mplint.job import Job, Outcome
from mplint.options import Options
from mplint.source import disk
from mplint.source.document import Document
from mplint.source.snapshot import ABSENT, PRESENT, UNREADABLE, Sighting, digest, signature
from mplint.version import __version__

_NOTHING = Document()


class Cache:
    """One JSON file, replaced whole. Whatever is wrong with it, the cost is only that files are checked again."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._sightings: list[Sighting] = []  # shared by the entries, which hold indexes
        self._entries: dict[str, list[Any]] = {}  # by path: options, sightings, findings, coverage
        self._changed = False
        self._holds = cache(self._look_again)
        with contextlib.suppress(OSError, ValueError):
            seal, _, body = (folder / "findings.json").read_bytes().partition(b"\n")
            if seal == _seal(body):
                sightings, self._entries = json.loads(body)
                self._sightings = list(map(Sighting._make, sightings))

    def get(self, job: Job) -> Outcome | None:
        entry = self._entries.get(str(job.path))
        if entry is None or entry[0] != _options_key(job.options) or not all(map(self._holds, entry[1])):
            return None
        _, indexes, findings, counts = entry
        coverage = counts and Coverage(counts[0], counts[1], tuple(Related(*gap) for gap in counts[2]))
        sightings = tuple(map(self._sightings.__getitem__, indexes))
        document = disk.load(job.path) if findings else _NOTHING
        if findings and digest(document.data) != sightings[0].content:
            return None  # saved just now
        return Outcome(document, tuple(map(_finding, findings)), coverage, sightings)

    def put(self, job: Job, outcome: Outcome) -> None:
        if outcome.crash or outcome.warnings:
            return
        first = len(self._sightings)
        self._sightings += outcome.sightings
        self._entries[str(job.path)] = [
            _options_key(job.options),
            range(first, len(self._sightings)),
            [astuple(finding) for finding in outcome.findings],
            outcome.coverage and astuple(outcome.coverage),
        ]
        self._changed = True

    def save(self) -> None:
        if not self._changed:
            return
        table: dict[Sighting, int] = {}
        entries = {
            path: [key, [table.setdefault(self._sightings[index], len(table)) for index in indexes], *rest]
            for path, (key, indexes, *rest) in self._entries.items()
            if os.path.exists(path)
        }
        body = json.dumps([list(table), entries], separators=(",", ":")).encode()
        with contextlib.suppress(OSError):
            if not self._folder.is_dir() or not os.listdir(self._folder):  # never hide a folder of the user's
                self._folder.mkdir(parents=True, exist_ok=True)
                (self._folder / ".gitignore").write_text("*\n")
                (self._folder / "CACHEDIR.TAG").write_text("Signature: 8a477f597d28d172789f06886806bc55\n")
            disk.write(self._folder / "findings.json", _seal(body) + b"\n" + body)

    def _look_again(self, index: int) -> bool:
        path, content, old_signature = self._sightings[index]
        if content in (PRESENT, ABSENT):
            return os.path.exists(path) == (content == PRESENT)
        new_signature = signature(path)
        if new_signature and new_signature == old_signature and content != UNREADABLE:
            return True
        try:
            holds = digest(disk.read_bytes(path)) == content
        except OSError:
            holds = content == UNREADABLE
        if holds and new_signature != old_signature:
            self._sightings[index] = Sighting(path, content, new_signature)
            self._changed = True
        return holds


def _finding(row: list[Any]) -> Finding:
    code, name, severity, message, start, end, label, related, advice, fix = row
    fix = fix and Fix(fix[0], tuple(Edit(*edit) for edit in fix[1]), fix[2])
    return Finding(code, name, severity, message, start, end, label, tuple(Related(*r) for r in related), advice, fix)


@cache
def _options_key(options: Options) -> str:
    return digest(repr((sorted(options.codes), sorted(options.fixable), options.strict, options.target)).encode())


def _seal(body: bytes) -> bytes:
    """A first line that no longer fits if the body is damaged, or was written by another build."""
    return json.dumps(digest(_build() + body)).encode()


@cache
def _build() -> bytes:
    """The version alone would not tell two installs from git apart."""
    paths = sorted(Path(__file__).parent.rglob("*.py"))
    if (parser := find_spec("libcst")) and parser.origin:
        paths.append(Path(parser.origin).with_name("_version.py"))
    sources = [path.read_bytes() for path in paths if path.is_file()]
    return digest(b"".join([__version__.encode(), sys.version.encode(), *sources])).encode()
