"""Score a model or a folder of masks against labels, at each photo's own size."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from retseg._support.errors import RetsegError
from retseg._support.files import printable, write_text
from retseg._support.progress import Bar, say
from retseg.anatomy import TREES, foreground
from retseg.datasets import Dataset, Sample
from retseg.evaluation.masks import Prediction, mismatch
from retseg.evaluation.scores import REGIONS, Photo, Protocol, Scores
from retseg.images.photo import Photo as Decoded
from retseg.images.search import children
from retseg.images.write import write_picture
from retseg.inference.card import Card
from retseg.inference.segmenter import Segmenter, mask_names
from retseg.scoring.counts import stack
from retseg.scoring.photo import read_truth

Predictor = Callable[[Sample], Prediction]

_MARKER = ".retseg-scores"


def match_classes(card: Card, data: Dataset) -> dict[str, str]:
    """The model's name for each of the data's classes."""
    wanted, offered = foreground(data.scheme.names, data.scheme.task), mask_names(card)
    if len(wanted) == len(offered) == 1:
        if wanted != offered:
            say(f"Scoring the model's {offered[0]} against the labels' {wanted[0]}.")
        return {wanted[0]: offered[0]}
    if set(wanted) <= set(offered):
        return dict(zip(wanted, wanted, strict=True))
    raise mismatch(data, offered)


def model_predictor(segmenter: Segmenter, data: Dataset) -> Predictor:
    names = match_classes(segmenter.card, data)

    def predict(sample: Sample) -> Prediction:
        found = segmenter(sample.photo)
        masks = {ours: found.marks[theirs].enlarged() for ours, theirs in names.items()}
        probabilities = {ours: found.marks[theirs].probabilities() for ours, theirs in names.items()}
        # A model that looked for no field of view has not found what a picture must hide outside it.
        return Prediction(
            masks, probabilities, found.photo if segmenter.card.scaling.fundus == data.scheme.fundus else None
        )

    return predict


def claim_folder(out: Path) -> None:
    if out.is_file() or (children(out) and not (out / _MARKER).exists()):
        raise RetsegError(f"{out} holds something other than scores; choose another --out")
    write_text(out / _MARKER, "retseg evaluate replaces the files in this folder.\n")


def evaluate(
    predict: Predictor, data: Dataset, samples: list[Sample], out: Path, *, timed: bool = True, **about: Any
) -> Scores:
    """Score `samples`, and write the tables and a picture of each photo's errors. `about` goes into the `Protocol`."""
    claim_folder(out)
    regions = _regions(data, samples)
    centrelines = data.scheme.names == ("foreground",) or bool(set(TREES) & set(data.scheme.names))
    counts: dict[str, list[np.ndarray]] = {region: [] for region in regions}
    seconds, names = [], _distinct_names(samples)
    with Bar("scoring", len(samples)) as bar:
        for sample, name in zip(samples, names, strict=True):
            truth = read_truth(sample, data.part_of(sample).scheme)
            began = time.perf_counter()
            masks, probabilities, photo = predict(sample)
            seconds.append(time.perf_counter() - began)
            for region in regions:
                counts[region].append(truth.count(masks, probabilities, region, centrelines=centrelines))
            photo = photo or Decoded.read(sample.photo, fundus=truth.field is not None)
            write_picture(out / "errors" / f"{name}.jpg", truth.error_picture(photo, masks))
            bar.advance()
    protocol = Protocol(
        data=printable(data.name),
        classes=data.scheme.names,
        task=data.scheme.task,
        regions=regions,
        seconds_per_photo=float(np.median(seconds)) if timed else None,
        photos=tuple(
            Photo(name=printable(name), group=printable(sample.group), fingerprint=sample.fingerprint)
            for sample, name in zip(samples, names, strict=True)
        ),
        **about,
    )
    scores = Scores(protocol, {region: stack(some) for region, some in counts.items()})
    scores.save(out)
    return scores


def _regions(data: Dataset, samples: list[Sample]) -> dict[str, str]:
    given = sum(sample.field is not None for sample in samples)
    if not given and not data.scheme.fundus:
        return {"image": REGIONS["image"]}
    origin = "given with the data" if given == len(samples) else "partly given" if given else "found in the photos"
    return REGIONS | {"field": f"{REGIONS['field']} ({origin})"}


def _distinct_names(samples: list[Sample]) -> list[str]:
    names = [sample.name for sample in samples]
    # Splits may number their photos afresh.
    return names if len(set(names)) == len(names) else [f"{n + 1}/{name}" for n, name in enumerate(names)]
