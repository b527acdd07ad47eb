"""The few columns that a study shows first."""

from collections.abc import Mapping

from retseg.anatomy import FRAME
from retseg.measures.declared import DD, PX, Column


def headlines(columns: Mapping[str, Column], *, calibrated: bool, one_size: bool) -> dict[str, Column]:
    """A length in pixels gives its place to a unit in which all photos can be compared."""
    shown = {}
    for name, column in columns.items():
        if not column.headline or (column.unit == PX and calibrated):
            continue
        twin = name.removesuffix(PX.suffix) + DD.suffix
        chosen = twin if column.unit == PX and not one_size and twin in columns else name
        shown[chosen] = columns[chosen]
    return shown


def is_a_measure(column: Column) -> bool:
    """Of the retina, and not of the photo, as its quality and side are."""
    return bool(column.measure) and column.part[0] != FRAME
