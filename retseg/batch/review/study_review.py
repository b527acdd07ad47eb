"""All decisions of a study, each with its photo, and a word on those that are not applied."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from retseg._support.files import printable
from retseg._support.progress import say
from retseg.batch.inputs import Input
from retseg.batch.record import Entry, Journal
from retseg.batch.review.decisions import Decision, fingerprint_of, photo_in, standing
from retseg.batch.review.flags import flag_hashes, flags_of
from retseg.batch.review.owners import Owners, earlier_marks
from retseg.batch.review.photo_review import PhotoReview
from retseg.batch.review.reading import SpareRow
from retseg.batch.review.turning import as_shown_today
from retseg.images.labels import describe
from retseg.images.search import folded
from retseg.reasons import Reason

_NONE = PhotoReview()
_WARNINGS = {
    "outdated": "these photos, their masks or their flags have changed since a decision, which is not applied",
    "disputed": "reviewers disagree on these photos, which have no measures until that is settled",
    "waiting": "these photos were not given today, so their changed decisions wait",
}


class StudyReview:
    def __init__(
        self,
        decisions: Sequence[Decision],
        inputs: Sequence[Input],
        journal: Journal,
        spare_rows: Sequence[SpareRow] = (),
    ) -> None:
        self._journal = journal
        self.spare_rows = spare_rows
        self.conflicts: dict[str, tuple[Reason, ...]] = {}  # between a photo and the manifest
        self.strays: list[Decision] = []  # of no photo
        earlier = [Decision.parse(text, "the last run's review") for text in journal.decisions()]
        # A typed row is about the photo that bore its name when retseg first read it.
        first_seen = {_gist(one): one.fingerprint for one in earlier}
        first_flags = {(_gist(one), one.fingerprint): one.flags for one in earlier}
        by_photo: dict[str, list[Decision]] = defaultdict(list)
        owners, kept = Owners(inputs, journal) if decisions or earlier else None, []
        for decision in decisions:
            assert owners
            decision = decision.but(fingerprint=decision.fingerprint or first_seen.get(_gist(decision), ""))
            if owner := owners.of(decision):
                if not decision.fingerprint and photo_in(owner.fingerprint):
                    decision = decision.but(fingerprint=owner.fingerprint)
                if decision.decision == "accept" and decision.flags is None:
                    flags = first_flags.get((_gist(decision), decision.fingerprint))
                    decision = decision.but(flags=self._flags_shown(owner.output, decision) if flags is None else flags)
                if decision.fingerprint:
                    by_photo[owner.output].append(as_shown_today(decision, owner))
            if not owner or not decision.fingerprint:
                self.strays.append(decision)
            kept.append(decision)
        self.photos = {output: PhotoReview(standing(some)) for output, some in by_photo.items()}
        self._dropped = [
            owner.image
            for one in earlier
            if owners and one.decision != "undecided" and (owner := owners.of(one))
            if not any(_succeeds(later, as_shown_today(one, owner)) for later in by_photo.get(owner.output, ()))
        ]
        journal.keep_decisions(one.model_dump_json() for one in kept if one.fingerprint)

    def _flags_shown(self, output: str, acceptance: Decision) -> tuple[str, ...] | None:
        """An acceptance that names no flags answers those that the results had when retseg first read it."""
        entry = self._journal.get(output)
        if entry and fingerprint_of(entry.content, entry.masks) == acceptance.fingerprint:
            return tuple(dict.fromkeys((*flag_hashes(self._journal.conflicts(output)), *flags_of(entry))))
        return None

    def of(self, output: str) -> PhotoReview:
        return self.photos.get(printable(output), _NONE)

    def earlier_marks(self, output: str) -> list[str]:
        return earlier_marks(self._journal, output)

    def listed(self) -> Iterator[tuple[str, Entry]]:
        """The journal's entries as they stand in the tables."""
        return ((name, self.applied_to(name, entry)) for name, entry in self._journal.listed())

    def applied_to(self, name: str, entry: Entry) -> Entry:
        return self.of(name).applied_to(self._with_conflicts(name, entry))

    def _with_conflicts(self, name: str, entry: Entry) -> Entry:
        return self.of(name).with_conflicts(entry, self.conflicts.get(name, ()))

    def warn(self) -> None:
        """Once the photos are done."""
        named = defaultdict(list)
        for name, entry in self._journal.listed():
            named[self.of(name).verdict(self._with_conflicts(name, entry))].append(entry.image)
        for kind, words in _WARNINGS.items():
            if named[kind]:
                say(f"warning: {words}: {describe(named[kind])}")
        if strays := list(dict.fromkeys(one.image for one in self.strays)):
            say(f"warning: the review has decisions that fit no photo here, and are not applied: {describe(strays)}")
        if dropped := list(dict.fromkeys(self._dropped)):
            say(f"warning: decisions on these photos have left the review, and no longer apply: {describe(dropped)}")


def _gist(decision: Decision) -> object:
    return folded(decision.image), decision.decision, decision.point or decision.author, decision.note


def _succeeds(later: Decision, earlier: Decision) -> bool:
    return (later.point, later.author) == (earlier.point, earlier.author) or later.replaces(earlier)
