"""How well each column agrees between two photos of one eye.

`python -m experiments.agreement.repeats` writes the file.
"""

import csv
from functools import cache
from pathlib import Path

FILE = Path(__file__).with_suffix(".csv")


@cache
def repeatabilities() -> dict[str, float]:
    with FILE.open(encoding="utf-8", newline="") as file:
        return {row["column"]: float(row["icc"]) for row in csv.DictReader(file)}
