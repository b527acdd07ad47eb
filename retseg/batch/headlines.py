"""The few columns that a study shows first."""

from collections.abc import Mapping

from retseg.anatomy import FRAME
from retseg.measures.declared import DD, PX, Column


def headlines(columns: Mapping[str, Column], *, calibrated: bool, one_size: bool) -> set[str]:
    """A length in pixels gives way to a unit in which all photos can be compared."""
    shown = {name for name, one in columns.items() if one.headline}
    for name in [name for name in shown if columns[name].unit == PX]:
        if calibrated:
            shown.remove(name)
        elif not one_size and (twin := name.removesuffix(PX.suffix) + DD.suffix) in columns:
            shown ^= {name, twin}
    return shown


def is_a_measure(column: Column) -> bool:
    """Of the retina, and not of the photo, as its quality and side are."""
    return bool(column.measure) and column.part[0] != FRAME
