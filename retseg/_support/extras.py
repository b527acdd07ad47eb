"""The optional dependencies: name the extra that is missing, and start TensorFlow quietly."""

import importlib
import importlib.util
import os
import platform
import sys

from retseg._support.errors import RetsegError
from retseg._support.quiet import native_logs_muted

_BESIDE_THE_BACK_END = ("keras", "matplotlib", "safetensors", "huggingface_hub", "tomli_w")


def require_train_extra(purpose: str, back_end: str = "tensorflow") -> None:
    if missing := [name for name in (back_end, *_BESIDE_THE_BACK_END) if not importlib.util.find_spec(name)]:
        extra = "jax" if back_end == "jax" else "train"
        raise RetsegError(f"{purpose} needs the '{extra}' extra ({missing[0]} is missing): pip install '.[{extra}]'")


def training_back_end() -> str:
    """TensorFlow, unless Keras is set to JAX or only JAX is installed."""
    if keras := sys.modules.get("keras"):
        return "jax" if keras.backend.backend() == "jax" else "tensorflow"
    only_jax = all(map(importlib.util.find_spec, ("jax", "keras"))) and not importlib.util.find_spec("tensorflow")
    return "jax" if only_jax or os.environ.get("KERAS_BACKEND") == "jax" else "tensorflow"


def start_keras(purpose: str, *, batches: bool = False) -> None:
    """On the back end that trains."""
    if training_back_end() == "jax":
        require_train_extra(purpose, "jax")
        os.environ["KERAS_BACKEND"] = "jax"
    else:
        start_tensorflow(purpose, batches=batches)


def start_tensorflow(purpose: str, *, batches: bool = False) -> None:
    """`batches` promises that no network will run on a single image."""
    require_train_extra(purpose)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if batches and platform.machine() in ("x86_64", "AMD64") and "tensorflow" not in sys.modules:
        # TensorFlow leaves oneDNN off without AVX-512. There it trains `msfa` three times as fast, but on a single
        # image it can fall back to a convolution that is hundreds of times slower.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    with native_logs_muted():
        tensorflow = importlib.import_module("tensorflow")
        tensorflow.config.list_physical_devices()
    tensorflow.get_logger().setLevel("ERROR")
    importlib.import_module("absl.logging").set_verbosity("error")
