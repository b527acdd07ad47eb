"""From a photo's findings to the cells of its row, and what each column means."""

from collections.abc import Collection, Mapping, Sequence
from statistics import fmean

from retseg.analysis.models import Models
from retseg.analysis.overview import overview_of
from retseg.analysis.pixel_size import PixelSize
from retseg.analysis.quality import visible_retina
from retseg.anatomy import ARTERIES, DISC, REGION_TABLE, VEINS, VESSEL_TABLE, Correction
from retseg.inference.findings import Findings
from retseg.measures import zone_b
from retseg.measures.catalogue import columns, kinds_of, region_columns
from retseg.measures.declared import UM, Column
from retseg.measures.sheet import Cell, Sheet, measure_fundus, measure_section

Row = dict[str, Cell]

_ABOUT_THE_ROW = {
    "image": Column("The photo's path below the folder that was given", headline=True),
    "status": Column("ok; flagged, if it needs a look before it is trusted; or failed", headline=True),
    "reason": Column("Why it is flagged or failed, and why any measure is empty", headline=True),
    "flags": Column("The codes of the reasons why it is not ok, with spaces between them"),
    "pixel_size_source": Column("table, option, dicom, ome or imagej; with none, there are no measures in µm"),
    "pixel_width_um": Column("The width of one pixel of the photo", UM),
    "pixel_height_um": Column("The height of one pixel of the photo", UM),
    "own_masks": Column("The classes that were measured on your masks rather than a model's, or none"),
}
_ABOUT_A_REGION = {
    "region": Column("A subfield of the ETDRS grid, a quadrant of zone C, or a sector of the optic disc's rim"),
    "reason": Column("Why any of the region's measures is empty"),
}


def sheet_of(
    found: Findings,
    models: Models,
    size: PixelSize | None,
    withheld: Mapping[str, str],
    corrections: Sequence[Correction] = (),
) -> Sheet:
    pixel_um = size and size.um
    if not models.fundus:
        sheet = measure_section(found.working, cells=models.cells, pixel_um=pixel_um, withheld=withheld)
        sheet.missed = list(corrections)
        return sheet
    return measure_fundus(
        {name: mark.cover() for name, mark in found.marks.items()},
        field=visible_retina(found.photo),
        reduction=found.photo.reduction,
        diameter_px=found.field.diameter,
        pixel_um=pixel_um,
        withheld=withheld,
        photo=found.photo.pixels,
        overview=overview_of(found) if models.overview else None,
        corrections=corrections,
    )


def row_of(sheet: Sheet, size: PixelSize | None, own: Sequence[str]) -> Row:
    row: Row = {"pixel_size_source": size.source if size else "none"}
    if sheet.has_metric_columns:
        width, height = map(float, size.um) if size else (None, None)
        row |= {"pixel_width_um": width, "pixel_height_um": height}
    return row | {"own_masks": " ".join(own) or "none"} | sheet.cells()


def uncertainties(found: Findings, own: Collection[str]) -> Row:
    """The user answers for their `own` masks."""
    by_class = {name: 0.0 if name in own else found.uncertainty[name] for name in found.marks}
    columns = _uncertainty_columns(list(by_class))
    return {column: round(fmean(by_class[name] for name in names), 4) for column, names in columns.items()}


def _uncertainty_columns(classes: Sequence[str]) -> dict[str, Sequence[str]]:
    """Each with the classes that it covers."""
    columns: dict[str, Sequence[str]] = {"uncertainty": classes} if classes else {}
    if len(classes) > 1:
        columns |= {f"{name}_uncertainty": [name] for name in classes}
    return columns


def _about_uncertainty(classes: Sequence[str]) -> Column:
    subject = f"the mask of {classes[0].replace('_', ' ')}" if len(classes) == 1 else "its masks, on average"
    return Column(f"How unsure the model was of {subject}, from 0 to 1; your own masks count as 0", group="Uncertainty")


def dictionary(models: Models, *, metric: bool) -> dict[str, Column]:
    """The columns in the table's order. Those in µm stand only if some photo has a pixel size."""
    about = {name: column._replace(group="Photo") for name, column in _ABOUT_THE_ROW.items()}
    unsure = {name: _about_uncertainty(classes) for name, classes in _uncertainty_columns(models.names).items()}
    return _standing(about | columns(_kinds(models)) | unsure, metric=metric)


def detail_columns(models: Models, *, metric: bool) -> dict[str, dict[str, Column]]:
    """Of the tables beside the results that have several rows to a photo."""
    tables = {}
    if {ARTERIES, VEINS, DISC} <= set(models.names) and models.fundus:
        tables[VESSEL_TABLE] = zone_b.COLUMNS
    if regions := region_columns(_kinds(models)):
        tables[REGION_TABLE] = _ABOUT_A_REGION | {name: some[name] for some in regions.values() for name in some}
    return {name: _standing(declared, metric=metric) for name, declared in tables.items()}


def _kinds(models: Models) -> dict[str, str]:
    return kinds_of(models.names, fundus=models.fundus, cells=models.cells, overview=models.overview)


def _standing(declared: Mapping[str, Column], *, metric: bool) -> dict[str, Column]:
    return {name: column for name, column in declared.items() if metric or not column.unit.metric}
