"""Time the geometry alone beside PVBM's, on the observers' masks.

python -m experiments.bench.geometry HRF_AV_GT [PHOTOS]

PVBM is no dependency of retseg: `pip install --no-deps PVBM` brings all that this needs.
"""

import statistics
import sys
import time
import warnings

import numpy as np
from skimage.morphology import skeletonize

from retseg.datasets.reading import list_dataset
from retseg.inference.loading import load
from retseg.measures import disc_shape, measure_fundus


def pvbm(masks: dict[str, np.ndarray]) -> None:
    """Its geometry, fractal dimensions and central equivalent, for the arteries and for the veins."""
    from PVBM.CentralRetinalAnalysis import CREVBMs
    from PVBM.FractalAnalysis import MultifractalVBMs
    from PVBM.GeometryAnalysis import GeometricalVBMs

    disc = disc_shape(masks["disc"])
    place = (*map(int, disc.centre), int(disc.radius))
    for kind in ("arteries", "veins"):
        mask, skeleton = masks[kind].astype(float), skeletonize(masks[kind]).astype(float)
        GeometricalVBMs().compute_geomVBMs(mask, skeleton, *place)
        MultifractalVBMs().compute_multifractals(mask)
        CREVBMs().compute_central_retinal_equivalents(mask, skeleton, *place, artery=kind == "arteries")


def main(folder: str, count: str = "3") -> None:
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(100_000)  # PVBM follows a vessel by recursion.
    data, find_disc, times = list_dataset(folder), load("disc"), []
    for sample in data.test[: int(count)]:
        assert sample.labels
        found = find_disc(sample.photo)
        planes, _ = data.scheme.read(sample.labels, found.field.size)
        masks = dict(zip(data.scheme.names, planes, strict=True)) | {"disc": found.masks["disc"]}
        clock = [time.process_time()]
        for measure in (measure_fundus, pvbm):
            measure(masks)
            clock.append(time.process_time())
        times.append(np.diff(clock))
    ours, theirs = map(statistics.median, zip(*times, strict=True))
    print(f"CPU time per photo: retseg {ours:.2f} s, PVBM {theirs:.1f} s, which is {theirs / ours:.0f} times as long")


if __name__ == "__main__":
    main(*sys.argv[1:])
