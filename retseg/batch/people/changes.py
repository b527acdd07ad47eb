"""What has changed in an eye since its first visit, and whether that exceeds the noise between two photos."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from retseg.anatomy import ARTERIES, CUP, DISC, VEINS, structure
from retseg.batch.people.roll import EyeVisit, Shot
from retseg.batch.people.visits import ADVICE
from retseg.measures.alignment import Alignment
from retseg.measures.declared import FIELD, PX, Column
from retseg.measures.repeatability import exceeds_noise
from retseg.measures.sheet import Cell
from retseg.measures.width_noise import width_noise

_FIRST = ("person", "eye", "visit", "first_visit", "image", "first_image", "aligned", "matched_share", "reason")
WIDTHS = {name: f"{structure(name).singular}_width" for name in (ARTERIES, VEINS)}


def change_columns(measures: Mapping[str, Column]) -> list[str]:
    return [*_FIRST, *(f"{name}_{part}" for name in (*WIDTHS.values(), *measures) for part in ("change", "real"))]


@dataclass(frozen=True)
class Change:
    first: EyeVisit
    later: EyeVisit
    alignment: Alignment | None  # of their best photos

    def row(self, measures: Mapping[str, Column]) -> dict[str, Cell]:
        later = self.later
        row: dict[str, Cell] = {"person": later.person, "eye": later.side, "visit": later.visit}
        if later.order is None:
            return row | {"reason": f"this person's visits cannot be put in order; {ADVICE}"}
        row |= {"first_visit": self.first.visit, "aligned": int(self._is_aligned)}
        row |= {"image": later.shots[0].entry.image, "first_image": self.first.shots[0].entry.image}
        if self.alignment:
            row["matched_share"] = round(self.alignment.matched, 2)
        if obstacle := self._obstacle():
            return row | {"reason": obstacle}
        reasons = [] if self._is_aligned else ["the photos show too few of the same vessels to be aligned"]
        for name, change, real, reason in (*self._widths(), *self._measures(measures)):
            row |= {f"{name}_change": change, f"{name}_real": None if reason or real is None else int(real)}
            reasons.append(reason)
        return row | {"reason": "; ".join(dict.fromkeys(filter(None, reasons)))}

    @property
    def _is_aligned(self) -> bool:
        return bool(self.alignment and self.alignment.verdict == "aligned")

    def _obstacle(self) -> str:
        different = self.alignment and self.alignment.verdict == "different"
        if different and self.first.shots[0].is_clear and self.later.shots[0].is_clear:
            return "the two photos' vessels do not match, so they may be of different eyes"
        for words, visit in (("the first visit", self.first), ("this visit", self.later)):
            if not visit.usable:
                return f"{words} has no usable photo: {visit.cause}"
        if not self.later.side and not self._is_aligned:
            return "the side is not known, and the photos cannot be aligned"
        return ""

    def _widths(self) -> Iterator[tuple[str, float, bool | None, str]]:
        unlike = _other_camera(self.first.shots[0], self.later.shots[0])
        for name, change in self.alignment.width_changes.items() if self.alignment else ():
            yield WIDTHS[name], round(change, 4), abs(change) > width_noise()[name], unlike

    def _measures(self, measures: Mapping[str, Column]) -> Iterator[tuple[str, float | None, bool | None, str]]:
        for name, column in measures.items():
            first = self.first.source_of(name)
            later = self.later.source_of(name)
            if not (first and later):
                continue
            unlike = _other_camera(first, later)
            if unlike and column.unit == PX:
                continue
            before = self.first.value(name)
            after = self.later.value(name)
            yield name, after - before, exceeds_noise(name, before, after), unlike or _other_view(first, later, column)


def _other_camera(first: Shot, later: Shot) -> str:
    if first.entry.size != later.entry.size:
        return "the photos differ in size, and the noise between two cameras is not known"
    return ""


def _other_view(first: Shot, later: Shot, column: Column) -> str:
    name, zone = column.part
    views = {shot.entry.values.get("centred_on") for shot in (first, later)} - {None}
    if len(views) > 1 and zone == FIELD and name not in (DISC, CUP):
        return "the photos are centred differently, so measures of the whole field are not judged"
    return ""
