"""A user's table about the photos of a study. Each row serves one photo."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from retseg._support.errors import RetsegError
from retseg._support.files import printable
from retseg._support.tables import PhotoTable
from retseg.batch.inputs import Input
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

    def join_inputs(self, inputs: Sequence[Input], others: Sequence[str] = ()) -> Joined:
        """By the study's names of the inputs and of its `others`.

        With a subfolder, the table names photos below that, unless it has one of them by its name in the study.
        """
        names = [printable(one.name) for one in inputs]
        if not any(one.given_as for one in inputs) or any(one.given_as and self.key(one.name) for one in inputs):
            return self.join([*names, *others])
        in_study = {printable(one.given_as or one.name): printable(one.name) for one in inputs}
        today = self.join(in_study)
        spare = set(today.strays)
        rest = self.join(name for name in others if self._key_of(name) in spare)
        return Joined(
            {in_study[name]: row for name, row in today.rows.items()} | rest.rows,
            [in_study[name] for name in today.missing],
            [key for key in rest.strays if key in spare],
        )

    def _key_of(self, name: str) -> str | None:
        return self.key(name, PurePosixPath(name).name)

    def join(self, names: Iterable[str]) -> Joined:
        served = defaultdict(list)
        rows = {}
        for name in names:
            served[self._key_of(name)].append(name)
        missing = served.pop(None, [])
        for key, photos in served.items():
            # A row without folders is for the photo that has none.
            chosen, *rivals = [name for name in photos if self.key(name)] or photos
            if rivals:
                raise RetsegError(f"{self.path}: the row {key} fits {describe([chosen, *rivals])}; give each its own")
            missing += [name for name in photos if name != chosen]
            rows[chosen] = self.row(str(key))
        return Joined(rows, missing, [key for key in self.rows if key not in served])
