"""A TFLite file with its card inside.

The card is in a zip appended to the flatbuffer, which is where TFLite's own metadata tools put side files.
"""

import ctypes
import gzip
import hashlib
import io
import json
import os
import struct
import sys
import zipfile
from pathlib import Path
from queue import Empty, SimpleQueue
from weakref import WeakSet

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from retseg._support.errors import RetsegError
from retseg._support.files import replacing
from retseg._support.machine import cores
from retseg._support.quiet import native_logs_muted
from retseg.images.limits import MAX_FILE_BYTES
from retseg.inference.card import Card
from retseg.inference.signatures import spare_roots, with_only

WINDOW, FRAME = "window", "frame"  # the signatures: the network alone, and all that a camera needs around it
PHOTO, PROBABILITIES = "photo", "probabilities"  # the input and the first output of both
LABELS_FILE = "labels.txt"

_CARD, _CHECKSUM, _HASHES = "card.json", "graph.sha256", "photos.json.gz"
_MAX_CARD_BYTES = 64 * 2**20


def write_tflite(path: Path, graph: bytes, card: Card) -> None:
    # TFLite's metadata reader refuses a zip with a compressed member, so the bulk of the card is packed apart.
    hashes = card.model_dump_json(include={"trained_on", "validated_on"})
    members: dict[str, str | bytes] = {
        _CARD: card.model_dump_json(indent=1, exclude={"trained_on", "validated_on"}) + "\n",
        _HASHES: gzip.compress(hashes.encode(), mtime=0),
        _CHECKSUM: hashlib.sha256(graph).hexdigest(),
        LABELS_FILE: "".join(f"{name}\n" for name in card.planes),
    }
    with replacing(path) as partial:
        partial.write_bytes(graph)
        with zipfile.ZipFile(partial, "a") as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content)


def read_tflite(path: Path) -> tuple[bytes, Card]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise RetsegError(f"{path} is too large to be a model")
    content = path.read_bytes()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            graph = content[: archive.getinfo(_CARD).header_offset]
            card, checksum = (archive.open(name).read(_MAX_CARD_BYTES) for name in (_CARD, _CHECKSUM))
            if _HASHES in archive.namelist():  # Older cards hold them.
                hashes = gzip.GzipFile(fileobj=archive.open(_HASHES)).read(_MAX_CARD_BYTES)
                card = json.dumps(json.loads(card) | json.loads(hashes)).encode()
    except Exception:  # zipfile raises all kinds on damage.
        raise RetsegError(f"{path} has no model card: it is damaged, or not a TFLite file from retseg") from None
    if hashlib.sha256(graph).hexdigest().encode() != checksum:
        raise RetsegError(f"{path} is damaged: its checksum does not match")
    return graph, Card.from_json(card, path)


class LiteRunner:
    """Runs one signature on a batch, image after image, on `threads` cores. Several threads may call it at once.

    It takes its working memory, 50 MB or more, only when it first runs.
    """

    def __init__(self, graph: bytes, signature: str = WINDOW, threads: int | None = None) -> None:
        self._threads = threads or min(cores(), 8)
        try:
            self.signatures = (*Interpreter(model_content=graph).get_signature_list(), *spare_roots(graph))
            self._graph = with_only(graph, signature)
            interpreter = Interpreter(model_content=self._graph)
            if self.signatures:
                runner = interpreter.get_signature_runner(signature)
                given, taken = runner.get_input_details()[PHOTO], runner.get_output_details()[PROBABILITIES]
            else:  # Older files have none.
                (given,), (taken,) = interpreter.get_input_details(), interpreter.get_output_details()
            (_, height, width, _), (_, *size, self.planes) = given["shape"].tolist(), taken["shape"].tolist()
        except (ValueError, RuntimeError, KeyError, struct.error) as error:
            raise RetsegError(f"LiteRT cannot run this model: {error}") from None
        if size != [height, width]:
            raise RetsegError("the model's input and output differ in size")
        self.size = height, width
        self._indices, (self._scale, self._zero) = (given["index"], taken["index"]), taken["quantization"]
        self._idle: SimpleQueue[Interpreter] = SimpleQueue()
        _RUNNERS.add(self)

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        try:
            interpreter = self._idle.get_nowait()
        except Empty:
            interpreter = self._start()
        predicted = np.empty((len(batch), *self.size, self.planes), np.float32)
        for image, planes in zip(batch, predicted, strict=True):
            interpreter.set_tensor(self._indices[0], image[None])
            interpreter.invoke()
            planes[...] = interpreter.tensor(self._indices[1])()[0]  # `get_tensor` would copy it once more.
        self._idle.put(interpreter)
        return (predicted - self._zero) * self._scale if self._scale else predicted

    def abandon_interpreters(self) -> None:
        """Never to run or free them, since freeing one waits for its threads."""
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._idle))  # A list would let go when the process ends.
        self._idle = SimpleQueue()

    def _start(self) -> Interpreter:
        try:
            with native_logs_muted():
                interpreter = Interpreter(model_content=self._graph, num_threads=self._threads)
                interpreter.allocate_tensors()
        except (ValueError, RuntimeError) as error:
            raise RetsegError(f"LiteRT cannot run this model: {error}") from None
        return interpreter


_RUNNERS: WeakSet[LiteRunner] = WeakSet()


def _after_fork() -> None:
    """A forked process has its parent's interpreters, but not their threads."""
    for runner in _RUNNERS:
        runner.abandon_interpreters()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
