"""Score the `overview` preset: python -m experiments.presets.overview.score DATA val|test

With `test`, the figures go to experiments/presets/overview/scores.csv and onto the preset's card.
"""

import csv
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy.stats import mannwhitneyu

from experiments.presets.overview.labels import cases
from experiments.presets.overview.sets import LEFT_OUT, PUBLISHED, photos_of
from experiments.presets.overview.stamps import FONTS, INKS, OTHER_FONTS, slanted_stamp
from experiments.presets.overview.strangers import strangers
from experiments.tables import ROOT
from retseg._support.csv_files import write_table
from retseg.analysis.checks import doubts_about
from retseg.analysis.overview import overview_of
from retseg.anatomy import LANDMARKS
from retseg.inference.findings import Findings
from retseg.inference.loading import load, locate
from retseg.inference.tflite import read_tflite, write_tflite

Outcome = tuple[str, str, float]  # data, figure, and one photo's part in it

OVERVIEW, VESSELS = load("overview"), load("vessels")


def withheld(found: Findings, *, vessels: bool = True) -> bool:
    """As `measure` decides it. The vessels are found only if the overview lets the photo pass, which saves time."""
    if any(LANDMARKS in doubt.classes for doubt in doubts_about(found)):
        return True
    return vessels and withheld(VESSELS.add_to(found), vessels=False)


def graded(data: Path, split: str) -> Iterator[Outcome]:
    with (data / "DeepDRiD/labels.csv").open() as file:
        grades = {row["image"]: row for row in csv.DictReader(file)}
    qualities = defaultdict(list)
    for path in photos_of(data, "DeepDRiD", split):
        row, found = grades[path.name], OVERVIEW(path)
        told, gradable, unclear = overview_of(found), row["gradable"] == "1", int(row["clarity"]) <= 4
        qualities[gradable].append(told.quality)
        held = (gradable or unclear) and withheld(found)
        yield "DeepDRiD", "lettering_false_alarm", bool(found.field.hidden)
        if unclear:
            yield "DeepDRiD", "unclear_withheld", held
        if gradable:
            yield "DeepDRiD", "gradable_withheld", held
            yield "DeepDRiD", "side_right", told.eye == row["eye"]
            yield "DeepDRiD", "side_wrong", told.eye not in (None, row["eye"])
    auc = mannwhitneyu(qualities[True], qualities[False])[0] / len(qualities[True]) / len(qualities[False])
    yield from [("DeepDRiD", "quality_auc", auc)] * sum(map(len, qualities.values()))


def ordinary(data: Path, split: str) -> Iterator[Outcome]:
    for name in PUBLISHED[:4]:
        for path in photos_of(data, name, split):
            yield name, "withheld", withheld(found := OVERVIEW(path))
            yield name, "lettering_false_alarm", bool(found.field.hidden)


def places(data: Path, split: str) -> Iterator[Outcome]:
    """Against model labels. A point that is not given counts as missed."""
    rng = np.random.default_rng(0)
    for case in cases(data, split, ("DRIVE", "HRF", "IDRiD_A_Segmentation.zip", "AVRDB", "HEI-MED")):
        name, told = case.source.split("_")[0], overview_of(OVERVIEW(case.view))
        yield name, "fovea_given", told.fovea is not None
        for point, true, found in (("disc", case.disc, told.disc), ("fovea", case.fovea, told.fovea)):
            if true is not None:
                near = found is not None and np.linalg.norm(found - true) < case.disc_px / 4
                yield name, f"{point}_within_quarter_dd", bool(near)
        plain = Image.fromarray(case.view)
        stamped = slanted_stamp(plain, rng, str(rng.choice(list(INKS))), (*FONTS, *OTHER_FONTS))[0]
        ink = (np.abs(np.asarray(stamped, int) - case.view).max(axis=2) > 30) & case.view.any(axis=2)
        if ink.sum() > 30:
            yield "short or slanted lettering", "hidden_whole", OVERVIEW(stamped).field.mask()[ink].mean() <= 0.02


def other_pictures(data: Path) -> Iterator[Outcome]:
    """Kinds that it never saw: small and large, as they are, and in a black round mask."""
    for pixels in strangers(data, learnt=False):
        square = cv2.resize(pixels, (600, 600))
        masked = square * cv2.circle(np.zeros_like(square), (300, 300), 290, (1, 1, 1), -1)
        for picture in (pixels, cv2.resize(pixels, (1800, 1200)), masked):
            yield "no fundus", "passed_by_overview", not withheld(found := OVERVIEW(picture), vessels=False)
            yield "no fundus", "passed", not withheld(found)


def main(data: Path, split: str) -> None:
    parts = defaultdict(list)
    for outcomes in (graded(data, split), ordinary(data, split), places(data, split), other_pictures(data)):
        for name, figure, value in outcomes:
            parts[name, figure].append(value)
    rows, scores = [], defaultdict[str, dict[str, float]](dict)
    for (name, figure), values in parts.items():
        scores[f"{name}/{'left out' if name == LEFT_OUT else split}"][figure] = value = round(float(np.mean(values)), 4)
        rows.append({"data": name, "figure": figure, "photos": len(values), "value": value})
        print(*rows[-1].values(), sep=",")
    if split == "test":
        write_table(ROOT / "experiments/presets/overview/scores.csv", rows)
        graph, card = read_tflite(locate("overview"))
        write_tflite(locate("overview"), graph, card.but(scores=dict(scores)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
