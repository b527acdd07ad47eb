"""One image's measures: each with its value, or with the reason why it is empty."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from retseg.anatomy import (
    ARTERIES,
    CELL_TABLES,
    DISC,
    FRAME,
    KINDS,
    PIXEL_SIZE,
    PROFILES,
    REGION_TABLE,
    VEINS,
    VESSEL_TABLE,
    Correction,
)
from retseg.images.cells import CellLabels
from retseg.measures.catalogue import EQUIVALENTS, columns, kinds_of, region_columns
from retseg.measures.centrelines import Spacing
from retseg.measures.declared import DA, DD, LENGTH, PX, PX2, UM_ESTIMATED, Column, Masks, Unit, Unmeasurable, refuse
from retseg.measures.fundus import Fundus
from retseg.measures.landmarks import NO_OVERVIEW, Landmarks, Overview
from retseg.measures.part import Part
from retseg.measures.profiles import Green
from retseg.measures.regions import Zone
from retseg.measures.sections import Cells, Layer, Section
from retseg.measures.tracing import Tracing, tracing_of
from retseg.measures.zone_b import Vessel, as_used, vessel_rows

Cell = int | float | str | None


class Measured:
    """The cells of one row."""

    def __init__(self, declared: Mapping[str, Column], pixel_um: float | Spacing | None) -> None:
        self.columns, self.calibrated = declared, pixel_um is not None
        width, height = np.broadcast_to(1 if pixel_um is None else pixel_um, 2).tolist()
        self.spacing: Spacing = (width, height)
        self.has_metric_columns = self.calibrated  # or it would have, but for a pixel size that is not believed
        self.values: dict[str, Any] = dict.fromkeys(
            declared, math.nan
        )  # numbers, or words such as "left"; NaN where it is empty
        self.reasons: dict[str, str] = {}
        self.sizes: dict[Unit, float] = {PX: width, PX2: width * height}  # in the unit of the spacing
        self.estimated_um: Callable[[], float] = lambda: math.nan  # likewise; it may refuse

    def fill(self, part_of: Callable[[str, Zone], object], obstacles: Mapping[str, str]) -> None:
        """`part_of` gives what the measures of a class in a zone work on. `obstacles` are by class."""
        self.withhold(obstacles)
        part_of = lru_cache(1)(part_of)  # A part may hold a whole mask.

        @lru_cache(1)  # Its units follow one another.
        def measured(function: Callable[[Any], Any], subject: str, zone: Zone) -> Any:
            return function(part_of(subject, zone))

        for name, column in self.columns.items():
            if name in self.reasons:
                continue
            measure, unit, (subject, zone) = column.measure, column.unit, column.part
            assert measure
            try:
                if isinstance(value := measured(measure.function, subject, zone), str):
                    self.values[name] = value
                    continue
                refuse(self.lack_of(unit))
                if not math.isfinite(value):
                    refuse(measure.why.format(name=subject, zone=zone, part=part_of(subject, zone)))
                size = self.estimated_um() if unit == UM_ESTIMATED else self.sizes.get(unit)
                self.values[name] = value / size if size else value
            except Unmeasurable as reason:
                self._empty(name, str(reason))

    def lack_of(self, unit: Unit) -> str:
        if unit.metric and not self.calibrated:
            return "the pixel size is not known"
        if unit == PX and not math.isclose(*self.spacing, rel_tol=1e-3):
            return "the pixels are not square"
        return ""

    def withhold(self, obstacles: Mapping[str, str]) -> None:
        """Empty each cell that rests on one of these classes, whether it has been measured yet or not."""
        self.has_metric_columns |= PIXEL_SIZE in obstacles
        for name, column in self.columns.items() if obstacles else ():
            if reason := next(filter(None, map(obstacles.get, _grounds_of(column))), None):
                self._empty(name, reason)

    def _empty(self, column: str, reason: str) -> None:
        self.values[column] = math.nan
        self.reasons.setdefault(column, reason)

    def empty_columns(self) -> dict[str, list[str]]:
        """By reason."""
        empty = defaultdict(list)
        for name, reason in self.reasons.items():
            empty[reason].append(name)
        return dict(empty)

    def cells(self) -> dict[str, Cell]:
        """As a table shows them: rounded, None where empty, and without those in µm if there is no pixel size."""
        return {name: _rounded(value) for name, value in self.values.items() if self._stands(name)}

    def notes(self) -> list[str]:
        """Why cells are empty."""
        notes = []
        for reason, names in self.empty_columns().items():
            if names := [name for name in names if self._stands(name)]:
                listed = " ".join(names) if len(names) <= 4 else f"{names[0]} and {len(names) - 1} more"
                notes.append(f"empty: {listed} ({reason})")
        return notes

    def _stands(self, column: str) -> bool:
        return self.has_metric_columns or not self.columns[column].unit.metric


def _grounds_of(column: Column) -> Iterator[str]:
    """The classes on which its value rests."""
    assert column.measure
    subject = column.part[0]
    yield from (*column.measure.needs, subject)
    if subject in (ARTERIES, VEINS) and column.group != EQUIVALENTS:
        yield KINDS
    if column.unit in (DD, DA):
        yield DISC
    if column.unit.metric:
        yield PIXEL_SIZE


def _rounded(value: float | str) -> Cell:
    if isinstance(value, str):
        return value
    return None if math.isnan(value) else int(value) if float(value).is_integer() else float(f"{value:.6g}")


class Sheet(Measured):
    """An image's own row, with all else that was measured in it."""

    def __init__(self, kinds: Mapping[str, str], pixel_um: float | Spacing | None) -> None:
        super().__init__(columns(kinds), pixel_um)
        self.regions = {zone.name: Measured(some, pixel_um) for zone, some in region_columns(kinds).items()}
        self.tables: dict[str, list[dict[str, object]]] = {}  # with a row for each cell, or each place on a layer
        self.zone_b: list[Vessel] = []
        self.too_soft = False  # for widths
        self.missed: list[Correction] = []  # the corrections that hit no vessel
        self.guides: dict[str, list[np.ndarray]] = {}  # lines to draw, as x and y in pixels
        self.tracing: Tracing | None = None

    def withhold(self, obstacles: Mapping[str, str]) -> None:
        super().withhold(obstacles)
        for region in self.regions.values():
            region.withhold(obstacles)
        self.zone_b = as_used(self.zone_b, self.values)

    @property
    def details(self) -> dict[str, list[dict[str, object]]]:
        """Its rows in the tables that have several to a photo, by their file's name."""
        regions: list[dict[str, object]] = [
            {"region": name, "reason": "; ".join(one.notes())}
            | {column: cell for column, cell in one.cells().items() if cell is not None}
            for name, one in self.regions.items()
        ]
        tables = {VESSEL_TABLE: list(vessel_rows(self.zone_b, self.values)), REGION_TABLE: regions}
        return {name: rows for name, rows in tables.items() if rows}


