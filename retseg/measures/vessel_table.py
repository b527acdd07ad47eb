"""A row for each artery and vein in zone B."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from retseg.anatomy import ARTERIES, VEINS, structure
from retseg.measures.declared import LENGTH
from retseg.measures.equivalents import MOST_VESSELS
from retseg.measures.fundus import Fundus

COLUMNS = ("kind", "rank", "x_px", "y_px", *(f"width{unit.suffix}" for unit in LENGTH), "in_equivalent", "in_avr")


def vessel_rows(fundus: Fundus, values: Mapping[str, float]) -> Iterator[dict[str, Any]]:
    """Only of a kind whose equivalent is among the `values`, and in the same units."""
    for name in (ARTERIES, VEINS):
        equivalent = structure(name).equivalent
        units = [unit.suffix for unit in LENGTH if math.isfinite(values.get(equivalent + unit.suffix, math.nan))]
        if not units:
            continue
        paired = min(MOST_VESSELS, *map(len, fundus.trunks.values())) * math.isfinite(values["avr"])
        for rank, trunk in enumerate(fundus.trunks[name], 1):
            x, y = (trunk.points[len(trunk.points) // 2] / fundus.spacing).round(1).tolist()
            widths = trunk.width / np.array([1, fundus.spacing[0], 2 * fundus.disc.radius])
            yield (
                {"kind": structure(name).singular, "rank": rank, "x_px": x, "y_px": y}
                | {
                    f"width{unit.suffix}": float(width)
                    for unit, width in zip(LENGTH, widths, strict=True)
                    if unit.suffix in units
                }
                | {"in_equivalent": int(rank <= MOST_VESSELS), "in_avr": int(rank <= paired)}
            )
