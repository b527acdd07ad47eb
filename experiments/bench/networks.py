"""Time one pass of TFLite and ONNX files in turns: python -m experiments.bench.networks FILE...

Each has its own process, so that its peak memory is its own.
"""

import multiprocessing
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

_THREADS, _PASSES_A_TURN, _FREE_SIDE = 2, 3, 544
_DOT_PRODUCTS = {"avx_vnni", "avx512_vnni", "amx_int8", "asimddp"}


class Timing(NamedTuple):
    size: str
    milliseconds: float
    peak_mb: float


def megabytes(max_rss: int) -> float:
    return max_rss * (1 if sys.platform == "darwin" else 1024) / 1e6


def networks_beside(peers: list[Path], photos: Path, scratch: Path) -> None:
    """The `vessels` network at M2U-Net's size, and all that `overview` does for a preview frame."""
    network = ["vessels", "--bare", "--size", f"{_FREE_SIDE}x{_FREE_SIDE}"]
    exports = {
        scratch / "vessels-int8.tflite": [*network, "--int8", "--calibrate", str(photos)],
        scratch / "vessels-float32.tflite": network,
        scratch / "overview.tflite": ["overview"],
    }
    for path, options in exports.items():
        subprocess.run(
            [sys.executable, "-m", "retseg", "export", *options, "--out", path], check=True, capture_output=True
        )
    paths = [*exports, *peers]
    timings = dict(zip(paths, time_networks(paths), strict=True))
    print(f"{_THREADS} threads on {cpu_kind()}")
    for path, timing in timings.items():
        ratios = [(timings[peer].milliseconds / timing.milliseconds, peer) for peer in peers if path in exports]
        print(
            f"{path.name} ({path.stat().st_size / 1000:,.0f} kB) at {timing.size}: {timing.milliseconds:.1f} ms and "
            f"{timing.peak_mb:.0f} MB"
            + "".join(f"; {ratio:.2f} times as fast as {peer.name}" for ratio, peer in ratios),
            flush=True,
        )


def cpu_kind(cpuinfo: Path = Path("/proc/cpuinfo")) -> str:
    if not cpuinfo.exists():
        return "a CPU whose instructions are unknown"
    found = sorted(_DOT_PRODUCTS.intersection(cpuinfo.read_text().split()))
    return f"a CPU with int8 dot products ({', '.join(found)})" if found else "a CPU without int8 dot products"


def time_networks(paths: list[Path], rounds: int = 15) -> list[Timing]:
    with ExitStack() as stack:
        pools = [stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))) for _ in paths]
        turns = [
            [pool.submit(_turn, path).result() for pool, path in zip(pools, paths, strict=True)] for _ in range(rounds)
        ]
    return [
        some[-1]._replace(milliseconds=statistics.median(turn.milliseconds for turn in some))
        for some in zip(*turns, strict=True)
    ]


def _turn(path: Path) -> Timing:
    size, run = _open(path)
    time.sleep(0.15)  # The last runtime's threads keep spinning for a while.
    run()
    began = time.perf_counter()
    for _ in range(_PASSES_A_TURN):
        run()
    milliseconds = 1000 * (time.perf_counter() - began) / _PASSES_A_TURN
    return Timing(size, milliseconds, megabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))


@cache
def _open(path: Path) -> tuple[str, Callable[[], object]]:
    """The input's size, and a pass from an array to an array."""
    rng = np.random.default_rng(0)
    if path.suffix == ".tflite":
        from ai_edge_litert.interpreter import Interpreter

        interpreter = Interpreter(str(path), num_threads=_THREADS)
        interpreter.allocate_tensors()
        given, taken = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
        frame = rng.integers(256, size=given["shape"], dtype=np.uint8)

        def run() -> object:
            interpreter.set_tensor(given["index"], frame)
            interpreter.invoke()
            return interpreter.get_tensor(taken["index"])

        return f"{frame.shape[1]}×{frame.shape[2]}", run

    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = _THREADS, 3
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    given = session.get_inputs()[0]
    height, width = (side if isinstance(side, int) else _FREE_SIDE for side in given.shape[2:])
    feed = {given.name: rng.random((1, 3, height, width), np.float32)}
    return f"{height}×{width}", lambda: session.run(None, feed)


if __name__ == "__main__":
    for name, timed in zip(sys.argv[1:], time_networks(list(map(Path, sys.argv[1:])), rounds=1), strict=True):
        print(f"{name} at {timed.size}: {timed.milliseconds:.0f} ms and {timed.peak_mb:.0f} MB")
