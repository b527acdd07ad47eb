"""Segment retinal images. Research software, not a medical device.

eye = retseg.measure("eye.jpg")
result = retseg.load("vessels")("eye.jpg")
model = retseg.build("msfa", classes=1)
scores = retseg.train(model, "DRIVE", out="runs/mine")
"""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from retseg._support.errors import RetsegError
from retseg._support.extras import start_keras, start_tensorflow
from retseg._support.registration import register_with_keras
from retseg._support.version import __version__

if TYPE_CHECKING:
    from retseg import losses as losses
    from retseg import metrics as metrics
    from retseg.analysis.eye import measure as measure
    from retseg.batch.labelled import read_results as read_results
    from retseg.datasets import read_dataset as read_dataset
    from retseg.export.public import export_tflite as export_tflite
    from retseg.export.savedmodel import export_savedmodel as export_savedmodel
    from retseg.inference.loading import load as load
    from retseg.training.building import build as build
    from retseg.training.cards import card_for as card_for
    from retseg.training.pipeline import patches as patches
    from retseg.training.public import train as train
    from retseg.training.saved import load_keras as load_keras
    from retseg.training.validation import PhotoValidation as PhotoValidation

__all__ = ["RetsegError", "__version__", "load", "measure", "read_dataset", "read_results"]

_MODULES = {
    "load": "inference.loading",
    "measure": "analysis.eye",
    "read_dataset": "datasets",
    "read_results": "batch.labelled",
    "build": "training.building",
    "train": "training.public",
    "load_keras": "training.saved",
    "card_for": "training.cards",
    "patches": "training.pipeline",
    "PhotoValidation": "training.validation",
    "export_tflite": "export.public",
    "export_savedmodel": "export.savedmodel",
}
_SUBMODULES = ("losses", "metrics")


def __getattr__(name: str) -> Any:
    if name not in _MODULES and name not in _SUBMODULES:
        raise AttributeError(f"module 'retseg' has no attribute {name!r}")
    if name in ("patches", "export_tflite", "export_savedmodel"):
        start_tensorflow(f"retseg.{name}")
    elif name in (*_SUBMODULES, "build") and sys.modules.get("keras"):
        pass  # They work on whichever back end it has.
    elif name in _SUBMODULES or _MODULES[name].startswith("training"):
        start_keras(f"retseg.{name}")
    if name in _SUBMODULES:
        return importlib.import_module(f"retseg.{name}")
    return getattr(importlib.import_module(f"retseg.{_MODULES[name]}"), name)


register_with_keras()
