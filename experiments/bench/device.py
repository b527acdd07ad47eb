"""Try a camera's files: python -m experiments.bench.device DATA [--only TRIAL...] [--earlier CHECKOUT]

Each file has the `frame` signature that `retseg export` writes, and is run by docs/litert_example.py. The tables go
into docs/exporting.md by `python -m experiments.tables`. With `git worktree add CHECKOUT 8a54bb2`, the costs are set
beside those of that release's `vessels` and `lesions`.
"""

import argparse
import os
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.cpu_options import CpuOptions
from ai_edge_litert.options import Options

from experiments.tables import ROOT, write_scores
from retseg._support.extras import start_tensorflow
from retseg._support.quiet import native_logs_muted
from retseg.anatomy import ARTERIES, CUP, DISC, LESIONS, VEINS, VESSELS
from retseg.datasets import Dataset, Sample
from retseg.datasets.reading import list_dataset
from retseg.export.camera import Camera
from retseg.export.cost import costs
from retseg.images.reading import read_photo
from retseg.inference.card import Precision
from retseg.inference.loading import load, read_card
from retseg.inference.tflite import FRAME, read_tflite, write_tflite

Row = dict[str, object]
Masks = Mapping[str, np.ndarray]


class Trial(NamedTuple):
    preset: str
    precision: Precision
    calibration: int  # training photos of each camera; with none, one file serves all cameras
    cameras: Sequence[str]
    photos: int  # test photos of each
    classes: Sequence[str]


_SIX = ("DRIVE", "CHASE_DB1", "ARIA", "AVRDB", "HEI-MED", "ORVS")
_IDRID, _KINDS = "IDRiD_A_Segmentation.zip", (ARTERIES, VEINS)
_AGREEMENT = (
    Trial("disc", "float32", 0, _SIX, 3, (DISC, CUP)),
    Trial("vessels", "float32", 0, _SIX, 2, (VESSELS,)),
    Trial("vessels", "float32", 1, _SIX[:4], 2, (VESSELS,)),
    Trial("retina", "int8", 0, _SIX, 2, (VESSELS, *_KINDS)),
    Trial("retina", "int8", 3, ("DRIVE", "AVRDB", _IDRID), 4, (VESSELS, *_KINDS)),
    Trial("retina", "int8", 3, (_IDRID,), 4, LESIONS),
)
_STRIPS = (
    Trial("vessels", "float32", 1, ("DRIVE",), 20, (VESSELS,)),
    Trial("retina", "float32", 1, ("DRIVE",), 20, (VESSELS,)),
    Trial("retina", "float32", 1, ("RITE",), 20, _KINDS),
    Trial("retina", "float32", 1, (_IDRID,), 27, LESIONS),
)
_COSTS: tuple[tuple[str, Precision], ...] = (
    ("vessels", "float32"),
    ("vessels", "int8"),
    ("retina", "float32"),
    ("retina", "int8"),
    ("disc", "float32"),
)
_COMPUTE_IN_FLOAT16 = 4  # XNNPACK's flag

_example = runpy.run_path(str(ROOT / "docs/litert_example.py"))["segment"]
_load = cache(load)


@cache
def _models(preset: str) -> Any:
    from retseg.export.camera_file import with_suppliers
    from retseg.training.saved import open_keras

    return with_suppliers(*open_keras(preset))


def _dice(ones: Sequence[Masks], others: Sequence[Masks], name: str) -> float:
    """Pooled; NaN if nothing is marked."""
    pairs = [(one[name], other[name]) for one, other in zip(ones, others, strict=True)]
    marked = sum(np.count_nonzero(one) + np.count_nonzero(other) for one, other in pairs)
    return 2 * sum(np.count_nonzero(one & other) for one, other in pairs) / marked if marked else np.nan


def _on_device(file: Path, samples: Sequence[Sample]) -> list[Masks]:
    return [_example(str(file), read_photo(one.photo)) for one in samples]


def _in_float16(file: Path, photo: np.ndarray) -> Masks:
    """With every result rounded to float16, as on a phone's GPU."""
    with native_logs_muted():
        options = Options(cpu_options=CpuOptions(xnnpack_flags=_COMPUTE_IN_FLOAT16))
        model = CompiledModel.from_buffer(read_tflite(file)[0], options=options)
        given, taken = model.create_input_buffers(0), model.create_output_buffers(0)
        given[0].write(photo[None])
        model.run_by_index(0, given, taken)
        return {VESSELS: taken[0].read(photo[..., 0].size, np.float32).reshape(photo.shape[:2]) > 0.5}


