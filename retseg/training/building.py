"""One call builds any model, compiled with the loss that suits its task."""

import importlib
import inspect
import os
from collections.abc import Callable
from typing import Any, get_args

import keras
from pydantic import ValidationError, validate_call

from retseg._support.errors import RetsegError, unknown
from retseg.anatomy import Task
from retseg.layers.base import require_channels_last
from retseg.models.architectures import architecture
from retseg.training.losses import LOSSES, SegmentationLoss


def build(
    name: str, classes: int = 1, *, task: Task | None = None, loss: str = "cross-entropy+dice", **options: Any
) -> keras.Model:
    """An ordinary Keras model from (B, H, W, 3) RGB in 0–1 to (B, H, W, classes) logits, at any size.

    Several classes are exclusive, with the background first, unless `task` is "overlapping".
    `options` go to the architecture's function in `retseg.models`. Where it has an encoder, `weights` is "imagenet"
    (the default, frozen), a safetensors file, or "random" or None.
    """
    task = task or ("binary" if classes == 1 else "exclusive")
    if task not in get_args(Task):
        raise unknown("task", task, get_args(Task))
    if classes < 1 or (classes > 1 and task == "binary") or (classes == 1 and task == "exclusive"):
        raise RetsegError(f"a task that is {task} cannot have {classes} classes")
    model = network(name, classes, options)
    model.compile(keras.optimizers.Adam(1e-3), loss_for(loss, task))
    return model


def loss_for(name: str, task: Task, uniform: int = 0) -> SegmentationLoss:
    if name not in LOSSES:
        raise unknown("loss", name, LOSSES)
    return SegmentationLoss(exclusive=task == "exclusive", uniform=uniform, **LOSSES[name])


def network(name: str, classes: int, options: dict[str, Any]) -> keras.Model:
    require_channels_last()
    builder, known = _builder(name), default_options(name)
    if "weights" in options:
        options = options | {"weights": os.fspath(options["weights"] or "random")}
        if "weights" not in known and options["weights"] == "random":
            del options["weights"]
    if strangers := [option for option in options if option not in known]:
        raise unknown(f"option of {name}:", strangers[0], known)
    try:
        return validate_call(builder)(classes, **options)
    except ValidationError as error:
        raise RetsegError(f"{name}'s option {error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}") from None
    except ValueError as error:
        raise RetsegError(f"cannot build {name}: {error}") from None


def use_channels_last() -> None:
    """For a command, which has its process to itself."""
    keras.config.set_image_data_format("channels_last")


def default_options(name: str) -> dict[str, Any]:
    parameters = inspect.signature(_builder(name)).parameters.values()
    return {parameter.name: parameter.default for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY}


def _builder(name: str) -> Callable[..., keras.Model]:
    module, function = architecture(name).builder.split(".")
    return getattr(importlib.import_module(f"retseg.models.{module}"), function)
