"""Pick photos from the public sets, and write them with new labels as a set of one's own."""

import csv
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

UNKNOWN = 9  # the index that the experiments ignore


def photos(folder: Path, *splits: str) -> list[Path]:
    return [photo for split in splits for photo in sorted((folder / split / "images").iterdir())]


def deepdrid(data: Path, split: str, wanted: Callable[[dict[str, str]], bool]) -> list[Path]:
    """The photos whose row in labels.csv is `wanted`."""
    with (data / "DeepDRiD/labels.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == split and wanted(row)]
    return [data / "DeepDRiD" / split / "images" / row["image"] for row in rows]


def spread(some: Sequence[Path], count: int) -> list[Path]:
    """Evenly through the list, since neighbours are often one person's eyes."""
    return [some[index] for index in np.unique(np.linspace(0, len(some) - 1, count).round().astype(int))]


def indices(photo: Path) -> np.ndarray:
    return np.asarray(Image.open(photo.parent.with_name("masks") / f"{photo.stem}.png"))


def grown(mask: np.ndarray, side_px: int) -> np.ndarray:
    return cv2.dilate(mask.astype(np.uint8), np.ones((side_px, side_px))) > 0


def write(folder: Path, photo: Path, label: np.ndarray) -> None:
    """The photo keeps its split."""
    images, masks = (folder / photo.parts[-3] / part for part in ("images", "masks"))
    for part in (images, masks):
        part.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(photo, images / photo.name)
    Image.fromarray(label.astype(np.uint8)).save(masks / f"{photo.stem}.png")
