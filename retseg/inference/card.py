"""The card that travels with a model: all that is needed to use it rightly, and where it came from."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, StringConstraints, computed_field, model_validator

from retseg._support.errors import RetsegError
from retseg._support.files import write_text
from retseg._support.settings import Settings
from retseg._support.version import __version__
from retseg.anatomy import Task
from retseg.images.appearance import AppearanceRange
from retseg.images.frame import Scaling, Side
from retseg.inference.outputs import Label, Mask, Output
from retseg.inference.steps import AnyStep
from retseg.models.architectures import POOL_PX, Pooling, pooling_of

FORMAT_VERSION = 3
TERMS = "Research software, not a medical device. The terms of the training data apply to these weights."
_Step = TypeVar("_Step")
# float16 halves the stored weights. int8 leaves the first and last steps in float, and full-integer nothing.
Precision = Literal["float32", "float16", "int8", "full-integer"]
INTEGER: tuple[Precision, ...] = ("int8", "full-integer")
Fingerprint = Annotated[str, StringConstraints(pattern="^[0-9a-f]{64}$")]


class Window(Settings):
    size: tuple[Side, Side] = (256, 256)  # height, width
    overlap: float = Field(0.25, ge=0, le=0.75)  # at least this share of a side


class Card(Settings):
    format_version: int = FORMAT_VERSION
    retseg_version: str = __version__
    architecture: str = "custom"
    options: dict[str, Any] = {}
    outputs: tuple[Output, ...] = Field(min_length=1)
    task: Task = "binary"
    preprocessing: str = "8-bit RGB at the working scale; all normalisation is inside the model"
    scaling: Scaling = Scaling()
    window: Window = Window()
    flips_up_to_px: int = Field(0, ge=0)  # a view no longer than this is averaged over its four mirror images
    steps: tuple[AnyStep, ...] = ()
    thresholds: dict[str, Annotated[float, Field(gt=0, lt=1)]] = {}  # 0.5 for a class that is not listed
    precision: Precision = "float32"
    training: dict[str, Any] = {}  # back end, device and budget
    scores: dict[str, dict[str, float]] = {}  # by "data set/split"
    credits: tuple[str, ...] = ()
    terms: str = TERMS
    appearance: tuple[AppearanceRange, ...] = ()  # of each set of training images, unless they are fundus photos
    trained_on: tuple[Fingerprint, ...] = ()
    validated_on: tuple[Fingerprint, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if strangers := set(self.thresholds) - set(self.classes):
            raise ValueError(f"thresholds for {', '.join(sorted(strangers))}, which are not among the classes")
        if self.task == "exclusive" and self.planes != self.classes:
            raise ValueError("exclusive classes cannot go with points, labels or scores")
        if len({one.name for one in self.outputs}) < len(self.outputs):
            raise ValueError("two outputs have one name")
        if self.flips_up_to_px and any(isinstance(one, Label) and one.swaps for one in self.outputs):
            raise ValueError("flips_up_to_px would average away a label that swaps in a mirror")
        for step in self.steps:
            if misfit := step.misfit(self):
                raise ValueError(f"the step {step.kind} {misfit}")
        return self

    @classmethod
    def from_json(cls, text: bytes, source: object) -> "Card":
        try:
            version = (fields := json.loads(text))["format_version"]
            fields = _from_version_1(fields) if version == 1 else fields
            fields = _from_version_2(fields) if version in (1, 2) else fields
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise RetsegError(f"{source} does not hold a model card") from None
        if version not in (1, 2, FORMAT_VERSION):
            raise RetsegError(f"{source} has card format {version}, and this retseg reads {FORMAT_VERSION}; upgrade it")
        fields.pop("classes", None)
        return cls.parse(fields, source)

    @computed_field  # type: ignore[prop-decorator]  # It stands in card.json too, for a device's code.
    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(one.name for one in self.outputs if isinstance(one, Mask))

    @property
    def planes(self) -> tuple[str, ...]:
        """The channels of the network's tensor."""
        return tuple(name for one in self.outputs for name in one.planes)

    @property
    def needs(self) -> dict[str, str]:
        """The classes that its steps need and its network does not find, each with the preset that stands in."""
        return {name: preset for step in self.steps for name, preset in step.needs.items() if name not in self.classes}

    def only(self, classes: tuple[str, ...]) -> Self:
        """For a network that gives just these masks, with the steps and thresholds that concern them."""
        steps = tuple(filter(None, (step.only(classes) for step in self.steps)))
        thresholds = {name: level for name, level in self.thresholds.items() if name in classes}
        return self.but(outputs=masks_of(classes), steps=steps, thresholds=thresholds)

    def step(self, kind: type[_Step]) -> _Step | None:
        return next((step for step in self.steps if isinstance(step, kind)), None)

    def threshold(self, name: str) -> float:
        return self.thresholds.get(name, 0.5)

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"

    def save(self, path: Path) -> None:
        write_text(path, self.to_json())


def masks_of(classes: Iterable[str]) -> tuple[Any, ...]:
    return tuple({"kind": "mask", "name": name} for name in classes)


def options_from_version_2(options: dict[str, Any]) -> dict[str, Any]:
    """`eca = false` left ECA in `dual-attention`'s residual blocks."""
    return options | {"eca": "in-blocks"} if options.get("eca") is False else options


def _from_version_2(fields: dict[str, Any]) -> dict[str, Any]:
    """Its networks pooled over their whole window."""
    options = options_from_version_2(fields.get("options", {}))
    if pooling_of(fields.get("architecture", "")) is Pooling.WINDOWS:
        options = options | {POOL_PX: fields["window"]["size"]}
    return fields | {"format_version": 3, "options": options}


def _from_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    """It had only masks, and a field for each step."""
    side_px, following = fields.get("scaling", {}).pop("close_up_px", None), fields.pop("follow_vessels", False)
    least_peak, cells = fields.pop("least_peak", 0), fields.pop("cells", None)
    steps = (
        side_px and {"kind": "close-up", "side_px": side_px},
        following and {"kind": "follow-vessels"},
        least_peak and {"kind": "drop-faint-parts", "least_peak": least_peak},
        cells and {"kind": "separate-cells"} | cells,
    )
    return fields | {"format_version": 2, "outputs": masks_of(fields["classes"]), "steps": list(filter(None, steps))}
