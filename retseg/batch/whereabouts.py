"""Where a photo was, so that a later run can tell one that was removed from one whose drive is missing."""

import os
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal

from retseg._support.files import from_printable, printable
from retseg._support.settings import Settings

Presence = Literal["here", "removed", "out of reach"]


class Whereabouts(Settings):
    path: str  # from the results folder, which so holds no more of the machine's folders than it must
    root: int  # The folder that the user gave is this parent of the photo, counted from 0.
    drive: int  # likewise the mount point

    @classmethod
    def of(cls, photo: Path, root: Path, out: Path) -> "Whereabouts":
        path, parents = str(photo), photo.parents
        with suppress(ValueError):  # On Windows, another drive has no relative path.
            path = os.path.relpath(photo, out)
        depth = parents.index(root) if root in parents else 0  # A link may lead out of the root.
        return cls(path=printable(path), root=depth, drive=_mount_depth(photo.parent))

    def photo(self, out: Path) -> Path:
        return Path(os.path.normpath(out / from_printable(self.path)))

    def presence(self, out: Path, listed_today: Collection[Path]) -> Presence:
        photo = self.photo(out)
        try:
            photo.lstat()
        except (FileNotFoundError, NotADirectoryError):
            root, drive = (photo.parents[min(depth, len(photo.parents) - 1)] for depth in (self.root, self.drive))
            seen = _has_entries(root) or any(folder in listed_today for folder in photo.parents)
            return "removed" if seen and _has_entries(drive) else "out of reach"
        except OSError:
            return "out of reach"
        return "removed" if photo.is_dir() else "here"


@lru_cache(64)
def _mount_depth(folder: Path) -> int:
    return 0 if os.path.ismount(folder) or folder == folder.parent else 1 + _mount_depth(folder.parent)


def _has_entries(folder: Path) -> bool:
    """A mount point without its drive is absent, or empty."""
    with suppress(OSError), os.scandir(folder) as entries:
        return any(entries)
    return False
