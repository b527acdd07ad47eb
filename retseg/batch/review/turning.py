"""An earlier retseg showed a DICOM photo as it is stored. A correction made on that view moves with its vessel."""

from contextlib import suppress

from retseg._support.errors import RetsegError
from retseg.batch.review.decisions import Decision, photo_in, turn_in, turn_mark
from retseg.batch.review.owners import Owner
from retseg.images.decode import dicom_view
from retseg.images.orientation import turned_point


def as_shown_today(decision: Decision, owner: Owner) -> Decision:
    seen = decision.fingerprint
    # With no masks in its fingerprint, it was typed before anything had been shown.
    if not decision.point or seen.endswith("-") or turn_in(seen) != 1 or photo_in(seen) != owner.picture:
        return decision
    turn, size = turn_in(owner.fingerprint), owner.size
    if turn == 1 and owner.today:
        with suppress(RetsegError):  # It will fail by itself.
            turn, size = dicom_view(owner.today.path)
    if turn == 1 or not size:
        return decision
    return decision.but(point=turned_point(decision.point, turn, size), fingerprint=seen + turn_mark(turn))
