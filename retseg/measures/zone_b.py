"""The arteries and veins of zone B: their kinds after a reviewer's corrections, their ranks, and their table."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from retseg.anatomy import ARTERIES, VEINS, Correction, structure
from retseg.measures.centrelines import Spacing
from retseg.measures.declared import LENGTH, PLACE, Column
from retseg.measures.equivalents import FEWEST_VESSELS, MOST_VESSELS, Trunk, artery_to_vein

_EQUIVALENTS = {known.singular: known.equivalent for known in map(structure, (ARTERIES, VEINS))}
_LEAST_REACH_PX = 3  # of a correction

COLUMNS = {
    "kind": Column("artery or vein"),
    "rank": Column("1 for the widest of its kind"),
    "x_px": Column("The middle of the measured part, from the photo's left edge", PLACE),
    "y_px": Column("The middle of the measured part, from the photo's top edge", PLACE),
    **{f"width{unit.suffix}": Column("The vessel's width in zone B", unit) for unit in LENGTH},
    "in_equivalent": Column("1 if it entered CRAE or CRVE"),
    "in_avr": Column("1 if it entered the AVR"),
    "review": Column("What a reviewer changed: kind, or left out"),
}


@dataclass(frozen=True, eq=False)
class Vessel:
    kind: str  # artery or vein
    found_as: str
    path: np.ndarray  # (N, 2) x and y in pixels, outwards
    width: float  # in the unit of the pixel spacing
    left_out: bool = False
    rank: int | None = None
    widths: Mapping[str, float] = field(default_factory=dict)  # by the suffix of each unit that holds
    in_equivalent: bool = False
    in_avr: bool = False

    @property
    def place(self) -> tuple[float, float]:
        x, y = self.path[len(self.path) // 2].round(1).tolist()
        return x, y

    @property
    def corrected(self) -> bool:
        return self.left_out or self.kind != self.found_as

    def in_units(self, sizes: Mapping[str, float]) -> "Vessel":
        return replace(self, widths={suffix: self.width / size for suffix, size in sizes.items()})


def reviewed(
    trunks: Mapping[str, Sequence[Trunk]], corrections: Sequence[Correction], spacing: Spacing
) -> tuple[list[Vessel], list[Correction]]:
    """The arteries and then the veins, the widest first; and the corrections that hit none."""
    vessels, missed = [], []
    for name, some in trunks.items():
        kind = structure(name).singular
        vessels += [Vessel(kind, kind, trunk.points / spacing, trunk.width) for trunk in some]
    for one in corrections:
        gaps = [np.hypot(*(vessel.path - (one.x, one.y)).T).min() for vessel in vessels]
        hit = int(np.argmin(gaps)) if gaps else -1
        if hit >= 0 and gaps[hit] <= max(_LEAST_REACH_PX, vessels[hit].width / min(spacing)):
            out = one.to == "out"
            vessels[hit] = replace(vessels[hit], kind=vessels[hit].found_as if out else one.to, left_out=out)
        else:
            missed.append(one)
    vessels.sort(key=lambda vessel: (vessel.kind, vessel.left_out, -vessel.width))
    kinds = [vessel.kind for vessel in vessels]
    ranks = [None if vessel.left_out else n + 1 - kinds.index(vessel.kind) for n, vessel in enumerate(vessels)]
    return [replace(vessel, rank=rank) for vessel, rank in zip(vessels, ranks, strict=True)], missed


def as_used(vessels: Sequence[Vessel], values: Mapping[str, Any]) -> list[Vessel]:
    """Each marked as used where the `values` have a number."""
    counts = Counter(vessel.kind for vessel in vessels if not vessel.left_out)
    paired = min(MOST_VESSELS, *(counts[kind] for kind in _EQUIVALENTS)) * math.isfinite(values.get("avr", math.nan))
    return [
        replace(
            vessel,
            in_equivalent=(vessel.rank or math.inf) <= MOST_VESSELS and _has_equivalent(vessel, values),
            in_avr=(vessel.rank or math.inf) <= paired,
        )
        for vessel in vessels
    ]


def ratio_as_found(vessels: Sequence[Vessel]) -> float:
    """The AVR that they would give with no correction. NaN if the photo gives no equivalent."""
    arteries, veins = (
        sorted((vessel.width for vessel in vessels if vessel.found_as == kind), reverse=True)[:MOST_VESSELS]
        for kind in _EQUIVALENTS
    )
    if min(len(arteries), len(veins)) < FEWEST_VESSELS or not any(vessel.in_equivalent for vessel in vessels):
        return math.nan
    return artery_to_vein(arteries, veins)


def vessel_rows(vessels: Sequence[Vessel], values: Mapping[str, Any]) -> Iterator[dict[str, object]]:
    """Only of a kind whose equivalent is among the `values`."""
    for one in (vessel for vessel in vessels if _has_equivalent(vessel, values)):
        yield {
            **{"kind": one.kind, "rank": one.rank, "x_px": one.place[0], "y_px": one.place[1]},
            **{f"width{suffix}": width for suffix, width in one.widths.items()},
            **{"in_equivalent": int(one.in_equivalent), "in_avr": int(one.in_avr)},
            "review": "left out" if one.left_out else "kind" if one.corrected else "",
        }


def _has_equivalent(vessel: Vessel, values: Mapping[str, Any]) -> bool:
    return math.isfinite(values.get(f"{_EQUIVALENTS[vessel.kind]}_dd", math.nan))
