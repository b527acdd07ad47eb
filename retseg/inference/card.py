"""The card that travels with a model: all that is needed to use it rightly, and where it came from."""

import json
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, model_validator

from retseg._support.errors import RetsegError
from retseg._support.files import write_text
from retseg._support.settings import Settings
from retseg._support.version import __version__
from retseg.anatomy import ClassName, Task
from retseg.images.cells import CellLabels
from retseg.images.frame import Scaling, Side

FORMAT_VERSION = 1
Fingerprint = Annotated[str, StringConstraints(pattern="^[0-9a-f]{64}$")]


class Window(Settings):
    size: tuple[Side, Side] = (256, 256)  # height, width
    overlap: float = Field(0.25, ge=0, le=0.75)  # at least this share of a side


class Cells(Settings):
    labels: CellLabels
    diameter_px: float = Field(ge=2, le=1000)


class Card(Settings):
    format_version: int = FORMAT_VERSION
    retseg_version: str = __version__
    architecture: str = "custom"
    options: dict[str, Any] = {}
    classes: tuple[ClassName, ...] = Field(min_length=1)
    task: Task = "binary"
    preprocessing: str = "8-bit RGB at the working scale; all normalisation is inside the model"
    scaling: Scaling = Scaling()
    window: Window = Window()
    flips_up_to_px: int = Field(0, ge=0)  # a view no longer than this is averaged over its four mirror images
    follow_vessels: bool = False  # arteries and veins share out the vessels preset's mask, one label to a vessel
    cells: Cells | None = None  # touching ones are separated
    thresholds: dict[str, Annotated[float, Field(gt=0, lt=1)]] = {}  # 0.5 for a class that is not listed
    least_peak: float = Field(0, ge=0, lt=1)  # a marked part that is nowhere this probable is dropped
    precision: str = "float32"
    training: dict[str, Any] = {}  # back end, device and budget
    scores: dict[str, dict[str, float]] = {}  # by "data set/split"
    credits: tuple[str, ...] = ()
    terms: str = "Research software, not a medical device. The terms of the training data apply to these weights."
    trained_on: tuple[Fingerprint, ...] = ()
    validated_on: tuple[Fingerprint, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if strangers := set(self.thresholds) - set(self.classes):
            raise ValueError(f"thresholds for {', '.join(sorted(strangers))}, which are not among the classes")
        if self.follow_vessels and (self.task, set(self.classes)) != ("overlapping", {"arteries", "veins"}):
            raise ValueError("follow_vessels needs the overlapping classes arteries and veins; set it to false")
        if self.scaling.close_up_px and (self.task == "exclusive" or self.scaling.resize):
            raise ValueError("close_up_px needs overlapping classes, such as disc = [1, 2] and cup = 2, and no resize")
        if self.cells and self.task == "exclusive":
            raise ValueError("cells cannot be exclusive classes")
        return self

    @classmethod
    def from_json(cls, text: bytes, source: object) -> "Card":
        try:
            version = json.loads(text)["format_version"]
        except (ValueError, KeyError, TypeError, RecursionError):
            raise RetsegError(f"{source} does not hold a model card") from None
        if version != FORMAT_VERSION:
            raise RetsegError(f"{source} has card format {version}, and this retseg reads {FORMAT_VERSION}; upgrade it")
        return cls.parse(text, source)

    def threshold(self, name: str) -> float:
        return self.thresholds.get(name, 0.5)

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"

    def save(self, path: Path) -> None:
        write_text(path, self.to_json())
