"""One call builds any model, compiled with the loss that suits its task."""

import importlib
import inspect
import os
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, Literal, get_args

import keras
from pydantic import ValidationError, validate_call

from retseg._support.errors import RetsegError, unknown
from retseg.anatomy import Task
from retseg.layers.base import require_channels_last
from retseg.losses.base import Loss, Sum
from retseg.losses.pixels import checked_task, require_fitting
from retseg.models.architectures import architecture
from retseg.training.losses import LOSSES, SegmentationLoss

Activation = Literal["sigmoid", "softmax"]


def build(
    name: str,
    classes: int = 1,
    *,
    task: Task | None = None,
    loss: str | Loss = "cross-entropy+dice",
    input_shape: Sequence[int | None] | None = None,
    activation: Activation | None = None,
    **options: Any,
) -> keras.Model:
    """An ordinary Keras model from (B, H, W, 3) RGB in 0–1 to (B, H, W, classes) logits, at any size.

    `input_shape`, as (H, W, 3), fixes the size. With an `activation` the model gives probabilities.
    Several classes are exclusive, with the background first, unless `task` is "overlapping" or `activation` "sigmoid".
    `loss` is a name, or one of `retseg.losses`.
    `options` go to the architecture's function in `retseg.models`. Where it has an encoder, `weights` is "imagenet"
    (the default, frozen), a safetensors file, or "random" or None.
    """
    task = _task(classes, task or (loss.task if isinstance(loss, Loss) else None), activation)
    if isinstance(loss, Loss):
        fitted: Loss = Sum([loss], [1], task=task, from_logits=activation is None, reduction=loss.reduction)
    else:
        fitted = loss_for(loss, task, from_logits=activation is None)
    photo = None if input_shape is None else _photo(input_shape)
    model = network(name, classes, options)
    if photo is not None:
        # A copy on the new input, since a model wrapped around this one would hide its layers, such as "encoder".
        any_size = model
        model = keras.models.clone_model(any_size, input_tensors=photo)
        model.set_weights(any_size.get_weights())
    if activation is not None:
        probabilities = keras.layers.Activation(activation, dtype="float32", name="probabilities")(model.output)
        model = keras.Model(model.input, probabilities, name=model.name)
    model.compile(keras.optimizers.Adam(1e-3), fitted)
    return model


def _task(classes: int, given: Task | None, activation: Activation | None) -> Task:
    if activation is not None and activation not in get_args(Activation):
        raise unknown("activation", activation, get_args(Activation))
    for_several: Task = "overlapping" if activation == "sigmoid" else "exclusive"
    task = checked_task(given) or ("binary" if classes == 1 else for_several)
    require_fitting(task, classes)
    needed = "softmax" if task == "exclusive" else "sigmoid"
    if activation not in (None, needed):
        raise RetsegError(f"a task that is {task} needs the activation {needed!r} or None, not {activation!r}")
    return task


def _photo(shape: Sequence[int | None]) -> keras.KerasTensor:
    is_rgb = isinstance(shape, Sequence) and len(shape) == 3 and shape[2] == 3
    if not is_rgb or not all(side is None or (isinstance(side, Integral) and side > 0) for side in shape[:2]):
        raise RetsegError(f"input_shape must be (height, width, 3), with None for a side of any length; found {shape}")
    return keras.Input([side and int(side) for side in shape], name="photo")


def loss_for(name: str, task: Task, uniform: int = 0, *, from_logits: bool = True) -> SegmentationLoss:
    if name not in LOSSES:
        raise unknown("loss", name, LOSSES)
    return SegmentationLoss(exclusive=task == "exclusive", uniform=uniform, from_logits=from_logits, **LOSSES[name])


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
