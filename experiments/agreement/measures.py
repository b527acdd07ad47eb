"""How far the measures can be trusted: python -m experiments.agreement.measures DATA [SPLIT [PHOTOS_PER_SET]]

DATA holds the four vessel sets, RITE and HRF_AV_GT. The results go to this folder.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from experiments.agreement.icc import icc
from experiments.tables import write_scores
from retseg.analysis.eye import Eye, analyse
from retseg.analysis.models import Models
from retseg.analysis.row import sheet_of
from retseg.anatomy import ARTERIES, CUP, VEINS
from retseg.datasets.reading import list_dataset
from retseg.images.reading import read_photo
from retseg.inference.findings import Findings

_LABELS = {"DRIVE": ["RITE"], "STARE": [], "CHASE_DB1": [], "HRF": ["HRF_AV_GT"]}
_TURNED = 4  # every fourth photo
_STEADY = ("vessel_density", "fractal_dimension", "tortuosity", "calibre_px", "crae_px", "crve_px", "avr")

Values = dict[str, float]


def values_of(eye: Eye) -> Values:
    """No values for a photo that is not ok."""
    return eye.sheet.values if eye.sheet and eye.status == "ok" else {}


def observers(found: Findings, models: Models, labels: dict[str, np.ndarray]) -> Values:
    """With the model's disc, and without running a network again."""
    lacking = dict.fromkeys({CUP, ARTERIES, VEINS} - set(labels), "it is not labelled")
    return sheet_of(found.with_own(labels), models, None, lacking).values


def changed(photo: Image.Image) -> Iterator[tuple[str, Image.Image]]:
    yield "turned_30", photo.rotate(30, Image.Resampling.BICUBIC, expand=True)
    yield "mirrored", photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT)


def agreement(name: str, by_set: dict[str, list[tuple[Values, Values]]]) -> dict[str, object]:
    """Within sets, so that differences between cameras do not count as agreement."""
    sets = [
        np.array([(ours[name], theirs[name]) for ours, theirs in some if name in theirs]) for some in by_set.values()
    ]
    sets = [known for pairs in sets if len(pairs) and len(known := pairs[np.isfinite(pairs).all(axis=1)]) > 2]
    if not sets:
        return {}
    biases = [f"{pairs[:, 0].mean() / pairs[:, 1].mean() - 1:z.0%}" for pairs in sets]
    return {
        "photos": sum(map(len, sets)),
        "icc": icc(np.vstack([pairs - pairs.mean() for pairs in sets]), absolute=True),
        "icc_without_bias": icc(np.vstack([pairs - pairs.mean(axis=0) for pairs in sets]), absolute=False),
        "bias": " / ".join(biases).replace("-", "−"),
    }


def main(root: str, split: str = "test", most: str = "100") -> None:
    by_set: dict[str, list[tuple[Values, Values]]] = defaultdict(list)
    changes: dict[str, list[np.ndarray]] = defaultdict(list)
    models = Models(["vessels", "artery-vein", "disc"])
    for name, more in _LABELS.items():
        datasets = [list_dataset(Path(root) / folder) for folder in (name, *more)]
        for number, samples in enumerate(zip(*(data.split(split)[: int(most)] for data in datasets), strict=True)):
            eye = analyse(photo := read_photo(samples[0].photo), models)
            if not (ours := values_of(eye)):
                print(f"{name} {samples[0].name} is flagged")
                continue
            labels: dict[str, np.ndarray] = {}
            for data, sample in zip(datasets, samples, strict=True):
                assert sample.labels
                labels |= zip(data.scheme.names, data.scheme.read(sample.labels, photo.size)[0], strict=True)
            assert eye.findings
            by_set[name].append((ours, observers(eye.findings, models, labels)))
            for change, other in changed(photo) if number % _TURNED == 0 else ():
                after = values_of(analyse(other, models))
                changes[change].append(np.array([abs(after.get(key, np.nan) / ours[key] - 1) for key in _STEADY]))

    names = [
        name
        for name in next(iter(by_set.values()))[0][0]
        if not name.startswith(("disc", "cup", "zone")) and not name.endswith(("_um", "_px", "_vessels"))
    ]
    write_scores("agreement/measures", ({"measure": name} | agreement(name, by_set) for name in names))
    rows = (
        {"measure": name} | {change: f"{np.nanmedian(np.array(some)[:, n]):.1%}" for change, some in changes.items()}
        for n, name in enumerate(_STEADY)
    )
    write_scores("agreement/steadiness", rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