def measure_fundus(
    masks: Masks,
    *,
    field: np.ndarray | None = None,
    reduction: int = 1,
    diameter_px: float | None = None,
    pixel_um: float | Spacing | None = None,
    withheld: Mapping[str, str] | None = None,
    photo: np.ndarray | None = None,
    overview: Overview | None = None,
    corrections: Sequence[Correction] = (),
) -> Sheet:
    """Measure (H, W) masks by class name: vessels, arteries, veins, disc and cup. Any other is counted as a lesion.

    `field` is the visible retina, by default the whole image, and `diameter_px` its width with any clipped part.
    Masks and field may be at 1/`reduction` of the photo's size. A mask may then be bytes that say how much of each
    pixel it covers. Lengths and places are always in the photo's own pixels.
    `pixel_um` is one number, or a pixel's width and height. `withheld` gives a reason not to trust a class.
    Widths are read from the RGB `photo`, which may be reduced by a whole factor. Without it they are the masks'.
    `corrections` apply to the vessels of zone B, before the widest are chosen.
    """
    sheet = Sheet(kinds_of(masks, fundus=True, overview=bool(overview)), pixel_um)
    field = np.ones(next(iter(masks.values())).shape, bool) if field is None else np.ascontiguousarray(field, bool)
    masks = masks if reduction > 1 else {name: np.asarray(mask, bool) for name, mask in masks.items()}
    green = None if photo is None else Green(np.ascontiguousarray(photo[..., 1]), round(len(field) / len(photo)), field)
    fundus = Fundus(masks, field, sheet.spacing, reduction, diameter_px, withheld or {}, green, corrections)
    frame = Landmarks(fundus, overview or NO_OVERVIEW, sheet.calibrated)
    sheet.estimated_um = frame.estimated_um
    for row in (sheet, *sheet.regions.values()):
        row.sizes |= {DD: 2 * fundus.disc.radius, DA: fundus.disc.area}
        row.fill(lambda name, zone: frame if name == FRAME else Part(frame, name, zone), fundus.obstacles)
    sizes = {unit.suffix: sheet.sizes.get(unit, 1) for unit in LENGTH if not (sheet.lack_of(unit) or fundus.too_soft)}
    sheet.zone_b = as_used([vessel.in_units(sizes) for vessel in fundus.zone_b], sheet.values)
    sheet.tracing = tracing_of(fundus, frame.overview.disc)
    sheet.too_soft = bool(fundus.too_soft)
    sheet.missed = fundus.missed
    sheet.guides = frame.guides()
    return sheet


def measure_section(
    masks: Masks,
    *,
    cells: Mapping[str, CellLabels] | None = None,
    pixel_um: float | Spacing | None = None,
    withheld: Mapping[str, str] | None = None,
) -> Sheet:
    """Measure (H, W) masks by class name. Those in `cells`, as "dots" or "outlines", are counted; others are layers."""
    sheet = Sheet(kinds := kinds_of(masks, fundus=False, cells=cells), pixel_um)
    parts: dict[str, Layer | Cells] = {}
    withheld = withheld or {}
    unit = "um" if sheet.calibrated else "px"
    section = Section(masks, cells or (), sheet.spacing, unit)
    for name, kind in kinds.items():
        if kind == "layer":
            parts[name] = layer = section.layers[name]
            sheet.guides.setdefault("midlines", []).extend(layer.midlines)
        else:
            parts[name] = Cells(name, masks[name], sheet.spacing, unit, section, outlined=kind == "outlines")
        rows = [] if name in withheld else parts[name].rows
        sheet.tables.setdefault(PROFILES if kind == "layer" else CELL_TABLES, []).extend(rows)
    sheet.fill(lambda name, _: parts[name], withheld)
    return sheet
