"""Aligning visits, and calling changes real: python -m experiments.visits DATA STUDY...

Each STUDY is what `retseg measure` made of photos of RIDB or of GRAPE, which includes GRAPE-unseen. RIDB's validation
eyes give the noise of the matched widths, which is written into the package. The test eyes are then scored.
"""

import csv
import itertools
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from experiments.tables import write_scores
from retseg._support.csv_files import write_table
from retseg.analysis.models import Models
from retseg.analysis.row import dictionary
from retseg.batch.folder import PhotoFiles
from retseg.batch.people.changes import WIDTHS, Change
from retseg.batch.people.roll import Claim, EyeVisit, Shot
from retseg.batch.people.study import People
from retseg.batch.record import copy_of_journal
from retseg.measures.alignment import align
from retseg.measures.tracing import Tracing
from retseg.measures.width_noise import FILE
from retseg.presets import FOR_MEASURING


class Photo(NamedTuple):
    visit: EyeVisit  # of this photo alone
    tracing: Tracing | None


Eyes = dict[str, list[Photo]]


def eyes_in(data: Path, studies: Sequence[Path]) -> dict[tuple[str, str], Eyes]:
    """By set and split. A person of GRAPE keeps their split on the unseen camera."""
    splits = {name: _splits(data / name / "groups.csv") for name in ("RIDB", "GRAPE")}
    found: dict[tuple[str, str], Eyes] = defaultdict(lambda: defaultdict(list))
    for study in studies:
        with copy_of_journal(study) as journal:
            for output, entry in journal.listed():
                parts = PurePosixPath(entry.image).stem.split("_")
                name, person, eye = ("RIDB", parts[1], "") if len(parts) == 2 else ("GRAPE", *parts[:2])
                shot = Shot(output, Claim(person, "", ""), {}, "known", entry)
                file = PhotoFiles(study, output, ()).tracing
                photo = Photo(EyeVisit(person, "known", "", 0, [shot]), Tracing.load(file) if file.exists() else None)
                found[name, splits[name].get(person, "test")][person + eye].append(photo)
    return found


def _splits(path: Path) -> dict[str, str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row["group"]: row["split"] for row in csv.DictReader(file)}


def _compared(first: Photo, later: Photo) -> Change:
    alignment = align(first.tracing, later.tracing) if first.tracing and later.tracing else None
    return Change(first.visit, later.visit, alignment)


def true_pairs(eyes: Eyes) -> list[Change]:
    return [_compared(*pair) for photos in eyes.values() for pair in itertools.combinations(photos, 2)]


def false_pairs(eyes: Eyes) -> list[Change]:
    """Each eye's first photo with every photo of the eyes after it, fellow eyes too."""
    return [_compared(one[0], photo) for one, other in itertools.combinations(eyes.values(), 2) for photo in other]


def limit(changes: Sequence[float]) -> float:
    """What 95% of them stay within."""
    return float(1.96 * np.sqrt(np.mean(np.square(changes))))


def width_noise(pairs: Sequence[Change]) -> Iterator[dict[str, object]]:
    for name in WIDTHS:
        found = (pair.alignment.width_changes for pair in pairs if pair.alignment)
        changes = [some[name] for some in found if name in some]
        yield {"class": name, "limit": f"{limit(changes):.3f}", "pairs": len(changes)}


def verdicts(data: str, pairs: Sequence[Change]) -> dict[str, object]:
    """Only usable photos are ever flagged."""
    found = [(pair.alignment, bool(pair.first.usable and pair.later.usable)) for pair in pairs if pair.alignment]
    shares = [one.matched for one, _ in found]
    aligned = sum(one.verdict == "aligned" for one, _ in found)
    flagged = sum(one.verdict == "different" and usable for one, usable in found)
    return {
        "data": data,
        "aligned": f"{aligned} of {len(pairs)}",
        "flagged": f"{flagged} of {sum(bool(pair.first.usable and pair.later.usable) for pair in pairs)}",
        "matched": f"{min(shares):.2f}–{max(shares):.2f}",
    }


def called_real(pairs: Sequence[Change], validation: Sequence[Change]) -> Iterator[dict[str, object]]:
    """The package's limits for the headline measures have seen the test eyes, so others are tried beside them."""
    people = People([visit for pair in pairs for visit in (pair.first, pair.later)])
    measures = people.measures(dictionary(Models(FOR_MEASURING), metric=False))

    def cells(some: Sequence[Change], column: str) -> list[Any]:
        return [cell for pair in some if (cell := pair.row(measures).get(column)) is not None]

    calls = {name: cells(pairs, f"{name}_real") for name in (*WIDTHS.values(), *measures)}
    print(*(f"{name}: {sum(some)} of {len(some)}" for name, some in calls.items()), sep="\n")
    limits = {name: limit(cells(validation, f"{name}_change")) for name in measures if calls[name]}
    kinds = {
        "Matched widths": [call for name in WIDTHS.values() for call in calls[name]],
        "Headline measures": [call for name in measures for call in calls[name]],
        "The same, with limits from the validation eyes alone": [
            abs(change) > most for name, most in limits.items() for change in cells(pairs, f"{name}_change")
        ],
    }
    for words, some in kinds.items():
        yield {"measure": words, "real": f"{sum(some)} of {len(some)} ({sum(some) / len(some):.1%})"}


def main(data: str, *studies: str) -> None:
    eyes = eyes_in(Path(data), [Path(study).resolve() for study in studies])
    validation = true_pairs(eyes["RIDB", "val"])
    write_table(FILE, width_noise(validation))
    rows = []
    for name in ("RIDB", "GRAPE"):
        tested = eyes[name, "test"]
        same = true_pairs(tested)
        about = f"{name}, {sum(map(len, tested.values()))} photos of {len(tested)} eyes"
        rows += [verdicts(f"{about}: the same eye", same), verdicts(f"{name}: different eyes", false_pairs(tested))]
        if name == "RIDB":
            write_scores("agreement/changes", called_real(same, validation))
    write_scores("agreement/alignment", rows)
    print(*rows, sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
