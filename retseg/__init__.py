"""Segment retinal images. Research software, not a medical device.

eye = retseg.measure("eye.jpg")
result = retseg.load("vessels")("eye.jpg")
model = retseg.build("msfa", classes=1)
scores = retseg.train(model, "DRIVE", out="runs/mine")
"""

import importlib
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from retseg._support.errors import RetsegError
from retseg._support.registration import register_with_keras
from retseg._support.version import __version__

if TYPE_CHECKING:
    from retseg import losses as losses
    from retseg import metrics as metrics
    from retseg.analysis.eye import measure as measure
    from retseg.datasets import read_dataset as read_dataset
    from retseg.export.savedmodel import export_savedmodel as export_savedmodel
    from retseg.export.tflite import export_tflite as export_tflite
    from retseg.inference.loading import load as load
    from retseg.training.building import build as build
    from retseg.training.cards import card_for as card_for
    from retseg.training.pipeline import patches as patches
    from retseg.training.public import train as train
    from retseg.training.saved import load_keras as load_keras
    from retseg.training.validation import PhotoValidation as PhotoValidation

__all__ = ["RetsegError", "__version__", "load", "measure", "read_dataset"]

_MODULES = {
    "load": "inference.loading",
    "measure": "analysis.eye",
    "read_dataset": "datasets",
    "build": "training.building",
    "train": "training.public",
    "load_keras": "training.saved",
    "card_for": "training.cards",
    "patches": "training.pipeline",
    "PhotoValidation": "training.validation",
    "export_tflite": "export.tflite",
    "export_savedmodel": "export.savedmodel",
}
_SUBMODULES = ("losses", "metrics")  # Like `build`, they need Keras alone, on any back end.


def __getattr__(name: str) -> Any:
    if name not in _MODULES and name not in _SUBMODULES:
        raise AttributeError(f"module 'retseg' has no attribute {name!r}")
    if _starts_tensorflow(name):
        importlib.import_module("retseg._support.extras").start_tensorflow(f"retseg.{name}")
    if name in _SUBMODULES:
        return importlib.import_module(f"retseg.{name}")
    return getattr(importlib.import_module(f"retseg.{_MODULES[name]}"), name)


def _starts_tensorflow(name: str) -> bool:
    """Starting it keeps it quiet, or else names the extra that is missing."""
    if name in (*_SUBMODULES, "build"):
        return bool(find_spec("tensorflow")) or not find_spec("keras")
    return _MODULES[name].startswith(("training", "export"))


register_with_keras()
