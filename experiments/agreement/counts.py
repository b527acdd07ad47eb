"""The lesions that are counted in IDRiD's test photos, beside the connected parts of the graders' masks."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from experiments.agreement.icc import icc
from experiments.agreement.store import Store, Values, numbers_in, pairs_of
from experiments.tables import write_scores
from retseg.analysis.eye import analyse
from retseg.anatomy import LESIONS
from retseg.datasets import Sample, Scheme
from retseg.datasets.reading import list_dataset
from retseg.images.reading import read_photo


def run(data: Path, store: Store) -> None:
    dataset = list_dataset(data / "IDRiD_A_Segmentation.zip")
    photos = [
        store.values(f"IDRiD/{sample.name}", partial(_counted, sample, dataset.scheme, store))
        for sample in dataset.split("test")
    ]
    rows = []
    for name in LESIONS:
        pairs = pairs_of(name, [({name: one[f"{name}_count"]}, one) for one in photos if f"{name}_count" in one])
        ours, theirs = pairs.sum(axis=0)
        rows.append(
            {"class": name, "photos": len(pairs), "result": f"{ours:,} against {theirs:,}", "icc": icc(pairs)}
            | {"error": np.abs(np.diff(pairs)).mean()}
        )
    write_scores("agreement/counts", rows)


def _counted(sample: Sample, scheme: Scheme, store: Store) -> Values:
    """With the graders' counts under the classes' names."""
    photo = read_photo(sample.photo)
    assert sample.labels
    masks = zip(scheme.names, scheme.read(sample.labels, photo.size)[0], strict=True)
    theirs = {name: cv2.connectedComponents(mask.astype(np.uint8))[0] - 1 for name, mask in masks}
    return numbers_in(analyse(photo, store.models).values) | theirs
