"""How near a camera's files come to `segment` on test photos: python -m experiments.bench.device DATA

Each file has the `frame` signature that `retseg export` writes, and is run by docs/litert_example.py.
"""

import runpy
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, cast, get_args

import numpy as np
from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.cpu_options import CpuOptions
from ai_edge_litert.options import Options

from experiments.tables import ROOT, write_scores
from retseg._support.extras import start_tensorflow
from retseg._support.quiet import native_logs_muted
from retseg.datasets import Sample
from retseg.datasets.reading import list_dataset
from retseg.images.labels import read_label
from retseg.images.reading import read_photo
from retseg.inference.card import Precision
from retseg.inference.loading import load
from retseg.inference.tflite import FRAME, read_tflite, write_tflite

Row = dict[str, object]

_SIX = ("DRIVE", "CHASE_DB1", "ARIA", "AVRDB", "HEI-MED", "ORVS")
# A preset, whether its file is made for each camera, the cameras, and how many photos of each.
_TRIALS = (
    ("disc", False, _SIX, 3),
    ("vessels", False, _SIX, 2),
    ("vessels", True, ("DRIVE", "CHASE_DB1", "ARIA", "AVRDB"), 2),
    ("artery-vein", True, ("DRIVE", "AVRDB"), 2),
    ("lesions", True, ("IDRiD_A_Segmentation.zip",), 3),
)
_LABELLED_PHOTOS = 6
_COMPUTE_IN_FLOAT16 = 4  # XNNPACK's flag

segment = runpy.run_path(str(ROOT / "docs/litert_example.py"))["segment"]
_load = cache(load)


@cache
def _samples(folder: Path, split: str, count: int) -> list[Sample]:
    listed = [one for one in list_dataset(folder, loose=True).samples if one.split == split]
    return listed[:: len(listed) // count][:count]


@cache
def _desktop(preset: str, photo: Traversable) -> Mapping[str, np.ndarray]:
    return dict(_load(preset)(photo).masks.items())


def _written(path: Path, preset: str, samples: Sequence[Sample] = (), precision: Precision = "float32") -> str:
    """As by `retseg export PRESET --calibrate SAMPLES`, but without the second signature and the checks."""
    from retseg.export.camera import Camera
    from retseg.export.camera_file import frame_graph
    from retseg.export.flatbuffer import joined
    from retseg.training.saved import open_keras

    (model, card), photos = open_keras(preset), [one.photo for one in samples]
    suppliers = [open_keras(name) for step in card.steps for name in step.needs.values()]
    graph = frame_graph([(model, card := card.but(precision=precision)), *suppliers], Camera.of(card, photos), photos)
    write_tflite(path, joined({FRAME: graph}, b""), card)
    return str(path)


def _dice(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> float:
    """Pooled; NaN if nothing is marked."""
    marked = sum(np.count_nonzero(one) + np.count_nonzero(other) for one, other in pairs)
    return 2 * sum(np.count_nonzero(one & other) for one, other in pairs) / marked if marked else np.nan


def agreement(data: Path, file: Path) -> Iterator[Row]:
    for preset, sized, cameras, count in _TRIALS:
        found: dict[str, list[list[tuple[np.ndarray, np.ndarray]]]] = {name: [] for name in _load(preset).names}
        for camera in cameras:
            if sized or camera == cameras[0]:
                _written(file, preset, _samples(data / camera, "train", 1) if sized else ())
            samples = _samples(data / camera, "test", count)
            photos: list[Any] = [one.photo for one in samples]
            masks = [(segment(str(file), read_photo(photo)), _desktop(preset, photo)) for photo in photos]
            for name, pairs in found.items():
                pairs.append([(ours[name], theirs[name]) for ours, theirs in masks])
        for name, by_camera in found.items():
            scores = list(map(_dice, by_camera))
            missed = sum(theirs.any() and not (ours & theirs).any() for pairs in by_camera for ours, theirs in pairs)
            yield {
                "run": "for the camera" if sized else "no options",
                "class": name,
                "cameras": len(cameras),
                "photos": count * len(cameras),
                "dice": np.nanmean(scores),
                "worst": np.nanmin(scores),
                "missed": missed,
            }


def _in_float16(file: Path, photo: np.ndarray) -> np.ndarray:
    """With every result rounded to float16, as on a phone's GPU."""
    with native_logs_muted():
        options = Options(cpu_options=CpuOptions(xnnpack_flags=_COMPUTE_IN_FLOAT16))
        model = CompiledModel.from_buffer(read_tflite(file)[0], options=options)
        given, taken = model.create_input_buffers(0), model.create_output_buffers(0)
        given[0].write(photo[None])
        model.run_by_index(0, given, taken)
        return taken[0].read(photo[..., 0].size, np.float32).reshape(photo.shape[:2]) > 0.5


def precisions(data: Path, file: Path) -> Iterator[Row]:
    """`vessels` against DRIVE's labels."""
    samples = _samples(data / "DRIVE", "test", _LABELLED_PHOTOS)
    photos = [read_photo(one.photo) for one in samples]
    labels = [read_label(cast(Traversable, one.labels)).foreground() for one in samples]
    for precision in get_args(Precision):
        _written(file, "vessels", _samples(data / "DRIVE", "train", 3), precision)
        masks = {precision: [segment(str(file), photo)["vessels"] for photo in photos]}
        if precision == "float16":
            masks["float16, computed in it too"] = [_in_float16(file, np.asarray(photo)) for photo in photos]
        yield from ({"run": name, "dice": _dice(list(zip(some, labels, strict=True)))} for name, some in masks.items())


def main(data: Path) -> None:
    start_tensorflow("the experiment")
    with tempfile.TemporaryDirectory() as scratch:
        for name, trial in (("device-agreement", agreement), ("device-precisions", precisions)):
            rows = []
            for row in trial(data, Path(scratch, "camera.tflite")):
                rows.append({key: round(value, 4) if isinstance(value, float) else value for key, value in row.items()})
                print(rows[-1], flush=True)
            write_scores(f"bench/{name}", rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
