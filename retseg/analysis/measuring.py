"""From a photo's masks to its row in the table."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from retseg._support.errors import RetsegError
from retseg.analysis.flags import Doubts
from retseg.analysis.models import Models
from retseg.analysis.quality import visible_retina
from retseg.batch.inputs import Input, PixelSize
from retseg.batch.pixel_sizes import plausible
from retseg.images.scale import stated_pixel_um
from retseg.inference.segmenter import Result
from retseg.measures import measure_fundus, measure_section
from retseg.measures.sheet import NO_PIXEL_SIZE, Sheet

Row = dict[str, int | float | str | None]

_FIELD_MM = (1, 50)  # from a mouse's fundus to an ultra-widefield photo
_ABOUT_THE_ROW = {
    "image": ("", "The photo's path below the folder that was given"),
    "status": ("", "ok; flagged, if it needs a look before it is trusted; or failed"),
    "reason": ("", "Why it is flagged or failed, and why any measure is empty"),
    "pixel_size_source": ("", "table, option, dicom, ome or imagej; with none, there are no measures in µm"),
    "pixel_width_um": ("µm", "The width of one pixel of the photo"),
    "pixel_height_um": ("µm", "Its height"),
    "own_masks": ("", "The classes that were measured on your masks rather than a model's, or none"),
}


def measure_photo(models: Models, result: Result, one: Input, doubts: Doubts, own: Sequence[str]) -> tuple[Sheet, str]:
    """The measures, and where the pixel size came from. The user answers for their `own` masks."""
    size = one.pixel_size or _stated_size(one.path, doubts)
    if not models.fundus:
        sheet = measure_section(result.masks, cells=models.cells, pixel_um=size and size.um)
        return sheet, size.source if size else "none"
    if size and not _FIELD_MM[0] <= (across := result.field.diameter * size.um[0] / 1000) <= _FIELD_MM[1]:
        doubts.flags.append(
            f"the pixel size from the {size.source} makes the field {across:.3g} mm wide, and is not used"
        )
        size = None
    sheet = measure_fundus(
        result.masks,
        field=visible_retina(result.preview, result.field),
        diameter_px=result.field.diameter,
        pixel_um=size and size.um,
        withheld={name: reason for name, reason in doubts.withheld.items() if name not in own},
    )
    return sheet, size.source if size else "none"


def row_of(sheet: Sheet, source: str, own: Sequence[str]) -> Row:
    row: Row = {"pixel_size_source": source, "own_masks": " ".join(own) or "none"}
    if sheet.calibrated:
        row |= {"pixel_width_um": float(sheet.spacing[0]), "pixel_height_um": float(sheet.spacing[1])}
    filled = {name: value for name, value in sheet.values.items() if not math.isnan(value)}
    return row | {
        name: int(value) if float(value).is_integer() else float(f"{value:.6g}") for name, value in filled.items()
    }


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


def _stated_size(path: Path, doubts: Doubts) -> PixelSize | None:
    try:
        stated = stated_pixel_um(path)
    except RetsegError:
        doubts.flags.append("the pixel size in the file cannot be read")
        return None
    if stated and not plausible(stated[0]):
        doubts.flags.append(f"the file gives {stated[0][0]:g} by {stated[0][1]:g} um per pixel, which is not believed")
        return None
    return PixelSize(*stated) if stated else None
