"""How well each column agrees between photos of one eye. `python -m experiments.agreement` writes the file."""

import csv
from functools import cache
from pathlib import Path
from typing import NamedTuple

FILE = Path(__file__).with_suffix(".csv")


class Repeatability(NamedTuple):
    """Two photos of an unchanged eye differ by less than the smallest detectable change, 19 times in 20."""

    icc: float  # the intraclass correlation
    change: float | None  # that change, in the column's unit. None where that depends on the camera, as a pixel does
    share: float  # that change, as a share of the value


@cache
def repeatabilities() -> dict[str, Repeatability]:
    with FILE.open(encoding="utf-8", newline="") as file:
        return {
            row["column"]: Repeatability(
                float(row["icc"]), float(row["change"]) if row["change"] else None, float(row["share"])
            )
            for row in csv.DictReader(file)
        }


def exceeds_noise(column: str, before: float, after: float) -> bool | None:
    """Whether two photos' values differ by more than the smallest detectable change. None if that is not known."""
    known = repeatabilities().get(column)
    if known is None:
        return None
    smallest = known.share * (before + after) / 2 if known.change is None else known.change
    return abs(after - before) > smallest
