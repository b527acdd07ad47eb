"""The values of photos that have been measured, kept on disk."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from retseg._support.files import write_text
from retseg.analysis.eye import Eye
from retseg.analysis.models import Models
from retseg.analysis.row import dictionary
from retseg.measures.declared import Column

Values = dict[str, float]  # without the empty cells, and with none at all for a photo that is not ok
HEADLINES = (
    *("vessel_density", "vessel_density_posterior_pole", "fractal_dimension", "tortuosity", "calibre_dd"),
    *("crae_dd", "crve_dd", "avr", "artery_arcade_width_dd", "vein_arcade_width_dd", "arcade_avr"),
    "cup_to_disc_vertical",
)


@dataclass
class Store:
    folder: Path
    models: Models

    @cached_property
    def columns(self) -> dict[str, Column]:
        return dictionary(self.models, metric=True)

    def values(self, name: str, measure: Callable[[], Values]) -> Values:
        """`measure` is called only if they are not kept."""
        path = self.folder / self.models.hash[:12] / f"{name}.json"
        if not path.exists():
            write_text(path, json.dumps(measure()))
        return json.loads(path.read_text())


def values_of(eye: Eye) -> Values:
    return numbers_in(eye.values) if eye.status == "ok" else {}


def numbers_in(cells: Mapping[str, object]) -> Values:
    return {name: value for name, value in cells.items() if isinstance(value, int | float)}


def pairs_of(column: str, pairs: list[tuple[Values, Values]]) -> np.ndarray:
    """(N, 2), where both are filled."""
    return np.reshape(
        [(one[column], other[column]) for one, other in pairs if column in one and column in other], (-1, 2)
    )
