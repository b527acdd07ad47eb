"""From a photo's findings to the cells of its row, and what each column means."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from retseg.analysis.models import Models
from retseg.analysis.pixel_size import PixelSize
from retseg.analysis.quality import visible_retina
from retseg.inference.findings import Findings
from retseg.measures import measure_fundus, measure_section
from retseg.measures.sheet import NO_PIXEL_SIZE, Sheet

Row = dict[str, int | float | str | None]

_ABOUT_THE_ROW = {
    "image": ("", "The photo's path below the folder that was given"),
    "status": ("", "ok; flagged, if it needs a look before it is trusted; or failed"),
    "reason": ("", "Why it is flagged or failed, and why any measure is empty"),
    "pixel_size_source": ("", "table, option, dicom, ome or imagej; with none, there are no measures in µm"),
    "pixel_width_um": ("µm", "The width of one pixel of the photo"),
    "pixel_height_um": ("µm", "Its height"),
    "own_masks": ("", "The classes that were measured on your masks rather than a model's, or none"),
}


def sheet_of(found: Findings, models: Models, size: PixelSize | None, withheld: Mapping[str, str]) -> Sheet:
    pixel_um = size and size.um
    if not models.fundus:
        return measure_section(found.masks, cells=models.cells, pixel_um=pixel_um)
    visible, diameter = visible_retina(found.photo.picture, found.field), found.field.diameter
    return measure_fundus(found.masks, field=visible, diameter_px=diameter, pixel_um=pixel_um, withheld=withheld)


def row_of(sheet: Sheet, size: PixelSize | None, own: Sequence[str]) -> Row:
    row: Row = {"pixel_size_source": size.source if size else "none"}
    if size:
        row |= {"pixel_width_um": float(size.um[0]), "pixel_height_um": float(size.um[1])}
    measures = {name: _rounded(value) for name, value in sheet.values.items() if size or not is_metric(name)}
    return row | {"own_masks": " ".join(own) or "none"} | measures


def _rounded(value: float) -> int | float | None:
    return None if math.isnan(value) else int(value) if float(value).is_integer() else float(f"{value:.6g}")


def notes_on(sheet: Sheet) -> list[str]:
    """Why measures are empty. `pixel_size_source` already says it for those in µm."""
    notes = []
    for reason, names in sheet.empty_columns().items():
        if reason != NO_PIXEL_SIZE and (names := [name for name in names if sheet.calibrated or not is_metric(name)]):
            listed = " ".join(names) if len(names) <= 4 else f"{names[0]} and {len(names) - 1} more"
            notes.append(f"empty: {listed} ({reason})")
    return notes


def is_metric(column: str) -> bool:
    return column.endswith(("_um", "_um2", "_per_mm2"))


def dictionary(models: Models, *, metric: bool) -> dict[str, tuple[str, str]]:
    """Each column's unit and meaning, in the table's order. Those in µm stand only if some photo has a pixel size."""
    blank = dict.fromkeys(models.names, np.zeros((8, 8), bool))
    sheet = measure_fundus(blank) if models.fundus else measure_section(blank, cells=models.cells)
    return {name: about for name, about in (_ABOUT_THE_ROW | sheet.meanings).items() if metric or not is_metric(name)}
