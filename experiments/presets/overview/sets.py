"""The photos of the public sets, by split."""

from importlib.resources.abc import Traversable
from pathlib import Path

from retseg.datasets.reading import list_dataset

PUBLISHED = ("DRIVE", "STARE", "CHASE_DB1", "HRF", "IDRiD_A_Segmentation.zip")
FUNDUS = (*PUBLISHED, "ORDS-small", "ORVS", "ARIA", "AVRDB", "HEI-MED", "DeepDRiD")
SECTIONS = ("OCT_LAYERS", "MoNuSeg", "RGC")


def photos_of(data: Path, name: str, split: str) -> list[Traversable]:
    if name in PUBLISHED:
        return [sample.photo for sample in list_dataset(data / name).split(split)]
    return [*sorted((data / name / split / "images").iterdir())]
