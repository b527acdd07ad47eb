"""What the `overview` preset says of a photo, as the measures take it."""

from typing import cast

from retseg.analysis.places import fovea_of, points_of, side_of
from retseg.inference.findings import Findings
from retseg.measures.landmarks import Overview


def overview_of(found: Findings) -> Overview:
    quality = cast(float, found.values["quality"])
    visibility = cast(float | None, found.values.get("visibility"))
    return Overview(found.field.middle, quality, side_of(found), points_of(found)[0], fovea_of(found), visibility)
