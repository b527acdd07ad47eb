"""The same eye twice, on DeepDRiD's pairs: python -m experiments.agreement.repeats DATA STORE [SPLIT [PRESET...]]

It writes each column's repeatability into the package, and the headline figures to this folder.
STORE keeps each eye's values, so a run resumes, and several runs at once share the work. Empty it after changing code.
"""

import json
import random
import sys
from pathlib import Path

import numpy as np

from experiments.agreement.icc import icc, interval
from experiments.tables import write_scores
from retseg._support.csv_files import write_table
from retseg._support.files import write_text
from retseg.analysis.eye import analyse
from retseg.analysis.models import Models
from retseg.analysis.row import dictionary
from retseg.measures.repeatability import FILE
from retseg.presets import PRESETS

_HEADLINES = ("crae_px", "crve_px", "avr", "cup_to_disc_vertical")
_BY_DESIGN = ("Photo", "Zones")  # Groups of columns in which the two photos are meant to differ.
_FEWEST_PAIRS = 10
SPLITS = {"train": "training", "val": "validation", "test": "test"}

Pair = list[dict[str, float | None]]


def measured(photos: list[Path], models: Models, overview: Models) -> Pair:
    """Nothing unless both are ok. What the overview alone flags needs no other network."""
    if any(analyse(photo, overview, measured=False).status != "ok" for photo in photos):
        return []
    pair: Pair = []
    for photo in photos:
        if (eye := analyse(photo, models)).status != "ok":
            return []
        pair.append({name: value for name, value in eye.values.items() if not isinstance(value, str)})
    return pair


def filled(pairs: list[Pair], column: str) -> np.ndarray:
    """One camera took both photos, so a length in µm repeats as it does in pixels."""
    values = np.array([[one.get(column.replace("_um", "_px")) for one in pair] for pair in pairs], float)
    return values[np.isfinite(values).all(axis=1)]


def main(root: str, store: str, split: str = "test", *presets: str) -> None:
    models, overview = Models(presets or list(PRESETS)), Models(["overview"])
    firsts = (Path(root) / "DeepDRiD" / split / "images").glob("*1.jpg")
    kept = {first: Path(store, models.hash[:12], split, f"{first.stem[:-1]}.json") for first in sorted(firsts)}
    for first in random.sample(list(kept), len(kept)):
        if not kept[first].exists():
            photos = [first, first.with_stem(f"{first.stem[:-1]}2")]
            write_text(kept[first], json.dumps(measured(photos, models, overview)))
    pairs = [pair for path in kept.values() if (pair := json.loads(path.read_text()))]
    print(f"{len(pairs)} of {len(kept)} pairs are both ok")

    rows, headlines = [], []
    for name, column in dictionary(models, metric=True).items():
        values = filled(pairs, name)
        if column.group in _BY_DESIGN or len(values) < _FEWEST_PAIRS or not values.std(axis=0).all():
            continue
        data = f"{len(values)} of {len(pairs)} ok among {len(kept)} {SPLITS[split]} pairs"
        rows.append({"column": name, "icc": f"{icc(values):z.2f}", "pairs": len(values), "split": split})
        if name in _HEADLINES:
            low, high = interval(values)
            scores = {"metric": "icc", "value": icc(values), "low": low, "high": high}
            headlines.append({"measure": name, "data": data} | scores)
    write_table(FILE, rows)
    write_scores("agreement/repeats", headlines)


if __name__ == "__main__":
    main(*sys.argv[1:])
