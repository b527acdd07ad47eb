"""From a photo's findings to the cells of its row, and what each column means."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from retseg.analysis.models import Models
from retseg.analysis.overview import overview_of
from retseg.analysis.pixel_size import PixelSize
from retseg.analysis.quality import visible_retina
from retseg.anatomy import ARTERIES, DISC, VEINS, VESSEL_TABLE
from retseg.inference.findings import Findings
from retseg.measures import vessel_table
from retseg.measures.catalogue import columns, kinds_of
from retseg.measures.declared import UM, Column
from retseg.measures.sheet import Sheet, measure_fundus, measure_section

Row = dict[str, int | float | str | None]

_ABOUT_THE_ROW = {
    "image": Column("The photo's path below the folder that was given", headline=True),
    "status": Column("ok; flagged, if it needs a look before it is trusted; or failed", headline=True),
    "reason": Column("Why it is flagged or failed, and why any measure is empty", headline=True),
    "pixel_size_source": Column("table, option, dicom, ome or imagej; with none, there are no measures in µm"),
    "pixel_width_um": Column("The width of one pixel of the photo", UM),
    "pixel_height_um": Column("The height of one pixel of the photo", UM),
    "own_masks": Column("The classes that were measured on your masks rather than a model's, or none"),
}


def sheet_of(found: Findings, models: Models, size: PixelSize | None, withheld: Mapping[str, str]) -> Sheet:
    pixel_um = size and size.um
    if not models.fundus:
        return measure_section(found.masks, cells=models.cells, pixel_um=pixel_um)
    visible, diameter = visible_retina(found.photo.picture, found.field), found.field.diameter
    return measure_fundus(
        found.masks,
        field=visible,
        diameter_px=diameter,
        pixel_um=pixel_um,
        withheld=withheld,
        photo=np.asarray(found.photo.picture),
        overview=overview_of(found) if models.overview else None,
    )


def row_of(sheet: Sheet, size: PixelSize | None, own: Sequence[str]) -> Row:
    row: Row = {"pixel_size_source": size.source if size else "none"}
    if size:
        row |= {"pixel_width_um": float(size.um[0]), "pixel_height_um": float(size.um[1])}
    measures = {name: _rounded(value) for name, value in sheet.values.items() if _stands(sheet, name)}
    return row | {"own_masks": " ".join(own) or "none"} | measures


def _rounded(value: float | str) -> int | float | str | None:
    if isinstance(value, str):
        return value
    return None if math.isnan(value) else int(value) if float(value).is_integer() else float(f"{value:.6g}")


def notes_on(sheet: Sheet) -> list[str]:
    """Why measures are empty. `pixel_size_source` already says it for those in µm."""
    notes = []
    for reason, names in sheet.empty_columns().items():
        if names := [name for name in names if _stands(sheet, name)]:
            listed = " ".join(names) if len(names) <= 4 else f"{names[0]} and {len(names) - 1} more"
            notes.append(f"empty: {listed} ({reason})")
    return notes


def _stands(sheet: Sheet, column: str) -> bool:
    return sheet.calibrated or not sheet.columns[column].unit.metric


def dictionary(models: Models, *, metric: bool) -> dict[str, Column]:
    """The columns in the table's order. Those in µm stand only if some photo has a pixel size."""
    declared = _ABOUT_THE_ROW | columns(
        kinds_of(models.names, fundus=models.fundus, cells=models.cells, overview=models.overview)
    )
    return {name: column for name, column in declared.items() if metric or not column.unit.metric}


def detail_columns(models: Models, *, metric: bool) -> dict[str, list[str]]:
    """Of the tables beside the results that have several rows to a photo."""
    if not {ARTERIES, VEINS, DISC} <= set(models.names) or not models.fundus:
        return {}
    return {VESSEL_TABLE: [name for name in vessel_table.COLUMNS if metric or not name.endswith(UM.suffix)]}
