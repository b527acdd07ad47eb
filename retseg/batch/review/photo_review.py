"""The decisions that stand for one photo, and what they make of its row."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from retseg._support.hashes import digest
from retseg.anatomy import Correction
from retseg.batch.record import Entry
from retseg.batch.review.decisions import Decision, fingerprint_of, photo_in
from retseg.batch.review.flags import flags_of
from retseg.batch.review.places import Point
from retseg.reasons import Code, Reason


def digest_of(corrections: Sequence[Correction]) -> str:
    return digest(*corrections) if corrections else ""


@dataclass(frozen=True)
class PhotoReview:
    """Its methods take the hashes of the photo's `content` and `masks` as they are now."""

    decisions: tuple[Decision, ...] = ()  # those that stand, the oldest first

    def holding(self, content: str, masks: str = "") -> list[Decision]:
        """Only to accept is to vouch for the masks. All else is true of the photo, whichever models look at it."""
        now = fingerprint_of(content, masks)
        return [
            one
            for one in self.decisions
            if (one.fingerprint == now if one.decision == "accept" else photo_in(one.fingerprint) == photo_in(now))
        ]

    def rejects(self, content: str) -> bool:
        return any(one.decision == "reject" for one in self.holding(content))

    def accepts(self, content: str, masks: str) -> bool:
        """A rejection outweighs any number of acceptances."""
        return {one.decision for one in self.holding(content, masks)} & {"accept", "reject"} == {"accept"}

    def unseen(self, content: str, masks: str, flags: Sequence[str]) -> tuple[str, ...]:
        """Those of the hashed `flags` that came after the photo was accepted."""
        answered = [one.flags for one in self.holding(content, masks) if one.decision == "accept"]
        if not self.accepts(content, masks):
            return ()
        return tuple(flag for flag in flags if not any(some is None or flag in some for some in answered))

    def corrections(self, content: str) -> list[Correction]:
        return [
            Correction(*one.point, "out" if one.decision == "leave out" else one.decision)  # type: ignore[arg-type]
            for one in self.holding(content)
            if one.point and one.decision != "undecided"
        ]

    def disputed_vessels(self, entry: Entry) -> list[Point]:
        places = dict(entry.places)
        latest: dict[Point, dict[object, str]] = defaultdict(dict)  # of each reviewer, for each vessel
        for one in self.holding(entry.content):
            if one.point and one.decision != "undecided":
                latest[places.get(one.point, one.point)][one.author or id(one)] = one.decision
        return [place for place, words in latest.items() if len(set(words.values())) > 1]

    def is_measured_in(self, entry: Entry) -> bool:
        """Whether measuring the photo again would change nothing. To accept one that is ok does not."""
        today = self.accepts(entry.content, entry.masks), self._unseen_in(entry)
        same_verdict = entry.status == "ok" or (entry.accepted, entry.unseen) == today
        return same_verdict and entry.corrections == digest_of(self.corrections(entry.content))

    def verdict(self, entry: Entry) -> str:
        """For the column `review`. The page's `verdictOn`, in decisions.js, is the same rule."""
        if entry.status == "failed":
            return ""
        holding = self.holding(entry.content, entry.masks)
        words = {one.decision for one in holding} - {"undecided"}
        if "reject" in words:
            return "disputed" if "accept" in words else "rejected"
        if self.disputed_vessels(entry):
            return "disputed"
        if self._unseen_in(entry):
            return "outdated"
        if not self.is_measured_in(entry):
            return "waiting"
        if "accept" in words:
            return "accepted"
        if any(one not in holding and one.decision != "undecided" for one in self.decisions):
            return "outdated"
        return "corrected" if words else ""

    def with_conflicts(self, entry: Entry, conflicts: Sequence[Reason]) -> Entry:
        """Flags that come from the manifest. They empty no cell, so to accept them needs no new measuring."""
        if not conflicts:
            return entry
        flagged = entry.model_copy(update={"status": "flagged", "reasons": (*conflicts, *entry.reasons)})
        if not self.is_measured_in(entry):
            return flagged
        today = {"accepted": self.accepts(entry.content, entry.masks), "unseen": self._unseen_in(flagged)}
        return flagged.model_copy(update=today)

    def applied_to(self, entry: Entry) -> Entry:
        """The journal keeps what was measured, so a rejection costs no work, and nor does taking it back."""
        if not (self.decisions or entry.changes) or entry.status == "failed":
            return entry
        holding = self.holding(entry.content, entry.masks)
        verdict = self.verdict(entry)
        if self.rejects(entry.content):
            notes = "; ".join(one.note for one in holding if one.decision == "reject" and one.note)
            text = f"a reviewer rejected it: {notes}" if notes else "a reviewer rejected it"
            entry = _emptied(entry, "rejected", Reason(Code.REJECTED, (), text))
        elif verdict == "disputed":
            x, y = self.disputed_vessels(entry)[0]
            text = f"reviewers disagree on a vessel: the one at {x}, {y}"
            entry = _emptied(entry, "flagged", Reason(Code.DISPUTED, (), text))
        elif verdict == "accepted" and entry.status == "flagged":
            first = [
                one._replace(text=f"a reviewer accepted it, though flagged: {one.text}") for one in entry.reasons[:1]
            ]
            entry = entry.model_copy(update={"status": "accepted", "reasons": (*first, *entry.reasons[1:])})
        said = [one for one in holding if one.decision != "undecided" or one.note]
        cells = {
            "review": verdict,
            "review_changes": "; ".join(entry.changes),
            "review_note": "; ".join(dict.fromkeys(one.note for one in said if one.note)),
            "reviewer": "; ".join(dict.fromkeys(one.reviewer for one in said if one.reviewer)),
        }
        return entry.model_copy(update={"values": entry.values | cells})

    def _unseen_in(self, entry: Entry) -> tuple[str, ...]:
        return self.unseen(entry.content, entry.masks, flags_of(entry))


def _emptied(entry: Entry, status: str, ruling: Reason) -> Entry:
    emptied = {"values": {}, "details": {}, "empty": (), "changes": ("all measures emptied",)}
    return entry.model_copy(update=emptied | {"status": status, "ruling": ruling})
