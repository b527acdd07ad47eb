"""The optic disc is as pale as a soft exudate, and a network that sees only a patch of it can take it for one."""

from dataclasses import replace

import numpy as np

from retseg.analysis.models import Models
from retseg.anatomy import DISC, SOFT_EXUDATES
from retseg.images.cells import marked_rows, number
from retseg.inference.findings import Findings


def cleared_from_the_disc(found: Findings, models: Models) -> Findings:
    """Without the soft exudates that lie mostly on the disc, and without what others have on it."""
    soft = found.working[SOFT_EXUDATES]
    if not soft.any():
        return found
    disc = (found if DISC in found.marks else models.disc_finder.add_to(Findings(found.photo))).working[DISC]
    if not (on_disc := disc[soft]).any():
        return found
    rows = marked_rows(soft)
    parts = number(soft[rows])[0][soft[rows]]
    mostly_on_disc = 2 * np.bincount(parts, on_disc) > np.bincount(parts)
    kept = soft.copy()
    kept[soft] = ~on_disc & ~mostly_on_disc[parts]
    return replace(found, marks=found.marks | {SOFT_EXUDATES: replace(found.marks[SOFT_EXUDATES], working=kept)})
