"""A run's folder: what it holds, and whether a command may write to it."""

from pathlib import Path

import tomli_w

from retseg._support.errors import RetsegError
from retseg._support.files import read_text, table_text, write_text
from retseg.datasets import Dataset, Scheme
from retseg.images.search import children
from retseg.inference.loading import TFLITE_FILE
from retseg.training.experiment import Experiment


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.experiment, self.split, self.card = path / "experiment.toml", path / "split.csv", path / "card.json"
        self.model, self.tflite, self.checkpoint = path / "model.keras", path / TFLITE_FILE, path / "checkpoint.npz"
        self.log, self.curves, self.classes = path / "log.csv", path / "curves.png", path / "classes.toml"

    @property
    def finished(self) -> bool:
        return self.tflite.exists()

    def check(self, experiment: Experiment, data: Dataset) -> None:
        """Refuse a folder that holds anything but this very run."""
        advice = "choose another folder (--out, or OUT with make)"
        if not self.experiment.exists():
            if self.path.is_file() or children(self.path):
                raise RetsegError(f"{self.path} is not empty and holds no run; {advice}")
            return
        saved = Experiment.from_toml(self.experiment)
        ours, theirs = experiment.model_dump(mode="json"), saved.model_dump(mode="json")
        if differing := [name for name in ours if ours[name] != theirs[name]]:
            raise RetsegError(f"{self.path} holds a run with other settings ({', '.join(differing)}); {advice}")
        if self.split.exists() and read_text(self.split).splitlines() != _split_table(data).splitlines():
            raise RetsegError(f"{self.path} holds a run on other photos, other labels or another split; {advice}")
        if self.classes.exists() and Scheme.from_toml(self.classes) != data.scheme:
            raise RetsegError(f"{self.path} holds a run with other classes; {advice}")

    def begin(self, experiment: Experiment, data: Dataset) -> None:
        write_text(self.experiment, tomli_w.dumps(experiment.model_dump(mode="json", exclude_none=True)))
        write_text(self.classes, tomli_w.dumps(data.scheme.model_dump(exclude_none=True)))
        write_text(self.split, _split_table(data))


def _split_table(data: Dataset) -> str:
    return table_text(
        {
            "data": one.source,
            "image": one.name,
            "split": one.split,
            "group": one.group,
            "fingerprint": one.fingerprint,
            "label_checksum": one.label_checksum,
        }
        for one in data.samples
    )
