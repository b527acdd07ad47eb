"""How wide a photo's field is, by the distance from disc to fovea, which is about the same in every eye."""

from dataclasses import replace

import numpy as np

from retseg.analysis.places import fovea_of, points_of, side_of
from retseg.images.photo import Photo
from retseg.inference.findings import Findings
from retseg.inference.segmenter import Segmenter

_DISC_TO_FOVEA_DEGREES = 15.5
_ORDINARY_DEGREES, _WIDE_DEGREES = 60, 80  # A small eye makes an ordinary field look wider than it is.
_MIDDLES = (0.5, 0.3)  # of the field's diameter: ordinary fields within those of about 100 and 170 degrees


def wide_angle(found: Findings, overview: Segmenter) -> float | None:
    """In degrees, if the field is wider than those that the networks know.

    The overview seldom finds both disc and fovea in such a field. So it looks again at the middle alone.
    """
    field = found.field
    angle = _angle(found, field.diameter)
    if angle and angle < _ORDINARY_DEGREES and field.ellipse:
        return None
    for share in _MIDDLES:
        middle = overview.bare().add_to(Findings(_middle(found.photo, share)))
        if _is_ordinary(middle):
            angle = _angle(middle, field.diameter)
            break
    return angle if angle and angle > _WIDE_DEGREES else None


def _is_ordinary(found: Findings) -> bool:
    """Whether it shows a disc and a fovea that lie as they do in an eye of its side."""
    return points_of(found)[0] is not None and fovea_of(found) is not None and side_of(found) is not None


def _angle(found: Findings, diameter: float) -> float | None:
    disc, fovea = points_of(found)
    if disc is None or fovea is None:
        return None
    return _DISC_TO_FOVEA_DEGREES * diameter / max(1.0, float(np.linalg.norm(fovea - disc)))


def _middle(photo: Photo, share: float) -> Photo:
    """As if the camera's field were only this share of its diameter."""
    field = photo.field
    centre = np.add(field.box[:2], field.box[2:]) / 2
    radius = share * field.diameter / 2
    left, top = np.maximum(np.floor(centre - radius), field.box[:2]).astype(int).tolist()
    right, bottom = np.minimum(np.ceil(centre + radius), field.box[2:]).astype(int).tolist()
    return replace(photo, field=replace(field, box=(left, top, right, bottom), ellipse=(*centre, radius, radius)))
