"""`eyes.csv` and `changes.csv`."""

from collections.abc import Iterator, Mapping, Sequence

from retseg._support.csv_files import Rows
from retseg.anatomy import CHANGE_TABLE, EYE_TABLE
from retseg.batch.headlines import is_a_measure
from retseg.batch.people.changes import change_columns
from retseg.batch.people.roll import PERSON, RANKS, SIDES, VISIT, EyeVisit
from retseg.batch.people.study import People
from retseg.measures.declared import Column

_FIRST = ("person", "eye", "visit", "visit_order", "image", "photos", "reason")


def tables_of(people: People, columns: Mapping[str, Column]) -> dict[str, tuple[Rows, Sequence[str]]]:
    """`columns` are those of the results. A new camera adds units, and takes none away from a user's script."""
    if not people.visits:
        return {}
    shared = people.measures(columns)
    measures = {name: one for name, one in columns.items() if name in shared or (one.headline and is_a_measure(one))}
    covariates = [name for name in RANKS if name in columns]
    taken = {*_FIRST, *covariates, *measures}
    titles = {key: f"manifest_{title}" if key in taken else title for key, title in manifest_titles(people).items()}
    eyes = (_eye_row(visit, titles, [*covariates, *measures]) for visit in people.visits)
    tables: dict[str, tuple[Rows, Sequence[str]]] = {
        EYE_TABLE: (eyes, [*_FIRST, *titles.values(), *covariates, *measures])
    }
    if any(VISIT in shot.cells for shot in people.shots):
        tables[CHANGE_TABLE] = (change.row(measures) for change in people.changes), change_columns(measures)
    return tables


def manifest_titles(people: People) -> dict[str, str]:
    """By their keys, those of its columns that do not say whose eye a photo shows, or when."""
    titles = {key: title for shot in people.shots for key, (title, _) in shot.cells.items()}
    return {key: title for key, title in titles.items() if key not in (PERSON, VISIT, *SIDES)}


def _eye_row(visit: EyeVisit, titles: Mapping[str, str], columns: Sequence[str]) -> dict[str, object]:
    row: dict[str, object] = {
        "person": visit.person,
        "eye": visit.side,
        "visit": visit.visit,
        "visit_order": None if visit.order is None else visit.order + 1,
        "image": visit.usable[0].entry.image if visit.usable else None,
        "photos": len(visit.usable),
        "reason": "; ".join(_remarks(visit, columns)),
    }
    return row | {title: visit.told(key) for key, title in titles.items()} | {one: visit.value(one) for one in columns}


def _remarks(visit: EyeVisit, columns: Sequence[str]) -> Iterator[str]:
    if not visit.usable:
        yield f"no usable photo: {visit.cause}"
        return
    if not visit.side:
        yield "the side is not known"
    for shot in visit.usable[1:]:
        if names := [name for name in columns if visit.source_of(name) is shot]:
            yield f"from {shot.entry.image}: {' '.join(names)}"
