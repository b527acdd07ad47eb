"""A TFLite file with its card inside.

The card is a zip appended to the flatbuffer, which is where TFLite's own metadata tools put side files.
"""

import hashlib
import io
import zipfile
from pathlib import Path
from queue import Empty, SimpleQueue

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from retseg._support.errors import RetsegError
from retseg._support.files import replacing
from retseg._support.machine import cores
from retseg._support.quiet import native_logs_muted
from retseg.images.limits import MAX_FILE_BYTES
from retseg.inference.card import Card

_CARD, _CHECKSUM = "card.json", "graph.sha256"
_MAX_CARD_BYTES = 64 * 2**20


def write_tflite(path: Path, graph: bytes, card: Card) -> None:
    with replacing(path) as partial:
        partial.write_bytes(graph)
        with zipfile.ZipFile(partial, "a") as archive:
            for name, text in ((_CARD, card.to_json()), (_CHECKSUM, hashlib.sha256(graph).hexdigest())):
                archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)


def read_tflite(path: Path) -> tuple[bytes, Card]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise RetsegError(f"{path} is too large to be a model")
    content = path.read_bytes()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            graph = content[: archive.getinfo(_CARD).header_offset]
            card, checksum = (archive.open(name).read(_MAX_CARD_BYTES) for name in (_CARD, _CHECKSUM))
    except Exception:  # zipfile raises all kinds on damage.
        raise RetsegError(f"{path} has no model card: it is damaged, or not a TFLite file from retseg") from None
    if hashlib.sha256(graph).hexdigest().encode() != checksum:
        raise RetsegError(f"{path} is damaged: its checksum does not match")
    return graph, Card.from_json(card, path)


class LiteRunner:
    """Runs a graph on a batch, one tile after the other, on `threads` cores. Several threads may call it at once."""

    def __init__(self, graph: bytes, card: Card, threads: int | None = None) -> None:
        self._graph, self._threads = graph, threads or min(cores(), 8)
        try:
            with native_logs_muted():
                interpreter = self._start()
            (given,), (taken,) = interpreter.get_input_details(), interpreter.get_output_details()
        except (ValueError, RuntimeError) as error:
            raise RetsegError(f"LiteRT cannot run this model: {error}") from None
        shapes = tuple(given["shape"]), tuple(taken["shape"])
        if shapes != ((1, *card.window.size, 3), (1, *card.window.size, len(card.planes))):
            raise RetsegError("the model's input and output do not match its card")
        self._input, self._output = given["index"], taken["index"]
        self._idle: SimpleQueue[Interpreter] = SimpleQueue()
        self._idle.put(interpreter)

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        try:
            interpreter = self._idle.get_nowait()
        except Empty:
            interpreter = self._start()
        predicted = []
        for tile in batch:
            interpreter.set_tensor(self._input, tile[None])
            interpreter.invoke()
            predicted.append(interpreter.get_tensor(self._output))
        self._idle.put(interpreter)
        return np.concatenate(predicted)

    def _start(self) -> Interpreter:
        interpreter = Interpreter(model_content=self._graph, num_threads=self._threads)
        interpreter.allocate_tensors()
        return interpreter
