"""Hold a fine-tuned model against the one that it started from, on the same photos."""

import math
from pathlib import Path

from retseg._support.errors import RetsegError
from retseg._support.files import printable
from retseg._support.progress import say, show
from retseg.datasets import Dataset, Sample
from retseg.datasets.dataset import among
from retseg.evaluation.evaluate import evaluate, model_predictor
from retseg.evaluation.scores import SCORES_FILE, Scores, read_scores
from retseg.evaluation.selection import seen_note
from retseg.inference.segmenter import Segmenter
from retseg.presets import PRESETS
from retseg.training.run import segmenter_of_run

_FOLDER = "parent"  # in the run's. It is laid out as a run's scores are, for `retseg compare`.
_METRICS = {"dice": ("Dice", 1), "count_error": ("count error", -1)}  # each with the sign of an improvement


class Parent:
    def __init__(self, name: str, run: Path) -> None:
        self._name = name
        self._run = run
        self.segmenter: Segmenter = segmenter_of_run(name)

    def compare(self, ours: Scores, data: Dataset, samples: list[Sample], scored_on: str) -> None:
        """`ours` are the run's scores on the `samples`. `scored_on` names their folder."""
        about = ours.protocol
        photos = f"{len(samples)} {about.split} photos of {about.data}"
        try:
            theirs = self._scores(data, samples, about.split, self._run / _FOLDER / "scores" / scored_on)
        except RetsegError as error:  # It may have learnt other classes, or another kind of image.
            say(f"The parent, {self._name}, cannot be scored on the {photos}: {error}")
            return
        figures = []
        ahead_in = []
        tuned = ours.pooled(ours.region)
        for metric, (words, sign) in _METRICS.items():
            before = round(theirs.pooled(ours.region)[metric].value, 4)
            after = round(tuned[metric].value, 4)
            if math.isfinite(before) and math.isfinite(after):
                figures.append(f"{words} {after:.4f} against {before:.4f}")
            if sign * before > sign * after:
                ahead_in.append(words)
        show(f"This run against its parent, {self._name}, on {photos}: {'; '.join(figures) or 'nothing to score'}.")
        if seen := among(samples, self.segmenter.card.trained_on):
            show(f"The parent was trained on {len(seen)} of these photos, so neither score says which is better.")
        elif ahead_in:
            show(f"The parent is better on these photos, in {' and '.join(ahead_in)}.")

    def _scores(self, data: Dataset, samples: list[Sample], split: str, folder: Path) -> Scores:
        if (folder / SCORES_FILE).exists():
            return read_scores(folder)
        card = self.segmenter.card
        return evaluate(
            model_predictor(self.segmenter, data),
            data,
            samples,
            folder,
            model=self._name if self._name in PRESETS else printable(Path(self._name).resolve().name),
            split=split,
            training=card.training,
            note=seen_note(samples, card, allow=True),
        )
