"""Read what the `overview` preset says of a photo, and hold its parts against each other."""

from typing import cast

import numpy as np

from retseg.inference.findings import Findings
from retseg.measures.landmarks import Overview

_APART = (0.15, 0.7)  # disc and fovea, in diameters of the field: for cameras of about 100 to 20 degrees
_RIM = 0.92  # of the radius. A fovea beyond the field is put on its rim.


def overview_of(found: Findings) -> Overview:
    field, eye = found.field, cast(str | None, found.values["eye"])
    disc, fovea = (cast(np.ndarray | None, found.values[name]) for name in ("disc", "fovea"))
    if disc is not None and fovea is not None:
        if field.ellipse and not _APART[0] < np.linalg.norm(fovea - disc) / field.diameter < _APART[1]:
            fovea = None
        elif eye != ("left" if fovea[0] > disc[0] else "right"):
            eye = None
    if fovea is not None and field.ellipse and np.linalg.norm((fovea - field.ellipse[:2]) / field.ellipse[2:]) > _RIM:
        fovea = None
    middle = np.array(field.ellipse[:2]) if field.ellipse else np.add(field.box[:2], field.box[2:]) / 2
    return Overview(middle, cast(float, found.values["quality"]), eye, disc, fovea)
