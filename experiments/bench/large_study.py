"""Make a study of many photos in minutes: each gets the masks and the row of the bundled one.

python experiments/bench/large_study.py FOLDER COUNT

It is run as a script, so that it also serves an earlier release on the `PYTHONPATH`.
"""

import os
import sys
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

import retseg
from retseg.cli import main

BUNDLED = Path(__file__).parents[2] / "assets" / "retina.jpg"


def make(folder: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    for number in range(count):
        (part := folder / "photos" / f"{number // 100}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(256, size=(16, 16, 3), dtype=np.uint8)).save(part / f"{number}.jpg")
    eye = retseg.measure(Image.open(BUNDLED).resize((400, 400)))
    sys.argv = ["retseg", "measure", str(folder / "photos"), "--out", str(folder / "study")]
    with (
        mock.patch("retseg.batch.job.analyse", lambda *_, **__: eye),
        mock.patch("retseg.batch.executors._FEW_PHOTOS", count),  # Other processes would not be patched.
        mock.patch.object(os, "fsync"),
    ):
        main()


if __name__ == "__main__":
    make(Path(sys.argv[1]), int(sys.argv[2]))
