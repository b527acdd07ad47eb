"""The models that label a recipe's photos."""

import subprocess
from functools import cache
from pathlib import Path

from retseg.inference.loading import load
from retseg.inference.segmenter import Segmenter

ROOT = Path(__file__).parents[2]


def teacher_path(name: str, work: Path) -> Path:
    """`vessels@8a54bb2` is that preset as the commit released it, and `stage-1` an earlier stage of the same recipe."""
    preset, is_released, commit = name.partition("@")
    if not is_released:
        return work / name
    file = work / "teachers" / f"{name}.tflite"
    if not file.exists():
        command = ["git", "show", f"{commit}:retseg/presets/{preset}/model.tflite"]
        content = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    return file


@cache
def teacher(name: str, work: Path) -> Segmenter:
    return load(teacher_path(name, work), threads=1)
