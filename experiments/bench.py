"""Time retseg beside yardsticks on this machine, in turns: make bench [PHOTOS=DIR]"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

from retseg.images.search import find_images

_ROUNDS = 3
_BUNDLED = Path(__file__).parent.parent / "assets" / "retina.jpg"
_RETSEG = [sys.executable, "-m", "retseg"]
_DECODE = "import sys; from PIL import Image\nfor path in sys.argv[1:]: Image.open(path).load()"


def run(command: list[str]) -> tuple[float, float]:
    """Seconds, and the peak memory in MB."""
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(command[:6])}")
    return time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def segment_beside(yardstick_name: str, yardstick: list[str], title: str, photos: Path) -> None:
    ours, theirs = [], []
    for _ in range(_ROUNDS):
        with tempfile.TemporaryDirectory() as out:
            ours.append(run([*_RETSEG, "segment", str(photos), "--out", out]))
        theirs.append(run(yardstick))
    seconds, yardstick_seconds = (statistics.median(seconds for seconds, _ in runs) for runs in (ours, theirs))
    print(
        f"{title}: {seconds:.2f} s and {max(peak for _, peak in ours):.0f} MB; "
        f"{seconds / yardstick_seconds:.2f} times {yardstick_name} ({yardstick_seconds:.2f} s)",
        flush=True,
    )


def main(photos: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if photos is None:
            (photos := scratch / "photos").mkdir()
            for number in range(20):
                shutil.copy(_BUNDLED, photos / f"{number}.jpg")
        files = list(map(str, find_images(photos).values()))
        segment_beside("decoding them", [sys.executable, "-c", _DECODE, *files], f"{len(files)} photos", photos)
        Image.open(_BUNDLED).resize((584, 584)).save(small := scratch / "small.png")
        segment_beside("importing TensorFlow", [sys.executable, "-c", "import tensorflow"], "One 584² photo", small)
        export = ["export", "vessels", "--int8", "--size", "544x544", "--calibrate", str(photos)]
        subprocess.run([*_RETSEG, *export, "--out", str(scratch / "vessels.tflite")], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
