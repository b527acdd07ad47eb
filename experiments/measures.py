"""How far the measures can be trusted: python -m experiments.measures DATA [SPLIT]

DATA holds the four vessel sets, RITE and HRF_AV_GT. The results go to experiments/scores.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from experiments.tables import SCORES
from retseg._support.csv_files import write_table
from retseg.analysis.eye import analyse
from retseg.analysis.models import Models
from retseg.analysis.pixel_size import PixelSize
from retseg.anatomy import ARTERIES, VEINS
from retseg.datasets.reading import list_dataset
from retseg.images.reading import PhotoSource, read_photo

_LABELS = {"DRIVE": ["RITE"], "STARE": [], "CHASE_DB1": [], "HRF": ["HRF_AV_GT"]}
_TURNED = 3  # every third photo
_STEADY = ("vessel_density", "fractal_dimension", "tortuosity", "calibre_um", "crae_um", "crve_um", "avr")

_MODELS = Models(["vessels", "artery-vein", "disc"])

Values = dict[str, float]


def measure(photo: PhotoSource, masks: dict[str, np.ndarray] | None = None, pixel_um: float = 1) -> Values:
    """No values for a photo that is not ok."""
    eye = analyse(photo, _MODELS, pixel_size=PixelSize((10 * pixel_um,) * 2, "option"), own=masks)
    return eye.sheet.values if eye.sheet and (masks or eye.status == "ok") else {}


def changed(photo: Image.Image, *, halve: bool) -> Iterator[tuple[str, Image.Image, float]]:
    yield "turned_90", photo.transpose(Image.Transpose.ROTATE_90), 1
    yield "turned_30", photo.rotate(30, Image.Resampling.BICUBIC, expand=True), 1
    yield "mirrored", photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT), 1
    if halve:
        yield "halved", photo.reduce(2), 2


def icc(pairs: np.ndarray, *, absolute: bool) -> float:
    """Of (N, 2) ratings: ICC(A,1), which a bias lowers, or else ICC(C,1), which it does not."""
    between, error = 2 * pairs.mean(axis=1).var(ddof=1), np.diff(pairs).var(ddof=1) / 2
    raters = len(pairs) * pairs.mean(axis=0).var(ddof=1)
    return float((between - error) / (between + error + absolute * 2 * (raters - error) / len(pairs)))


def agreement(name: str, by_set: dict[str, list[tuple[Values, Values]]]) -> dict[str, object]:
    """Within sets, so that differences between cameras do not count as agreement."""
    sets = [
        np.array([(ours[name], theirs[name]) for ours, theirs in some if name in theirs]) for some in by_set.values()
    ]
    sets = [known for pairs in sets if len(pairs) and len(known := pairs[np.isfinite(pairs).all(axis=1)]) > 2]
    biases = [f"{pairs[:, 0].mean() / pairs[:, 1].mean() - 1:z.0%}" for pairs in sets]
    return {
        "photos": sum(map(len, sets)),
        "icc": icc(np.vstack([pairs - pairs.mean() for pairs in sets]), absolute=True),
        "icc_without_bias": icc(np.vstack([pairs - pairs.mean(axis=0) for pairs in sets]), absolute=False),
        "bias": " / ".join(biases).replace("-", "−"),
    }


def main(root: str, split: str = "test") -> None:
    by_set: dict[str, list[tuple[Values, Values]]] = defaultdict(list)
    changes: dict[str, list[np.ndarray]] = defaultdict(list)
    for name, more in _LABELS.items():
        datasets = [list_dataset(Path(root) / folder) for folder in (name, *more)]
        for number, samples in enumerate(zip(*(data.split(split) for data in datasets), strict=True)):
            photo = read_photo(samples[0].photo)
            if not (ours := measure(samples[0].photo)):
                print(f"{name} {samples[0].name} is flagged")
                continue
            labels: dict[str, np.ndarray] = {}
            for data, sample in zip(datasets, samples, strict=True):
                assert sample.labels
                labels |= zip(data.scheme.names, data.scheme.read(sample.labels, photo.size)[0], strict=True)
            unlabelled = {kind: np.zeros(photo.size[::-1], bool) for kind in (ARTERIES, VEINS)}
            by_set[name].append((ours, measure(samples[0].photo, unlabelled | labels)))
            if number % _TURNED == 0:
                for change, other, pixel_um in changed(photo, halve=name == "HRF"):
                    after = measure(other, pixel_um=pixel_um)
                    changes[change].append(np.array([abs(after.get(key, np.nan) / ours[key] - 1) for key in _STEADY]))

    names = [
        name
        for name in ours
        if not name.startswith(("disc", "cup", "zone")) and not name.endswith(("_um", "_px", "_vessels"))
    ]
    write_table(SCORES / "measures-agreement.csv", ({"measure": name} | agreement(name, by_set) for name in names))
    rows = (
        {"measure": name} | {change: f"{np.nanmedian(np.array(some)[:, n]):.1%}" for change, some in changes.items()}
        for n, name in enumerate(_STEADY)
    )
    write_table(SCORES / "measures-steadiness.csv", rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
