"""One decision of a review, what it is bound to, and which of several stand."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from retseg._support.hashes import DIGEST_DIGITS
from retseg._support.settings import Settings

Choice = Literal["accept", "reject", "artery", "vein", "leave out", "undecided"]

PHOTO_DIGITS = 16
_MASKS_DIGITS = 8


def fingerprint_of(content: str, masks: str) -> str:
    """What a reviewer saw, from the hashes of a photo and of where its masks came from."""
    return f"r1-{content[:PHOTO_DIGITS]}-{masks[:_MASKS_DIGITS]}{masks[DIGEST_DIGITS:]}"


def turn_mark(orientation: int) -> str:
    """It follows the masks' hash of a DICOM photo that is turned, since an earlier retseg showed that as stored."""
    return "" if orientation == 1 else str(orientation)


def turn_in(fingerprint: str) -> int:
    mark = fingerprint.split("-")[2][_MASKS_DIGITS:]
    return int(mark) if mark in tuple("2345678") else 1


def photo_in(fingerprint: str) -> str:
    return fingerprint.split("-")[1]


class Decision(Settings):
    """One row. With a `point`, it is about the vessel there, and otherwise about the photo."""

    image: str
    decision: Choice
    point: tuple[int, int] | None = None
    note: str = ""
    reviewer: str = ""
    browser: str = ""  # A random mark, which tells apart reviewers who give no name. A row that was typed has none.
    time: datetime
    fingerprint: str = ""  # A row that was typed has none.
    flags: tuple[str, ...] | None = None  # the hashes of those that an acceptance answers, once they are known
    more: dict[str, str] = {}  # the user's own columns

    @property
    def author(self) -> str:
        return self.reviewer.casefold() or self.browser

    def replaces(self, earlier: "Decision") -> bool:
        """Reviewers replace only their own decisions. The page's `replaces`, in decisions.js, is the same rule."""
        if self.point != earlier.point:
            return False
        if self.point and self.decision == "undecided" and not self.browser:  # Typed, it resets the vessel.
            return True
        if earlier.reviewer:
            return self.reviewer.casefold() == earlier.reviewer.casefold()
        if earlier.browser:
            return self.browser == earlier.browser
        # Two rows by nobody may be two people's. So the later must repeat the earlier, or plainly take it back.
        repeats = (self.decision, self.note) == (earlier.decision, earlier.note)
        takes_back = self.decision == "undecided" and (not self.note or self.note.startswith("overruled: "))
        return not self.author and (repeats or takes_back)


def standing(decisions: Iterable[Decision]) -> tuple[Decision, ...]:
    """Of one photo's decisions, the oldest first. A later row inherits the user's own cells that it leaves empty."""
    kept: list[Decision] = []
    for decision in decisions:
        inherited = {title: text for one in kept if decision.replaces(one) for title, text in one.more.items()}
        kept = [one for one in kept if not decision.replaces(one)]
        kept.append(decision.but(more=inherited | decision.more) if inherited else decision)
    return tuple(kept)
