"""The models that label a recipe's photos, or that it starts from."""

import subprocess
from functools import cache
from pathlib import Path

from retseg.inference.loading import TFLITE_FILE, load
from retseg.inference.segmenter import Segmenter
from retseg.presets import WEIGHTS_FILE

ROOT = Path(__file__).parents[2]


def teacher_path(name: str, work: Path) -> Path:
    """`vessels@8a54bb2` is that preset as it was at that commit."""
    preset, commit = name.split("@")
    folder = work / "teachers" / name
    folder.mkdir(parents=True, exist_ok=True)
    for file in (folder / one for one in (TFLITE_FILE, WEIGHTS_FILE) if not (folder / one).exists()):
        command = ["git", "show", f"{commit}:retseg/presets/{preset}/{file.name}"]
        file.write_bytes(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)
    return folder


@cache
def teacher(name: str, work: Path) -> Segmenter:
    return load(teacher_path(name, work), threads=1)
