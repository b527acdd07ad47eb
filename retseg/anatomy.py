"""What a model tells apart."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator

# binary: one class. exclusive: each pixel has exactly one class, and the first is the background.
# overlapping: each class is present or absent on its own.
Task = Literal["binary", "exclusive", "overlapping"]

_TAKEN = (
    *("overlays", "probabilities", "report", "thickness_profiles", "cell_tables", "mean"),
    *("results.csv", "columns.csv", "report.html", "retseg.json", "progress.sqlite"),
)


def _usable_as_folder(name: str) -> str:
    if not re.fullmatch(r"\w([\w +().-]{0,62}[\w+)])?", name) or name.lower() in _TAKEN:
        raise ValueError(f"{name!r} cannot name a class: it becomes a folder, so use letters, digits, spaces, _ and -")
    return name


ClassName = Annotated[str, AfterValidator(_usable_as_folder)]


def foreground(classes: tuple[str, ...], task: Task) -> tuple[str, ...]:
    """The classes that get a mask."""
    return classes[1:] if task == "exclusive" else classes
