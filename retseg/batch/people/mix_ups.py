"""Where the manifest and the pictures disagree: on the side, or on which photos show one eye."""

from collections.abc import Iterator, Sequence

from retseg.batch.people.pairs import Pairs
from retseg.batch.people.roll import Claim, EyeVisit, Shot
from retseg.batch.record import Entry
from retseg.reasons import Code, Reason

_MOST_EYES = 4  # that a photo is tried against. A manifest may give hundreds of people one name.
# It names no other photo, whose person may withdraw.
MIX_UP = Reason(
    Code.MIX_UP,
    (),
    "its vessels do not match those of another photo that is said to be of this eye, "
    "so one of them may be of someone else, or mirrored",
)


def doubts_about_side(claim: Claim, entry: Entry) -> Iterator[Reason]:
    seen = entry.values.get("eye")
    if claim.side and seen and seen != claim.side:
        yield Reason(Code.WRONG_SIDE, (), f"the manifest says the {claim.side} eye, but it looks like a {seen} one")


def comparable(visits: Sequence[EyeVisit], pairs: Pairs) -> list[tuple[int, Shot]]:
    """The photos that can show a mix-up, each with its visit. A poor photo cannot, nor one of an unknown side."""
    usable = ((place, shot) for place, visit in enumerate(visits) if visit.side for shot in visit.usable)
    return [(place, shot) for place, shot in usable if pairs.is_traced(shot)]


def mixed_up(visits: Sequence[EyeVisit], pairs: Pairs) -> Iterator[tuple[Shot, Shot]]:
    """Each suspect with a photo that it differs from. Of two eyes, that of fewer visits is the stranger; or both."""

    def verdict(first: Shot, later: Shot) -> str:
        alignment = pairs.alignment(first, later)
        return alignment.verdict if alignment else "unclear"

    eyes: list[dict[int, list[Shot]]] = []  # photos that match, by their visit
    firsts: list[Shot] = []  # of each
    for place, shot in comparable(visits, pairs):
        fitting = (
            eye for eye, first in zip(eyes, firsts[:_MOST_EYES], strict=False) if verdict(first, shot) == "aligned"
        )
        if eye := next(fitting, None):
            eye.setdefault(place, []).append(shot)
        else:
            eyes.append({place: [shot]})
            firsts.append(shot)
    for later in range(len(eyes)):
        for first in range(min(later, _MOST_EYES)):
            if verdict(firsts[first], firsts[later]) == "different":
                for one, other in ((first, later), (later, first)):
                    if len(eyes[one]) <= len(eyes[other]):
                        yield from ((shot, firsts[other]) for shots in eyes[one].values() for shot in shots)
