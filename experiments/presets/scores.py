"""Score a preset on test photos: python -m experiments.presets.scores NAME [DATA [RUNS]]

The figures go onto its card, and into scores.csv and cameras.csv beside its recipe.
"""

import math
import sys
from collections import defaultdict
from pathlib import Path

from experiments import tables
from experiments.presets.trials import TRIALS
from retseg.datasets import Scheme
from retseg.evaluation.evaluate import evaluate, model_predictor
from retseg.evaluation.selection import seen_note, select
from retseg.inference.loading import load, locate
from retseg.inference.tflite import read_tflite, write_tflite

_IDRID = "IDRiD_A_Segmentation.zip"
_VESSEL_SETS = ("DRIVE", "STARE", "CHASE_DB1", "HRF")
_SETS = {
    "vessels": _VESSEL_SETS,
    "retina": (*_VESSEL_SETS, "RITE", "HRF_AV_GT", _IDRID),
    "disc": (_IDRID, "ORDS-small", "Drishti-GS1-crops"),
    "overview": (),
}
_CLASSES = {"Drishti-GS1-crops": tables.ROOT / "experiments/data/classes/drishti.toml"}


def score(preset: str, data: Path, runs: Path) -> None:
    on_card: dict[str, dict[str, float]] = defaultdict(dict)
    on_card |= (_evaluated(preset, data / name, runs) for name in _SETS[preset])
    tables.collect(runs, f"presets/{preset}/")
    figures = list(TRIALS[preset](load(preset), data, "test"))
    tables.write_scores(f"presets/{preset}/cameras", [figure.row() for figure in figures])
    for figure in figures:
        on_card[f"{figure.data}/test"][figure.measure] = round(figure.mean, 4)
    graph, card = read_tflite(locate(preset))
    write_tflite(locate(preset), graph, card.but(scores=on_card))


def _evaluated(preset: str, path: Path, runs: Path) -> tuple[str, dict[str, float]]:
    model = load(preset)
    scheme = Scheme.from_toml(_CLASSES[path.name]) if path.name in _CLASSES else None
    dataset, samples = select(path, scheme, "test", model.card)
    about = {"model": preset, "split": "test", "training": model.card.training}
    out, note = runs / f"{preset}-preset" / f"{dataset.name}-test", seen_note(samples, model.card, allow=False)
    scores = evaluate(model_predictor(model, dataset), dataset, samples, out, timed=True, note=note, **about)
    pooled = {name: estimate.value for name, estimate in scores.pooled(scores.region).items()}
    return f"{dataset.name}/test", {name: round(value, 4) for name, value in pooled.items() if math.isfinite(value)}


def main(preset: str, data: str = "data", runs: str = "runs") -> None:
    score(preset, Path(data), Path(runs))


if __name__ == "__main__":
    main(*sys.argv[1:])
