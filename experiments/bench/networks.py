"""Time one pass of TFLite and ONNX files in turns: python -m experiments.bench.networks FILE..."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from experiments.bench import peer
from retseg.export.cost import LITERT, THREADS, Cost, costs

_DOT_PRODUCTS = {"avx_vnni", "avx512_vnni", "amx_int8", "asimddp"}


def networks_beside(peers: list[Path], photos: Path, scratch: Path) -> None:
    """The `vessels` network at M2U-Net's size, and all that `overview` does for a preview frame."""
    network = ["vessels", "--bare", "--size", f"{peer.FREE_SIDE}x{peer.FREE_SIDE}"]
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
    print(f"{THREADS} threads on {cpu_kind()}")
    for path, cost in timings.items():
        ratios = [f"{timings[one].seconds / cost.seconds:.2f} times as fast as {one.name}" for one in peers]
        print("; ".join([_described(path, cost), *(ratios if path in exports else ())]), flush=True)


def cpu_kind(cpuinfo: Path = Path("/proc/cpuinfo")) -> str:
    if not cpuinfo.exists():
        return "a CPU whose instructions are unknown"
    found = sorted(_DOT_PRODUCTS.intersection(cpuinfo.read_text().split()))
    return f"a CPU with int8 dot products ({', '.join(found)})" if found else "a CPU without int8 dot products"


def time_networks(paths: Sequence[Path], rounds: int = 15) -> list[Cost]:
    return costs(
        paths, rounds, lambda path: LITERT if path.suffix == ".tflite" else (sys.executable, "-m", peer.__name__)
    )


def _described(path: Path, cost: Cost) -> str:
    return f"{path.name} ({path.stat().st_size / 1000:,.0f} kB) at {cost.size[0]}×{cost.size[1]}: {cost}"


if __name__ == "__main__":
    files = list(map(Path, sys.argv[1:]))
    print("\n".join(map(_described, files, time_networks(files, rounds=1))))
