"""One image's measures: each with its value, or with the reason why it is empty."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from retseg.anatomy import CELL_TABLES, DISC, FRAME, PROFILES, structure
from retseg.images.cells import CellLabels
from retseg.measures.catalogue import columns, kinds_of
from retseg.measures.centrelines import Spacing
from retseg.measures.declared import DA, DD, PX, PX2, Masks, Unit, Unmeasurable, Zone, refuse
from retseg.measures.fundus import Fundus, Part
from retseg.measures.landmarks import Landmarks, Overview
from retseg.measures.profiles import Green
from retseg.measures.sections import Cells, Layer
from retseg.measures.vessel_table import vessel_rows


class Sheet:
    def __init__(self, kinds: Mapping[str, str], pixel_um: float | Spacing | None) -> None:
        self.columns, self.calibrated = columns(kinds), pixel_um is not None
        width, height = np.broadcast_to(1 if pixel_um is None else pixel_um, 2).tolist()
        self.spacing: Spacing = (width, height)
        self.values: dict[str, Any] = {}  # numbers, or words such as "left"; NaN where it is empty
        self.reasons: dict[str, str] = {}
        self.tables: dict[str, list[dict[str, object]]] = {}  # with a row for each cell, or each place on a layer
        self.vessels: list[dict[str, object]] = []  # those in zone B
        self.paths: dict[str, list[np.ndarray]] = {}  # lines to draw, as x and y in pixels
        self.sizes: dict[Unit, float] = {PX: width, PX2: width * height}  # in the unit of the spacing

    def fill(self, part_of: Callable[[str, Zone], object], obstacles: Mapping[str, str]) -> None:
        """`part_of` gives what the measures of a class in a zone work on. `obstacles` are by class."""
        part_of = lru_cache(1)(part_of)  # A part may hold a whole mask.
        for name, (_, unit, _, measure, (subject, zone)) in self.columns.items():
            assert measure
            part = part_of(subject, zone)
            try:
                refuse(*(obstacles.get(needed, "") for needed in (*measure.needs, subject)))
                if isinstance(value := measure.function(part), str):
                    self.values[name] = value
                    continue
                refuse(
                    "the pixel size is not known" * (unit.metric and not self.calibrated),
                    "the pixels are not square" * (unit == PX and not math.isclose(*self.spacing, rel_tol=1e-3)),
                    obstacles.get(DISC, "") * (unit in (DD, DA)),
                    "" if math.isfinite(value) else measure.why.format(name=subject, zone=zone, part=part),
                )
                self.values[name] = value / self.sizes[unit] if unit in self.sizes else value
            except Unmeasurable as reason:
                self.values[name], self.reasons[name] = math.nan, str(reason)

    def withhold(self, classes: Collection[str], reason: str) -> None:
        """Empty all that has been measured of these classes."""
        for name, column in self.columns.items():
            if column.part[0] in classes and name not in self.reasons:
                self.values[name], self.reasons[name] = math.nan, reason
        for known in map(structure, classes):
            self.paths.pop(known.equivalent.upper(), None)
            self.vessels = [row for row in self.vessels if row["kind"] != known.singular]

    def empty_columns(self) -> dict[str, list[str]]:
        """By reason."""
        empty = defaultdict(list)
        for name, reason in self.reasons.items():
            empty[reason].append(name)
        return dict(empty)


def measure_fundus(
    masks: Masks,
    *,
    field: np.ndarray | None = None,
    diameter_px: float | None = None,
    pixel_um: float | Spacing | None = None,
    withheld: Mapping[str, str] | None = None,
    photo: np.ndarray | None = None,
    overview: Overview | None = None,
) -> Sheet:
    """Measure (H, W) masks by class name: vessels, arteries, veins, disc and cup. Any other is counted as a lesion.

    `field` is the visible retina, by default the whole image, and `diameter_px` its width with any clipped part.
    `pixel_um` is one number, or a pixel's width and height. `withheld` gives a reason not to trust a class.
    Widths are read from the RGB `photo`, which may be reduced by a whole factor. Without it they are the masks'.
    """
    sheet = Sheet(kinds_of(masks, fundus=True, overview=bool(overview)), pixel_um)
    field = np.ones(next(iter(masks.values())).shape, bool) if field is None else np.asarray(field, bool)
    green = None if photo is None else Green(np.ascontiguousarray(photo[..., 1]), round(len(field) / len(photo)))
    fundus = Fundus(masks, field, sheet.spacing, diameter_px, withheld or {}, green)
    sheet.sizes |= {DD: 2 * fundus.disc.radius, DA: fundus.disc.area}
    frame = overview and Landmarks(fundus, overview)
    sheet.fill(lambda name, zone: frame if name == FRAME else Part(fundus, name, zone), fundus.obstacles)
    sheet.paths, sheet.vessels = fundus.paths(sheet.values), list(vessel_rows(fundus, sheet.values))
    return sheet


def measure_section(
    masks: Masks, *, cells: Mapping[str, CellLabels] | None = None, pixel_um: float | Spacing | None = None
) -> Sheet:
    """Measure (H, W) masks by class name. Those in `cells`, as "dots" or "outlines", are counted; others are layers."""
    sheet = Sheet(kinds := kinds_of(masks, fundus=False, cells=cells), pixel_um)
    parts: dict[str, Layer | Cells] = {}
    unit = "um" if sheet.calibrated else "px"
    for name, kind in kinds.items():
        if kind == "layer":
            parts[name] = layer = Layer(name, masks[name], sheet.spacing, unit)
            sheet.paths.setdefault("midlines", []).extend(layer.midlines)
        else:
            parts[name] = Cells(name, masks[name], sheet.spacing, unit, outlined=kind == "outlines")
        sheet.tables.setdefault(PROFILES if kind == "layer" else CELL_TABLES, []).extend(parts[name].rows)
    sheet.fill(lambda name, _: parts[name], {})
    return sheet
