"""What every format starts from."""

import os
from dataclasses import dataclass
from pathlib import Path

from mplint.finding import Finding
from mplint.source.document import Document, Place


@dataclass(frozen=True)
class Item:
    path: Path
    document: Document
    finding: Finding
    fixable: bool  # by --fix, with the settings in force

    @property
    def start(self) -> Place:
        return self.document.place(self.finding.start)

    @property
    def end(self) -> Place:
        return self.document.place(self.finding.end)

    @property
    def help(self) -> str:
        return self.finding.fix.message if self.finding.fix else self.finding.advice


def shown(path: Path) -> str:
    """Relative if it is under the working folder."""
    return str(path).removeprefix(os.path.join(os.getcwd(), ""))


def relative(path: Path, root: str | None = None) -> str:
    """For services, which want a path from the repository's root, with forward slashes."""
    try:
        return os.path.relpath(path, root or os.curdir).replace(os.sep, "/")
    except ValueError:  # on another drive
        return path.as_posix()
