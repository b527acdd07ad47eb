"""Score a model where `retseg evaluate` cannot: python -m experiments.presets.trials PRESET [--model M]"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

from experiments.presets.disc import trials as disc
from experiments.presets.figures import Figure, Model
from experiments.presets.overview import trials as overview
from experiments.presets.retina import trials as retina
from experiments.presets.vessels import trials as vessels
from retseg.inference.loading import load
from retseg.inference.segmenter import find

TRIALS: dict[str, Callable[[Model, Path, str], Iterator[Figure]]] = {
    "retina": retina.trials,
    "vessels": vessels.trials,
    "disc": disc.trials,
    "overview": overview.trials,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset", choices=TRIALS)
    parser.add_argument("--model", action="append", help="to score in its place; may be repeated")
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--split", choices=("val", "test"), default="val")
    given = parser.parse_args()
    models = [load(name) for name in given.model or [given.preset]]
    for figure in TRIALS[given.preset](lambda photo: find(photo, models), given.data, given.split):
        print(*figure.row().values(), sep="; ", flush=True)


if __name__ == "__main__":
    main()
