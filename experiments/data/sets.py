"""Pick photos and labels from a set that is laid out in folders."""

import csv
import re
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image


def photos(folder: Path, *splits: str) -> list[Path]:
    return [photo for split in splits for photo in sorted((folder / split / "images").iterdir())]


@cache
def facts_of(folder: Path) -> dict[str, dict[str, str]]:
    """The rows of its labels.csv, by photo."""
    with (folder / "labels.csv").open(encoding="utf-8", newline="") as file:
        return {row["image"]: row for row in csv.DictReader(file)}


def photos_where(folder: Path, split: str, column: str, pattern: str) -> list[Path]:
    rows = facts_of(folder)
    return [photo for photo in photos(folder, split) if re.fullmatch(pattern, rows[photo.name][column])]


def indices(photo: Path) -> np.ndarray:
    return np.asarray(Image.open(photo.parent.with_name("masks") / f"{photo.stem}.png"))
