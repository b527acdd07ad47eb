"""Fit or score the finder of lettering: python -m experiments.presets.overview.lettering fit|val|test DATA

`fit` prints the weights for retseg/images/lettering.py, from training photos. The others count, in that split, the
photos that raise a false alarm and the names that are hidden, in fonts that the fit never saw as well.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.optimize import minimize

from experiments.presets.overview.sets import FUNDUS, SECTIONS, photos_of
from experiments.presets.overview.stamps import OTHER_FONTS, stamp
from retseg.images import lettering
from retseg.images.reading import read_reduced
from retseg.training.augment.lettering import FONTS, INKS

_PER_SET = 40
_LEAST_INK_PX = 30


def pairs(data: Path, split: str, fonts: tuple[str, ...]) -> Iterator[tuple[str, Image.Image, Image.Image, np.ndarray]]:
    """Each photo's set, the photo plain and stamped, and its ink. Letters are 1/100 to 1/14 of the longer side."""
    rng = np.random.default_rng(0)
    for name in (*FUNDUS, *SECTIONS):
        photos = photos_of(data, name, split)
        for photo in photos[:: max(1, len(photos) // _PER_SET)]:
            plain = read_reduced(photo, 1600)[0]
            px = max(10, int(max(plain.size) / np.exp(rng.uniform(np.log(14), np.log(100)))))
            yield name, plain, *stamp(plain, rng, str(rng.choice(list(INKS))), px, fonts)


def fit(data: Path) -> None:
    """Logistic regression, in which only the likeliest candidate on a name has to pass."""
    lettering._LIKELY = np.inf  # The candidates must not depend on the weights that are being replaced.
    wrong, right = [], []
    for _, plain, stamped, ink in pairs(data, "train", FONTS):
        wrong += [line.signs for line in lettering.candidates(plain)]
        lines = lettering.candidates(stamped)
        on_it = [signs for (x, y, end, foot), signs, _ in lines if ink[y:foot, x:end].sum() > 0.15 * ink.sum()]
        right += [np.array(on_it)] if on_it and ink.sum() >= _LEAST_INK_PX else []
    others, names, starts = np.array(wrong), np.vstack(right), np.cumsum([0, *map(len, right[:-1])])

    def loss(weights: np.ndarray) -> float:
        odds = np.r_[others @ weights, -np.maximum.reduceat(names @ weights, starts)]
        return np.logaddexp(0, odds).sum() + 0.02 * (weights[1:] ** 2).sum()

    print(minimize(loss, np.zeros(others.shape[1])).x.round(2).tolist())


def score(data: Path, split: str) -> None:
    counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(6))
    for name, plain, stamped, ink in pairs(data, split, FONTS + OTHER_FONTS):
        began = time.process_time()
        alarm = bool(lettering.find_lettering(plain, fundus=name in FUNDUS))
        milliseconds, inked = 1000 * (time.process_time() - began), ink.sum()
        for left, top, right, bottom in lettering.find_lettering(stamped, fundus=name in FUNDUS):
            ink[top:bottom, left:right] = False
        named, left_over = inked >= _LEAST_INK_PX, ink.sum() / max(1, inked)
        counts[name] += 1, alarm, named, named and left_over <= 0.02, named and left_over == 1, milliseconds
    print("set,photos,false_alarms,names,hidden_whole,missed_whole,milliseconds_per_photo")
    for name, row in counts.items():
        print(name, *row[:5].astype(int), round(row[5] / row[0]), sep=",")


if __name__ == "__main__":
    fit(Path(sys.argv[2])) if sys.argv[1] == "fit" else score(Path(sys.argv[2]), sys.argv[1])
