"""Time retseg beside peers and yardsticks on this machine, in turns: make bench [PHOTOS=DIR] [PEERS="a.onnx b.onnx"]"""

import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from experiments.bench.networks import networks_beside
from retseg._support.machine import cores
from retseg.analysis.models import Models
from retseg.images.search import find_images
from retseg.inference.segmenter import find
from retseg.inference.tiling import Predict
from retseg.presets import FOR_MEASURING

_MOST_ROUNDS, _ENOUGH_S = 3, 15  # A long run is an average already.
_FEW_PHOTOS = 4
_PARTS = ("networks", "commands", "feeding")
_COMMANDS = {"segment": ["vessels"], "measure": list(FOR_MEASURING)}  # with the models that each runs by default
_BUNDLED = Path(__file__).parents[2] / "assets" / "retina.jpg"
_RETSEG = [sys.executable, "-m", "retseg"]
_DECODE = "import sys; from PIL import Image\nfor path in sys.argv[1:]: Image.open(path).load()"


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float  # of the largest process


def megabytes(max_rss: int) -> float:
    return max_rss * (1 if sys.platform == "darwin" else 1024) / 1e6


def run(command: list[str]) -> Run:
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(command[:6])}")
    return Run(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, megabytes(usage.ru_maxrss))


def run_retseg(*arguments: object) -> Run:
    with tempfile.TemporaryDirectory() as out:
        return run([*_RETSEG, *map(str, arguments), "--out", out])


def command_beside(command: str, photos: Path, title: str, yardstick_name: str, yardstick: list[str]) -> None:
    """The yardstick runs before and after each round."""
    ours: list[Run] = []
    theirs = [run(yardstick)]
    while len(ours) < _MOST_ROUNDS and sum(one.seconds for one in ours) < _ENOUGH_S:
        ours.append(run_retseg(command, photos))
        theirs.append(run(yardstick))
    own, other = (Run(*map(statistics.median, zip(*runs, strict=True))) for runs in (ours, theirs))
    print(
        f"{command}, {title}, cores {cores()}: {own.seconds:.2f} s ({own.cpu_seconds:.2f} s of CPU time) and "
        f"{own.peak_mb:.0f} MB in all; {own.seconds / other.seconds:.2f} times {yardstick_name} "
        f"({other.seconds:.2f} s, {other.cpu_seconds:.2f} s of CPU time)",
        flush=True,
    )


def seconds_in_networks(names: list[str], files: list[Traversable]) -> float:
    """The CPU time for a photo that no code around the networks can save."""
    models, spent = Models(names, threads=1), []

    def timed(predict: Predict) -> Predict:
        def predict_timed(batch: np.ndarray) -> np.ndarray:
            began = time.process_time()
            predicted = predict(batch)
            spent.append(time.process_time() - began)
            return predicted

        return predict_timed

    for model in models.segmenters:
        model.predict(np.zeros((1, *model.card.window.size, 3), np.uint8))  # The first pass takes its memory.
        model.predict = timed(model.predict)
    for file in files:
        find(file, models.segmenters)
    return sum(spent) / len(files)


def commands_beside(photos: Path, scratch: Path) -> None:
    files = list(find_images(photos).values())
    few, decode = files[:_FEW_PHOTOS], [sys.executable, "-c", _DECODE, *map(str, files)]
    for command in _COMMANDS:
        command_beside(command, photos, f"{len(files)} photos", "decoding them", decode)
        peak_mb = run_retseg(command, *few, "--workers", "1").peak_mb
        print(f"{command}, {len(few)} photos: {peak_mb:.0f} MB with one worker", flush=True)
    Image.open(_BUNDLED).resize((565, 584)).save(small := scratch / "small.tif")
    tensorflow = [sys.executable, "-c", "import tensorflow"]
    command_beside("segment", small, "one 565×584 photo", "importing TensorFlow", tensorflow)
    for command, names in _COMMANDS.items():  # last, since a child's peak memory begins at this process's
        print(f"{command}: the networks alone take {seconds_in_networks(names, few[:2]):.2f} s of CPU time a photo")


def many_photos(command: str, scratch: Path) -> None:
    """Small photos, so that whatever grows with their number shows."""
    Image.open(_BUNDLED).resize((256, 256)).save(small := scratch / "small.jpg")
    for count in (500, 5000):
        for number in range(count):
            (folder := scratch / f"{count}" / f"{number // 100}").mkdir(parents=True, exist_ok=True)
            shutil.copy(small, folder / f"{number}.jpg")
        options = ["--out", str(scratch / f"{command}-{count}"), "--model", "disc"]
        seconds, _, peak = run([*_RETSEG, command, str(scratch / f"{count}"), *options])
        print(
            f"{command}, {count} photos: {1000 * seconds / count:.1f} ms each, and {peak:.0f} MB in the largest process"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, help="by default, copies of the bundled photo")
    parser.add_argument("--peers", default="", help="ONNX files that take (1, 3, H, W) floats, between spaces")
    parser.add_argument("--only", choices=_PARTS)
    parser.add_argument("--scale", choices=["segment", "measure"], help="instead, time 500 photos against 5,000")
    arguments = parser.parse_args()
    photos, peers = arguments.photos, [Path(name).expanduser() for name in shlex.split(arguments.peers)]
    if missing := [path for path in (*peers, photos) if path and not path.exists()]:
        parser.error(f"{missing[0]} does not exist")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if arguments.scale:
            return many_photos(arguments.scale, scratch)
        if photos is None:
            (photos := scratch / "photos").mkdir()
            for number in range(20):
                shutil.copy(_BUNDLED, photos / f"{number}.jpg")
        if arguments.only in (None, "networks"):
            networks_beside(peers, photos, scratch)
        if arguments.only in (None, "commands"):
            commands_beside(photos, scratch)
    if arguments.only in (None, "feeding") and sys.platform == "linux":
        subprocess.run([sys.executable, "-m", "experiments.bench.feeding"], check=True)


if __name__ == "__main__":
    main()
