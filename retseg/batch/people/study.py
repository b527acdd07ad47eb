"""The study's people: their eyes at each visit, checked against the pictures and compared with the first."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from retseg._support.progress import say
from retseg.analysis.row import dictionary
from retseg.batch.executors import Workers
from retseg.batch.headlines import headlines, is_a_measure
from retseg.batch.job import Job
from retseg.batch.people.changes import Change
from retseg.batch.people.mix_ups import MIX_UP, comparable, doubts_about_side, mixed_up
from retseg.batch.people.pairs import Pairs
from retseg.batch.people.roll import RANKS, Claim, EyeVisit, Shot, eyes_of
from retseg.batch.people.visits import ADVICE
from retseg.batch.record import Entry, Journal
from retseg.batch.review.study_review import StudyReview
from retseg.images.labels import describe
from retseg.measures.alignment import Alignment
from retseg.measures.declared import PX, Column


@dataclass
class People:
    """Empty unless the manifest names people."""

    visits: list[EyeVisit] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    pairs: dict[tuple[Shot, Shot], Alignment] = field(default_factory=dict)  # to be looked at; the earlier is first
    nameless: list[str] = field(default_factory=list)  # photos without a person

    @property
    def shots(self) -> Iterator[Shot]:
        return (shot for visit in self.visits for shot in visit.shots)

    def measures(self, columns: Mapping[str, Column]) -> dict[str, Column]:
        """The headline ones among the `columns`, in a unit that serves all usable photos."""
        usable = [shot.entry for shot in self.shots if shot.usable]
        calibrated = all(entry.values.get("pixel_size_source", "none") != "none" for entry in usable)
        one_size = len({entry.size for entry in usable}) < 2
        shown = headlines(columns, calibrated=calibrated and bool(usable), one_size=one_size)
        return {name: one for name, one in shown.items() if is_a_measure(one) and (one_size or one.unit != PX)}


def people_in(job: Job, journal: Journal, review: StudyReview, workers: Workers) -> People:
    """Tells the `review` where pictures and manifest conflict."""
    people = People()
    told = journal.told() if job.models.fundus else {}
    claims = {name: claim for name, one in told.items() if (claim := Claim.of(one)).person}
    columns = _needed(dictionary(job.models, metric=True))

    def reviewed(name: str, entry: Entry) -> Entry:
        entry = review.applied_to(name, entry)
        values = {column: entry.values[column] for column in columns if column in entry.values}
        return entry.model_copy(update={"values": values, "details": {}, "empty": (), "written": {}})

    shots = []
    for name, entry in journal.listed() if claims else ():
        if name in claims:
            claim = claims[name]
            if doubts := tuple(doubts_about_side(claim, entry)):
                review.conflicts[name] = doubts
            side = claim.side or str(entry.values.get("eye", ""))
            shots.append(Shot(name, claim, told[name].cells, side, reviewed(name, entry)))
        else:
            people.nameless.append(entry.image)

    pairs = Pairs(job.out, journal)
    eyes = eyes_of(shots)
    pairs.prepare((pair for visits in eyes for pair in _likely_pairs(visits, pairs)), workers)
    for visits in eyes:
        suspects = dict(mixed_up(visits, pairs))
        in_order = [shot for visit in visits for shot in visit.shots]
        for suspect, other in suspects.items():
            review.conflicts[suspect.output] = (*review.conflicts.get(suspect.output, ()), MIX_UP)
            stored = journal.get(suspect.output)
            assert stored
            suspect.entry = reviewed(suspect.output, stored)
            first, later = sorted((suspect, other), key=in_order.index)
            _compare(first, later, pairs, people)
        for visit in visits:
            visit.shots.sort(key=lambda shot: shot.rank)
        people.visits += visits
        people.changes += _changes(visits, pairs, people)
    pairs.drop_unused()
    journal.keep_conflicts(review.conflicts)
    _warn(people)
    return people


def _needed(columns: Mapping[str, Column]) -> set[str]:
    """All photos' values at once would fill the memory."""
    shown = (headlines(columns, calibrated=False, one_size=one_size) for one_size in (True, False))
    return {"pixel_size_source", "centred_on", *RANKS}.union(*shown)


def _likely_pairs(visits: Sequence[EyeVisit], pairs: Pairs) -> Iterator[tuple[Shot, Shot]]:
    shots = [shot for _, shot in comparable(visits, pairs)]
    return ((shots[0], later) for later in shots[1:])


def _changes(visits: Sequence[EyeVisit], pairs: Pairs, people: People) -> Iterator[Change]:
    first, *others = visits
    if first.order is None:
        yield from (Change(first, visit, None) for visit in visits if others)
        return
    for later in others:
        yield Change(first, later, _compare(first.shots[0], later.shots[0], pairs, people))


def _compare(first: Shot, later: Shot, pairs: Pairs, people: People) -> Alignment | None:
    if alignment := pairs.alignment(first, later):
        people.pairs[first, later] = alignment
    return alignment


def _warn(people: People) -> None:
    if people.nameless:
        say(f"warning: these photos have no person, and count for nobody: {describe(people.nameless)}")
    unordered = {visit.person: visit for visit in people.visits if visit.order is None}
    if unordered:
        first = next(iter(unordered))
        labels = dict.fromkeys(visit.visit or "(none)" for visit in people.visits if visit.person == first)
        say(
            f"warning: the visits of {describe(list(unordered))} cannot be put in order, and are not compared. "
            f"{first} has {describe(list(labels))}; {ADVICE}."
        )
    if words := sorted({shot.claim.side_as_written for shot in people.shots if not shot.claim.side} - {""}):
        say(f"warning: the manifest's sides {describe(words)} are neither left nor right, so the pictures' are taken.")
