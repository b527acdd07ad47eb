"""Open a model by what the user calls it: a preset, a run's folder or a TFLite file."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from retseg._support.errors import RetsegError
from retseg.inference.card import Card, Window
from retseg.inference.segmenter import Segmenter
from retseg.inference.tflite import FRAME, WINDOW, LiteRunner, read_tflite
from retseg.inference.tiling import Predict
from retseg.presets import PARTS_OF_RETINA, PRESETS, preset_folder

TFLITE_FILE, CARD_FILE, CHECKPOINT_FILE = "model.tflite", "card.json", "checkpoint.npz"
ModelName = str | os.PathLike[str]


def path_of(model: ModelName) -> Path:
    """A preset's name wins over a folder of that name, which `./vessels` reaches."""
    return preset_folder(model) if isinstance(model, str) and model in PRESETS else Path(model)


def is_trained(run: Path) -> bool:
    """A run on JAX ends with its card and its Keras model, and has no TFLite file yet."""
    return (run / TFLITE_FILE).is_file() or ((run / CARD_FILE).is_file() and not (run / CHECKPOINT_FILE).exists())


def locate(model: ModelName) -> Path:
    """The TFLite file."""
    path = path_of(model)
    if path.is_file() and path.suffix in (".keras", ".h5"):
        raise RetsegError(_advice_on_keras_file(path))
    if path.is_file():
        return path
    if (path / TFLITE_FILE).is_file():
        return path / TFLITE_FILE
    if is_trained(path):
        raise RetsegError(
            f"the run {path} has no TFLite file yet; with TensorFlow installed, write it: "
            f"retseg export {path} --out {path / TFLITE_FILE}"
        )
    if (path / "fold-1").is_dir():
        raise RetsegError(f"{path} is a cross-validation, with one model per fold; name one, such as {path / 'fold-1'}")
    if seeds := sorted(path.glob("seed-*")):
        raise RetsegError(f"{path} holds one model per seed; name one, such as {seeds[0]}")
    if (path / "experiment.toml").is_file():
        raise RetsegError(f"the run {path} has not finished; repeat its train command to resume it")
    raise RetsegError(f"{model} is not a run, a TFLite file or a preset ({', '.join(PRESETS)})")


def _advice_on_keras_file(path: Path) -> str:
    if is_trained(path.parent) and path.name.startswith("model."):
        return f"{path} is a part of a run; name the run's folder, {path.parent}"
    return (
        f"{path} is a plain Keras file, which does not say what its classes are or at what scale it works. "
        "Make a TFLite file of it in Python, with the data and the patch size that trained it, and name that file:\n"
        "  import keras, retseg\n"
        f"  model = keras.models.load_model({str(path)!r}, compile=False)  # or build it, and load its weights\n"
        '  card = retseg.card_for(retseg.read_dataset("DATA"), size=128)\n'
        '  retseg.export_tflite(model, card, "model.tflite")  # or with precision="int8"'
    )


def read_card(model: ModelName) -> Card:
    card = card_in_file(model)
    return card.only(part) if (part := part_named(model)) else card


def part_named(model: ModelName) -> tuple[str, ...]:
    """The classes, if this name stands for only some of a network's."""
    return PARTS_OF_RETINA.get(model, ()) if isinstance(model, str) else ()


def card_in_file(model: ModelName) -> Card:
    if is_trained(path := path_of(model)) and not (path / TFLITE_FILE).exists():
        return Card.from_json((path / CARD_FILE).read_bytes(), path / CARD_FILE)
    return read_tflite(locate(model))[1]


def load(model: ModelName = "vessels", *, threads: int | None = None) -> Segmenter:
    """A `Segmenter` from a preset's name, a run's folder, a TFLite file or "frangi". Needs no TensorFlow.

    The network uses `threads` cores in each call, by default all up to eight.
    """
    if model == "frangi":
        from retseg.inference.frangi import Frangi

        return Frangi()
    graph, card = read_tflite(locate(model))
    if part := part_named(model):
        window = LiteRunner(graph, WINDOW, threads)
        planes = [card.planes.index(name) for name in part]
        return with_steps(lambda tiles: window(tiles).take(planes, axis=3), card.only(part), threads)
    return segmenter_of(graph, card, threads)


def segmenter_of(graph: bytes, card: Card, threads: int | None = None) -> Segmenter:
    window = LiteRunner(graph, WINDOW, threads)
    if (window.size, window.planes) != (card.window.size, len(card.planes)):
        raise RetsegError("the model's input and output do not match its card")
    tiled = with_steps(window, card, threads)
    return CameraFile(tiled, partial(LiteRunner, graph, FRAME, threads)) if FRAME in window.signatures else tiled


class CameraFile(Segmenter):
    """retseg tiles its network like any other. A device runs its graph for whole frames, which holds the steps."""

    def __init__(self, tiled: Segmenter, open_frame: Callable[[], LiteRunner]) -> None:
        super().__init__(tiled.predict, tiled.card, tiled.suppliers)
        self._open_frame = open_frame

    def as_device(self) -> Segmenter:
        frame = self._open_frame()
        return Segmenter(frame, self.card.but(window=Window(size=frame.size))).as_device()


def with_steps(predict: Predict, card: Card, threads: int | None = None) -> Segmenter:
    """A network together with the presets that its steps need."""
    suppliers = [load(preset, threads=threads) for preset in card.needs.values()]
    # A photo that trained any of the networks would score too well.
    seen = sorted({*card.trained_on, *(photo for one in suppliers for photo in one.card.trained_on)})
    return Segmenter(predict, card.but(trained_on=seen) if suppliers else card, suppliers)
