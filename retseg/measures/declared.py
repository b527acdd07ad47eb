"""What a measure declares: its name, units, meaning, regions and needs."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from retseg.measures.regions import FIELD as FIELD
from retseg.measures.regions import Zone
from retseg.measures.repeatability import Repeatability

Masks = Mapping[str, np.ndarray]  # (H, W) booleans by class


class Unit(NamedTuple):
    words: str = ""
    suffix: str = ""
    metric: bool = False  # It needs the pixel size.
    headline: bool = True


UM, UM2 = Unit("µm", "_um", metric=True), Unit("µm²", "_um2", metric=True, headline=False)
PX, PX2 = Unit("pixels of the photo", "_px"), Unit("pixels of the photo", "_px2", headline=False)
DD, DA = Unit("disc diameters", "_dd", headline=False), Unit("disc areas", "_da", headline=False)
UM_ESTIMATED = Unit("µm, estimated from the distance between disc and fovea", "_um_est", headline=False)
WIDTH = (UM, UM_ESTIMATED, PX, DD)
LENGTH, AREA = (UM, PX, DD), (UM2, PX2, DA)
PLACE = Unit("pixels of the photo as shown", "_px")


class Measure(NamedTuple):
    """`catalogue.columns` fills in the braces in its name and meaning."""

    name: str
    function: Callable[[Any], float | str]  # of one class in one zone; lengths are in the unit of the pixel spacing
    regions: Mapping[str, Sequence[Zone]]  # for each kind of class that has this measure
    units: Sequence[Unit] = (Unit(),)
    meaning: str = ""
    needs: Sequence[str] = ()  # other classes
    why: str = "too little is marked"  # the reason for a NaN, with {name}, {zone} and {part} filled in
    headline: Collection[str] = ()  # the kinds for which the report shows it at first, in their first region


class Column(NamedTuple):
    meaning: str
    unit: Unit = Unit()
    headline: bool = False
    measure: Measure | None = None
    part: tuple[str, Zone] = ("", FIELD)  # the class that it measures, and where
    group: str = ""  # a heading for columns that belong together
    repeatability: Repeatability | None = None

    def described(self) -> dict[str, object]:
        icc, change, share = self.repeatability or (None, None, None)
        return {
            "unit": self.unit.words,
            "meaning": self.meaning,
            "group": self.group,
            "repeatability": icc,
            "smallest_detectable_change": change,
            "smallest_detectable_share": share,
        }


class Unmeasurable(Exception):
    """Its text says why a cell stays empty."""


def refuse(*obstacles: str) -> None:
    """Leave the cell empty, for the first reason that is not blank."""
    if reason := next(filter(None, obstacles), ""):
        raise Unmeasurable(reason)
