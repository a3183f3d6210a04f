"""The analysis's only way to the disk."""

from pathlib import Path
from typing import Protocol


class Files(Protocol):
    def exists(self, path: Path) -> bool:
        """Whether there is a file or a folder at `path`."""

    def read(self, path: Path) -> str | None:
        """The text of a Python file, or None if it is missing or cannot be read."""
