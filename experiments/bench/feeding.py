"""How fast the host feeds each paper's recipe, on generated photos: python -m experiments.bench.feeding (Linux only)"""

import argparse
import os
import statistics
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from retseg._support.extras import start_tensorflow
from retseg.datasets import Dataset, Scheme, read_dataset
from retseg.datasets.generated import generate_fundus

RECIPES = sorted(Path(__file__).parents[1].glob("papers/*/paper.toml"))
# Each recipe's own set, by the size of its photos and by its classes.
_SETS: dict[str, tuple[tuple[int, int], int, dict[str, Any]]] = {
    "DRIVE": ((565, 584), 1, {"fundus": True}),
    "OCT_LAYERS": ((387, 480), 11, {"fundus": False}),
    "IDRiD_A_Segmentation.zip": ((720, 720), 4, {"fundus": True, "task": "overlapping"}),
}
_PIXELS, _ROUNDS = 60e6, 9  # in one timing


def stand_in(name: str, folder: Path) -> Dataset:
    """Its classes take turns in narrow bands, so that nearly every patch has them all."""
    size, classes, scheme = _SETS[name]
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True)
    for seed in range(4):
        photo, mask, _ = generate_fundus(seed, 256)
        label = np.asarray(Image.fromarray(mask).resize(size)) * (1 + np.arange(size[0]) // 16 % classes)
        Image.fromarray(photo).resize(size).save(folder / "images" / f"{seed}.bmp")
        Image.fromarray(label.astype(np.uint8)).save(folder / "masks" / f"{seed}.bmp")
    return read_dataset(folder, Scheme(classes={f"class_{n}": n for n in range(1, classes + 1)}, **scheme))


def confine(cores: list[int]) -> None:
    for thread in Path("/proc/self/task").iterdir():
        with suppress(ProcessLookupError):  # It has just ended.
            os.sched_setaffinity(int(thread.name), cores)


def timed(cutter: Any, batches: int) -> tuple[float, float]:
    """Seconds per batch, of CPU time and on the clock. Nothing is cut before the clock starts, or after it stops."""
    from retseg.training.pipeline import cut_batches

    stream = cut_batches(cutter, 0, batches)
    cpu, clock = time.process_time(), time.perf_counter()
    for _ in stream:
        pass
    return (time.process_time() - cpu) / batches, (time.perf_counter() - clock) / batches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=_ROUNDS)
    rounds = parser.parse_args().rounds
    start_tensorflow("the benchmark")
    from retseg.training.cards import card_for
    from retseg.training.cutting import PatchCutter
    from retseg.training.experiment import read_experiment

    cores = sorted(os.sched_getaffinity(0))[:2]
    for recipe in RECIPES:
        experiment = read_experiment(str(recipe))
        with tempfile.TemporaryDirectory() as scratch:
            data = stand_in(Path(experiment.data[0].path).name, Path(scratch))
            card = card_for(data, scaling=experiment.scaling.but(fundus=data.scheme.fundus))
            cutter = PatchCutter(data, experiment, card)
        batch, (height, width) = experiment.patches.batch, experiment.patches.size
        batches, times = 2 * cutter.round * round(_PIXELS / (2 * cutter.round * batch * height * width)), []
        timed(cutter, 2)
        for count in [1, 2][: len(cores)] * rounds:
            confine(cores[:count])
            times.append(timed(cutter, batches))
        one, two = times[:: len(cores)], times[1::2] if len(cores) > 1 else []
        milliseconds = 1000 * statistics.median(cpu for cpu, _ in one) / batch
        line = f"{recipe.parent.name}: {milliseconds:.3g} ms of CPU time per patch"
        if two:
            gain = statistics.median(alone / together for (_, alone), (_, together) in zip(one, two, strict=True))
            line += f"; two cores give {gain:.2f} times the patches of one"
        print(line, flush=True)


if __name__ == "__main__":
    main()
