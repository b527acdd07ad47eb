"""A run's folder: what it holds, and whether a command may write to it."""

import os
from pathlib import Path
from typing import Any

import tomli_w

from retseg._support.csv_files import table_lines
from retseg._support.errors import RetsegError
from retseg._support.files import read_text, write_text
from retseg._support.settings import read_toml
from retseg.datasets import Dataset, Scheme
from retseg.images.search import children
from retseg.inference.loading import CARD_FILE, CHECKPOINT_FILE, TFLITE_FILE, is_trained
from retseg.presets import WEIGHTS_FILE
from retseg.training.experiment import Experiment, read_experiment, with_paths
from retseg.training.migration import FORMAT_VERSION


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.experiment, self.split, self.card = path / "experiment.toml", path / "split.csv", path / CARD_FILE
        self.model, self.tflite, self.checkpoint = path / "model.keras", path / TFLITE_FILE, path / CHECKPOINT_FILE
        self.log, self.curves, self.classes = path / "log.csv", path / "curves.png", path / "classes.toml"
        self.weights, self.tensorboard = path / WEIGHTS_FILE, path / "tensorboard"

    @property
    def kept(self) -> Path:
        """The best epoch: its model, or the weights alone of one that Keras cannot describe."""
        return self.weights if self.weights.exists() and not self.model.exists() else self.model

    @property
    def is_trained(self) -> bool:
        return is_trained(self.path)

    def as_begun(self, data: Dataset) -> Dataset:
        """A run goes on with the layers and cells that it began with."""
        return data.as_begun(Scheme.from_toml(self.classes)) if self.classes.exists() else data

    def check(self, experiment: Experiment, data: Dataset) -> None:
        """Refuse a folder that holds anything but this very run."""
        advice = "choose another folder (--out, or OUT with make)"
        if not self.experiment.exists():
            if self.path.is_file() or children(self.path):
                raise RetsegError(f"{self.path} is not empty and holds no run; {advice}")
            return
        stored = read_experiment(str(self.experiment))
        if read_toml(self.experiment).get("format_version") != FORMAT_VERSION:
            # The defaults of these have changed, and they have no part in the steps.
            stored = stored.but(window=experiment.window, keep=experiment.keep)
            if not self.is_trained:
                stored = _with_todays_fingerprints(stored, experiment)
        ours, theirs = _essentials(experiment), _essentials(stored)
        if differing := [name for name in ours if name in theirs and ours[name] != theirs[name]]:
            raise RetsegError(f"{self.path} holds a run with other settings ({', '.join(differing)}); {advice}")
        if self.split.exists() and read_text(self.split).splitlines() != _split_table(data).splitlines():
            raise RetsegError(f"{self.path} holds a run on other photos, other labels or another split; {advice}")
        if self.classes.exists() and Scheme.from_toml(self.classes) != data.scheme:
            raise RetsegError(f"{self.path} holds a run with other classes; {advice}")

    def begin(self, experiment: Experiment, data: Dataset) -> None:
        def from_here(path: Path) -> object:
            return path if path.is_absolute() else os.path.relpath(path.resolve(), self.path.resolve())

        settings = experiment.model_dump(mode="json", exclude_none=True)
        settings["data"] = [one.model_dump(exclude_defaults=True) for one in experiment.data]
        write_text(self.experiment, tomli_w.dumps(with_paths(settings, from_here)))
        write_text(self.classes, tomli_w.dumps(data.scheme.model_dump(exclude_none=True)))
        write_text(self.split, _split_table(data))


def _with_todays_fingerprints(stored: Experiment, given: Experiment) -> Experiment:
    """A script's model and loss are known by their operators, and retseg's own layers and losses now have others."""
    traced = {part: one for part, one in (given.own or {}).items() if part in ("model", "loss")}
    own = stored.own and {part: traced.get(part, one) for part, one in stored.own.items()}
    return stored.but(own=own)


def _essentials(experiment: Experiment) -> dict[str, Any]:
    """Data may move, since its photos, labels and classes are compared instead."""
    settings = with_paths(experiment.model_dump(mode="json"), Path.resolve)
    settings["seeds"] = bool(experiment.seeds)  # More can be added.
    own = settings.pop("own") or {}
    settings |= {part: (settings[part], own.get(part)) for part in ("model", "loss", "optimiser")}
    data = [(one["weight"], one["teacher"], one["soft"]) for one in settings.pop("data")]
    return settings | {"data": data} if data else settings


def _split_table(data: Dataset) -> str:
    return "".join(
        table_lines(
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
    )
