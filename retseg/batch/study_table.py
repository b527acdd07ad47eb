"""A user's table about the photos of a study. Each row serves one photo."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from retseg._support.errors import RetsegError
from retseg._support.tables import PhotoTable
from retseg.images.labels import describe
from retseg.images.search import folded


class Joined(NamedTuple):
    rows: dict[str, dict[str, str]]  # by the photo's name
    missing: list[str]  # photos with no row
    strays: list[str]  # rows with no photo


class StudyTable(PhotoTable):
    @staticmethod
    def keys_of(image: str) -> set[str]:
        """`a.jpg` may well be a smaller copy of `a.tif`, so a suffix must match."""
        return {folded(image)}

    def join(self, names: Iterable[str]) -> Joined:
        served, rows = defaultdict(list), {}
        for name in names:
            served[self.key(name, PurePosixPath(name).name)].append(name)
        missing = served.pop(None, [])
        for key, photos in served.items():
            # A row without folders is for the photo that has none.
            chosen, *rivals = [name for name in photos if self.key(name)] or photos
            if rivals:
                raise RetsegError(f"{self.path}: the row {key} fits {describe([chosen, *rivals])}; give each its own")
            missing += [name for name in photos if name != chosen]
            rows[chosen] = self.row(str(key))
        return Joined(rows, missing, [key for key in self.rows if key not in served])
