"""A paper's first table. Each person counts once, with the mean of their eyes at their first visit."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from retseg.batch.people.roll import EyeVisit, filled
from retseg.batch.people.study import People
from retseg.batch.people.tables import manifest_titles
from retseg.batch.report.cells import as_people_sort
from retseg.batch.report.wording import label_of
from retseg.images.search import folded
from retseg.measures.declared import Column

_MOST_GROUPS = 8
_LIKELY_COLUMNS = ("group", "arm", "diagnosis", "condition", "cohort")
_LIKELY_REFERENCES = ("control", "controls", "healthy", "normal", "placebo", "none", "no", "0")
_IN_TWO_GROUPS = "photos in different groups"


class Person(NamedTuple):
    eyes: list[EyeVisit]  # at the first visit
    values: list[float]  # of each measure; NaN where neither eye has it
    cause: str  # why they are excluded, if they are


class Sample(NamedTuple):
    n: int
    mean: float | None
    sd: float | None


def persons_of(people: People, measures: Sequence[str]) -> list[Person]:
    by_person = defaultdict(list)
    for visit in people.visits:
        by_person[visit.person].append(visit)
    persons = []
    for visits in by_person.values():
        eyes = [visit for visit in visits if not visit.order]
        if eyes[0].order is None:
            cause = "visits that cannot be put in order"
        else:
            best = min(eyes, key=lambda eye: eye.shots[0].rank)
            cause = "" if best.usable else best.cause
        known = [[value for eye in eyes if (value := eye.value(name)) is not None] for name in measures]
        persons.append(
            Person(eyes, [sum(some) / len(some) if some and not cause else math.nan for some in known], cause)
        )
    return persons


def group_tables(people: People, persons: Sequence[Person], measures: Mapping[str, Column]) -> dict[str, Any]:
    """One for each column of the manifest that sorts people into a few groups, the likeliest first."""
    tables = []
    for key, title in sorted(manifest_titles(people).items(), key=lambda item: item[0] not in _LIKELY_COLUMNS):
        groups, ungrouped = _grouped(persons, key)
        if 2 <= len(groups) <= _MOST_GROUPS and 2 * ungrouped[_IN_TWO_GROUPS] < len(persons):
            tables.append(_table(title, groups, ungrouped))
    tables.append(_table("", {"All": list(persons)}, Counter()))
    return {"measures": [{"name": name, "label": label_of(name, one)} for name, one in measures.items()], "by": tables}


def _grouped(persons: Sequence[Person], key: str) -> tuple[dict[str, list[Person]], Counter[str]]:
    """And why the others are in no group."""
    groups = defaultdict(list)
    spellings: dict[str, str] = {}
    ungrouped: Counter[str] = Counter()
    for person in persons:
        texts = filter(None, (filled(shot.told(key)) for eye in person.eyes for shot in eye.shots))
        names = {spellings.setdefault(folded(text), text) for text in texts}
        if len(names) == 1:
            groups[names.pop()].append(person)
        else:
            ungrouped[_IN_TWO_GROUPS if names else "no group given"] += 1
    order = sorted(groups, key=lambda name: (name.casefold() not in _LIKELY_REFERENCES, as_people_sort(name)))
    return {name: groups[name] for name in order}, ungrouped


def _table(title: str, groups: Mapping[str, Sequence[Person]], ungrouped: Counter[str]) -> dict[str, Any]:
    samples = [[_sample(values) for values in np.array([one.values for one in some]).T] for some in groups.values()]
    described = [
        {
            "name": name,
            "people": len(members),
            "excluded": Counter(one.cause for one in members if one.cause).most_common(),
            "samples": [sample._asdict() for sample in own],
            "against": [list(itertools.starmap(_difference, zip(own, other, strict=True))) for other in samples],
        }
        for (name, members), own in zip(groups.items(), samples, strict=True)
    ]
    return {"title": title, "groups": described, "ungrouped": ungrouped.most_common()}


def _sample(values: np.ndarray) -> Sample:
    values = values[np.isfinite(values)]
    count = len(values)
    return Sample(count, float(values.mean()) if count else None, float(values.std(ddof=1)) if count > 1 else None)


def _difference(one: Sample, reference: Sample) -> dict[str, float] | None:
    """With Welch's 95% interval, and the pooled deviation, where the samples have a spread."""
    if one.mean is None or reference.mean is None:
        return None
    difference = {"value": one.mean - reference.mean}
    if one.sd is None or reference.sd is None or not (one.sd or reference.sd):
        return difference
    variances = np.square([one.sd, reference.sd])
    freedoms = np.array([one.n, reference.n]) - 1
    errors = variances / (freedoms + 1)
    reach = stdtrit(errors.sum() ** 2 / (errors**2 / freedoms).sum(), 0.975) * math.sqrt(errors.sum())
    return difference | {"reach": float(reach), "sd": math.sqrt(np.average(variances, weights=freedoms))}
