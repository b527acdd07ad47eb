"""How far the widths of matched vessels differ between two photos of an unchanged eye.

`python -m experiments.visits` writes the file.
"""

import csv
from functools import cache
from pathlib import Path

FILE = Path(__file__).with_suffix(".csv")


@cache
def width_noise() -> dict[str, float]:
    """By class, the share that 95% of such changes stay within."""
    with FILE.open(encoding="utf-8", newline="") as file:
        return {row["class"]: float(row["limit"]) for row in csv.DictReader(file)}
