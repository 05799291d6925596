"""Notices when a rule that was opened from the library is no longer the library's."""

from pathlib import Path
from typing import NamedTuple


class LibraryCopy(NamedTuple):
    path: Path
    stamp: tuple[int, int, int] | None  # None for a file that is gone
    is_replacement: bool = False  # of the one that the visitor chose

    @classmethod
    def of(cls, path: Path, is_replacement: bool = False) -> "LibraryCopy":
        try:
            found = path.stat()
        except OSError:
            return cls(path, None, is_replacement)
        return cls(path, (found.st_ino, found.st_mtime_ns, found.st_size), is_replacement)

    @property
    def is_outdated(self) -> bool:
        return self.of(self.path).stamp != self.stamp
