"""Time this checkout beside another, in turns, by CPU time and with one worker.

git worktree add ../earlier 8a54bb2
python -m experiments.bench.releases ../earlier --large data/HRF/images --small data/DRIVE/training/images
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from unittest import mock

from experiments.bench.__main__ import Run, run, run_retseg
from retseg.images.search import find_images

_HERE = Path(__file__).parents[2]
_CALL = "import sys, retseg\nfor path in sys.argv[1:]: retseg.measure(path)"


def beside(other: Path, title: str, work: Callable[[], Run]) -> None:
    runs = []
    for checkout in (other, _HERE):
        with chdir(checkout), mock.patch.dict(os.environ, PYTHONPATH=str(checkout)):
            runs.append(work())
    theirs, ours = runs
    print(
        f"{title}: {ours.cpu_seconds:.1f} s against {theirs.cpu_seconds:.1f} s, "
        f"or {ours.cpu_seconds / theirs.cpu_seconds:.2f} times; {ours.peak_mb:.0f} MB against {theirs.peak_mb:.0f} MB",
        flush=True,
    )


def compare_on(other: Path, folder: Path, most: int | None) -> None:
    photos = [str(path) for path in find_images(folder.resolve()).values()][:most]
    title = f"{len(photos)} photos of {folder}"
    beside(other, f"segment, {title}", lambda: run_retseg("segment", *photos, "--workers", 1))
    beside(other, f"measure, {title}", lambda: run_retseg("measure", *photos, "--workers", 1))
    beside(other, f"retseg.measure, {title}", lambda: run([sys.executable, "-c", _CALL, *photos]))


def second_run(count: int) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        run([sys.executable, str(Path(__file__).with_name("large_study.py")), folder, str(count)])
        return run([sys.executable, "-m", "retseg", "measure", f"{folder}/photos", "--out", f"{folder}/study"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="another checkout")
    parser.add_argument("--large", type=Path, help="a folder of large photos")
    parser.add_argument("--small", type=Path, help="and one of small photos")
    parser.add_argument("--most", type=int, help="photos of each")
    parser.add_argument("--study", type=int, help="also time a second run over so many photos")
    given = parser.parse_args()
    other = given.other.resolve()
    for folder in filter(None, (given.large, given.small)):
        compare_on(other, folder, given.most)
    if given.study:
        beside(other, f"a second run over {given.study:,} photos", lambda: second_run(given.study))


if __name__ == "__main__":
    main()
