"""The methods paragraph's sentences on people, groups and visits."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from retseg.batch.people.roll import RANKS
from retseg.batch.people.study import People
from retseg.batch.report.group_table import Person
from retseg.batch.report.wording import counted, on_numbers
from retseg.measures.declared import Column


def on_people(
    people: People, persons: Sequence[Person], measures: Mapping[str, Column], columns: Collection[str]
) -> Iterator[str]:
    if not persons:
        return
    eyes = len({(visit.person, visit.side) for visit in people.visits})
    yield f"The study comprised {counted(eyes, 'eye')} of {counted(len(persons), 'participant')}."
    if any(len(visit.usable) > 1 for visit in people.visits):
        rank = next((f"with the highest {name} score" for name in RANKS if name in columns), "first by name")
        yield (
            "Where an eye had several usable images at a visit, each measure was taken from the image "
            f"{rank} among those that yielded it."
        )
    yield (
        "Each participant contributed the mean of their eyes at the first visit, and differences between groups are "
        "given with Welch's 95% confidence intervals."
    )
    causes = Counter(person.cause for person in persons if person.cause)
    if causes:
        listing = "; ".join(f"{cause}, n = {count:,}" for cause, count in causes.most_common())
        yield f"We excluded {counted(causes.total(), 'participant')} from this comparison ({listing})."
    filled = Counter(
        name for person in persons for name, value in zip(measures, person.values, strict=True) if not math.isnan(value)
    )
    yield from on_numbers(measures, filled, len(persons) - causes.total(), "participant")
    if tried := [change.alignment for change in people.changes if change.alignment]:
        aligned = sum(alignment.verdict == "aligned" for alignment in tried)
        yield (
            "Images from later visits were registered to the first visit's by a quadratic transformation that was "
            f"fitted to the vessels' centrelines, which succeeded in {aligned:,} of {counted(len(tried), 'pair')}. "
            "Changes in width were measured on the matched vessels. A change was regarded as real if it exceeded the "
            "95% limit of the differences between repeated images of one eye in a reference set."
        )
