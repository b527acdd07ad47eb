"""Whose eye each photo shows, and at which visit."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from retseg.batch.people.visits import Calendar
from retseg.batch.record import Entry, Told
from retseg.images.search import folded
from retseg.reasons import Code

PERSON = "person"
VISIT = "visit"
SIDES = ("eye", "side", "laterality")  # the manifest may have any of these columns
RANKS = ("visibility", "quality")
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "unknown", "?", "-", ".")
_SIDE_WORDS = {
    **dict.fromkeys(("left", "lefteye", "l", "lt", "le", "os"), "left"),
    **dict.fromkeys(("right", "righteye", "r", "rt", "re", "od"), "right"),
}


class Claim(NamedTuple):
    """What the manifest says of a photo. Each is empty where it says nothing."""

    person: str
    visit: str
    side_as_written: str

    @classmethod
    def of(cls, told: Told) -> "Claim":
        cells = {key: filled(text) for key, (_, text) in told.cells.items()}
        return cls(cells.get(PERSON, ""), cells.get(VISIT, ""), next(filter(None, map(cells.get, SIDES)), ""))

    @property
    def side(self) -> str:
        return _SIDE_WORDS.get(re.sub(r"[\W_]", "", self.side_as_written.lower()), "")


def filled(cell: str) -> str:
    return "" if cell.casefold() in _MISSING else cell


@dataclass(eq=False)
class Shot:
    """One photo."""

    output: str
    claim: Claim
    cells: Mapping[str, tuple[str, str]]  # of the manifest: each column's title and text, by its key
    side: str  # the manifest's, or else the picture's
    entry: Entry  # as the review leaves it, and with no more values than are needed here

    def told(self, key: str) -> str:
        return self.cells[key][1] if key in self.cells else ""

    @property
    def usable(self) -> bool:
        return self.entry.status in ("ok", "accepted")

    @property
    def is_clear(self) -> bool:
        """Whether no more than a mix-up speaks against it."""
        return self.usable or set(self.entry.flags) == {Code.MIX_UP}

    @property
    def rank(self) -> tuple[Any, ...]:
        """The best sorts first."""
        score = next((self.entry.values[name] for name in RANKS if name in self.entry.values), 0)
        return not self.usable, not self.is_clear, self.entry.status != "flagged", -float(score or 0), self.output


@dataclass
class EyeVisit:
    """One eye of one person at one visit."""

    person: str
    side: str
    visit: str
    order: int | None  # among the person's visits, from 0; None if that is in doubt
    shots: list[Shot]  # the best first

    @property
    def usable(self) -> list[Shot]:
        return [shot for shot in self.shots if shot.usable]

    @property
    def cause(self) -> str:
        """Why its best photo is not usable."""
        return next((flag.words for flag in self.shots[0].entry.flags), "")

    def told(self, key: str) -> str:
        """A column of the manifest, unless its photos' rows disagree."""
        texts = {folded(text): text for shot in self.shots if (text := shot.told(key))}
        return next(iter(texts.values())) if len(texts) == 1 else ""

    def source_of(self, column: str) -> Shot | None:
        """The best photo that has this measure. One that is centred on the macula may lack those of the disc."""
        return next((shot for shot in self.usable if shot.entry.values.get(column) is not None), None)

    def value(self, column: str) -> Any:
        source = self.source_of(column)
        return source.entry.values[column] if source else None


def eyes_of(shots: Sequence[Shot]) -> list[list[EyeVisit]]:
    """Each eye's visits, in their order. A person is spelt as in their first photo's row."""
    calendar = Calendar(shot.claim.visit for shot in shots)
    by_person = defaultdict(list)
    for shot in shots:
        by_person[folded(shot.claim.person)].append(shot)
    eyes = []
    for _, theirs in sorted(by_person.items()):
        order = calendar.order({shot.claim.visit for shot in theirs})
        by_side = defaultdict(list)
        for visit in _visits(theirs, order):
            by_side[visit.side].append(visit)
        eyes += [visits for _, visits in sorted(by_side.items())]
    return eyes


def _visits(shots: Sequence[Shot], order: Mapping[str, int] | None) -> Iterator[EyeVisit]:
    by_visit: dict[Any, list[Shot]] = defaultdict(list)
    for shot in shots:
        by_visit[order[shot.claim.visit] if order else folded(shot.claim.visit)].append(shot)
    for place, taken in sorted(by_visit.items()):
        # A photo that is too poor to show its side is no third eye.
        sides = {shot.side for shot in taken if shot.side or shot.usable} or {""}
        for side in sides:
            best_first = sorted((shot for shot in taken if shot.side == side), key=lambda shot: shot.rank)
            yield EyeVisit(shots[0].claim.person, side, taken[0].claim.visit, place if order else None, best_first)
