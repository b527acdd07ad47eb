"""Make a preset of a finished and scored run: python -m experiments.ship runs/vessels vessels"""

import math
import sys
from pathlib import Path

from retseg.extras import start_tensorflow
from retseg.inference.loading import TFLITE_FILE
from retseg.inference.tflite import read_tflite, write_tflite
from retseg.presets import WEIGHTS_FILE, preset_folder
from retseg.study.scores import read_scores

_TERMS = "For research only, as some of the training data is. Not a medical device."


def ship(run: Path, preset: str) -> None:
    start_tensorflow("shipping a preset")
    from retseg.training.saved import open_keras

    graph, card = read_tflite(run / TFLITE_FILE)
    figures = {}  # The run's validation score is left out: those photos chose the weights.
    for scores in map(read_scores, sorted(run.glob("scores/*-test"))):
        pooled = {name: estimate.value for name, estimate in scores.pooled(scores.region).items()}
        figures[f"{scores.protocol.data}/test"] = {name: round(v, 4) for name, v in pooled.items() if math.isfinite(v)}
    write_tflite(preset_folder(preset) / TFLITE_FILE, graph, card.but(scores=figures, terms=_TERMS))
    open_keras(run)[0].save_weights(preset_folder(preset) / WEIGHTS_FILE)


if __name__ == "__main__":
    ship(Path(sys.argv[1]), sys.argv[2])