class Bench:
    def __init__(self, data: Path, scratch: Path, earlier: Path | None) -> None:
        self._scratch, self._earlier = scratch, earlier
        self._dataset = cache(lambda camera: list_dataset(data / camera, loose=True))
        self._found: dict[tuple[object, ...], list[Masks]] = {}

    def agreement(self) -> Iterator[Row]:
        """Against `segment`."""
        for trial in _AGREEMENT:
            pairs = [self._by_both(trial, camera) for camera in trial.cameras]
            run = f"{trial.preset}, {trial.precision}, for {'the' if trial.calibration else 'any'} camera"
            for name in trial.classes:
                scores = [_dice(ours, theirs, name) for ours, theirs in pairs]
                photos = trial.photos * len(pairs)
                yield {
                    "run": run,
                    "class": name,
                    "photos": photos,
                    "dice": np.nanmean(scores),
                    "worst": np.nanmin(scores),
                }

    def precisions(self) -> Iterator[Row]:
        """`vessels` against DRIVE's labels."""
        samples = self._samples("DRIVE", "test", 6)
        labels = self._labels("DRIVE", samples, (VESSELS,))
        precision: Precision
        for precision in ("float32", "float16", "int8", "full-integer"):
            file = self._written("vessels", precision, "DRIVE", 3)
            yield {"run": precision, "dice": _dice(_on_device(file, samples), labels, VESSELS)}
            if precision == "float16":
                masks = [_in_float16(file, np.asarray(read_photo(one.photo))) for one in samples]
                yield {"run": "float16, computed in it too", "dice": _dice(masks, labels, VESSELS)}

    def strips(self) -> Iterator[Row]:
        """Against the labels, beside a file that passes the whole view through its network at once."""
        for preset, precision, calibration, (camera,), photos, classes in _STRIPS:
            samples = self._samples(camera, "test", photos)
            labels = self._labels(camera, samples, classes)
            files = self._written(preset, precision, camera, calibration), self._in_one_piece(preset, camera)
            found = [_on_device(file, samples) for file in files]
            in_strips, whole = (np.nanmean([_dice(masks, labels, name) for name in classes]) for masks in found)
            yield {
                "run": preset,
                "data": self._dataset(camera).name,
                "dice": in_strips,
                "difference": in_strips - whole,
            }

    def costs(self) -> Iterator[Row]:
        """In turns."""
        files = {f"{preset}, {precision}": self._written(preset, precision) for preset, precision in _COSTS}
        files["retina, int8, for HRF's camera"] = self._written("retina", "int8", "HRF", 1)
        earlier = {
            f"{preset} of 8a54bb2, int8": self._released(preset) for preset in ("vessels", "lesions") if self._earlier
        }
        files |= earlier
        found = dict(zip(files, costs(list(files.values()), rounds=3), strict=True))
        for run, cost in found.items():
            size = "×".join(map(str, cost.size))
            megabytes = cost.peak_bytes and round(cost.peak_bytes / 1e6)
            yield {"run": run, "input": size, "cpu_s": cost.cpu_seconds, "peak_mb": megabytes}
        if earlier:
            share = found["retina, int8"].cpu_seconds / sum(found[run].cpu_seconds for run in earlier)
            print(f"retina takes {share:.2f} of the time of the two earlier files together")

    def _samples(self, camera: str, split: str, count: int) -> list[Sample]:
        listed = [one for one in self._dataset(camera).samples if one.split == split]
        return listed[:: len(listed) // count][:count]

    def _labels(self, camera: str, samples: Sequence[Sample], classes: Sequence[str]) -> list[Masks]:
        data: Dataset = self._dataset(camera)
        labels: list[Any] = [one.labels for one in samples]
        sizes = [read_photo(one.photo).size for one in samples]
        planes = [data.scheme.read(label, size)[0] for label, size in zip(labels, sizes, strict=True)]
        return [{name: some[data.scheme.names.index(name)] for name in classes} for some in planes]

    def _by_both(self, trial: Trial, camera: str) -> list[list[Masks]]:
        samples = self._samples(camera, "test", trial.photos)
        file = self._written(trial.preset, trial.precision, camera, trial.calibration)
        if (key := (file, camera, trial.photos)) not in self._found:
            self._found[key] = _on_device(file, samples)
        return [self._found[key], [dict(_load(trial.preset)(one.photo).masks) for one in samples]]

    def _written(self, preset: str, precision: Precision, camera: str = "", calibration: int = 0) -> Path:
        """As by `retseg export PRESET --calibrate PHOTOS`, but without the network alone and the checks."""
        from retseg.export.agreement import stand_ins
        from retseg.export.camera_file import frame_graph
        from retseg.export.flatbuffer import joined

        path = self._scratch / f"{preset}-{precision}-{calibration and f'{camera}-{calibration}'}.tflite"
        if not path.exists():
            (model, card), *suppliers = _models(preset)
            photos: list[Any] = (
                [one.photo for one in self._samples(camera, "train", calibration)] if calibration else []
            )
            frames, card = Camera.of(card, photos), card.but(precision=precision)
            graph = frame_graph([(model, card), *suppliers], frames, photos or list(map(frames.stand_in, stand_ins())))
            write_tflite(path, joined({FRAME: graph}, b""), card)
        return path

    def _in_one_piece(self, preset: str, camera: str) -> Path:
        from retseg.export.conversion import convert
        from retseg.export.flatbuffer import joined
        from retseg.export.whole_frame import WholeFrame

        card = read_card(preset)
        frames = Camera.of(card, [one.photo for one in self._samples(camera, "train", 1)])
        graph = convert(WholeFrame.of(_models(preset), frames), frames.size, "float32")
        write_tflite(path := self._scratch / "one-piece.tflite", joined({FRAME: graph}, b""), card)
        return path

    def _released(self, preset: str) -> Path:
        if not (path := self._scratch / f"released-{preset}.tflite").exists():
            command = [sys.executable, "-m", "retseg", "export", preset, "--int8", "--out", str(path)]
            subprocess.run(command, cwd=self._earlier, env=os.environ | {"PYTHONPATH": "."}, check=True)
        return path


def run(bench: Bench, trial: str) -> None:
    rows = []
    for row in getattr(bench, trial)():
        rows.append({key: round(float(value), 4) if isinstance(value, float) else value for key, value in row.items()})
        print(rows[-1], flush=True)
    write_scores(f"bench/device-{trial}", rows)


def main() -> None:
    trials = ["agreement", "precisions", "strips", "costs"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=trials, default=trials)
    parser.add_argument("--earlier", type=Path, help="a checkout of 8a54bb2")
    given = parser.parse_args()
    start_tensorflow("the experiment")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(given.data, Path(scratch), given.earlier)
        for trial in given.only:
            run(bench, trial)


if __name__ == "__main__":
    main()
