"""Everything that decides a run, as it stands in an experiment's TOML file."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from retseg._support.errors import RetsegError
from retseg._support.settings import Settings, merged, read_toml
from retseg.images.frame import Scaling, Side
from retseg.inference.card import Window
from retseg.inference.loading import read_card
from retseg.inference.steps import CloseUp, FollowVessels
from retseg.models.architectures import ARCHITECTURES, architecture

Share = Annotated[float, Field(ge=0, le=1)]
Size = Annotated[tuple[Side, Side], BeforeValidator(lambda given: (given, given) if isinstance(given, int) else given)]
# Fine-tuning keeps these of the patches' settings, so that it does not forget other cameras.
INHERITED = ("size", "batch", "magnify", "degrade", "frames", "paste", "reflections", "haloes", "bright")


class Patches(Settings):
    size: Size = (128, 128)  # height, width
    batch: int = Field(4, ge=1)
    focus: Share = 0.5  # drawn to a rare class, where there is one
    bright: Share = 0  # of the others, drawn to a bright place such as the disc, which can pass for an exudate
    mistakes: Share = 0  # of the others, drawn to what the model to start from marks falsely
    flips: bool = True
    upright: bool | None = None  # never upside down or on its side; by default for sections with exclusive classes
    warp: Share = 0.6  # rotated and scaled; the others stay as sharp as the photo
    rotation: float = Field(180, ge=0, le=180)  # degrees either way; at most 10 when upright
    scale: float = Field(1.25, ge=1, le=4)  # factor either way
    shear: float = Field(0, ge=0, le=3)  # rows per column either way, as a tilted retina lies in an OCT scan
    magnify: Share = 0  # enlarged about twofold, as a narrow field is at the working scale
    colour: float = Field(1, ge=0, le=3)  # strength
    degrade: Share = 0  # blurred, compressed, unevenly lit, narrowed or grey
    distract: Share = 0  # given drawn lesions, choroid or lettering, which the labels leave out
    frames: Share = 0  # cut from small whole frames, surround included, as a device file gets them
    paste: Share = 0  # given another photo's lesions, with their labels
    haloes: Share = 0  # given a pale ring around the disc, which the labels leave out
    reflections: Share = 0  # given a round, bright reflection that could pass for a disc


class TrainingScaling(Scaling):
    close_up_px: Side | None = None


class Optimiser(Settings):
    name: Literal["muon", "adam"] = "muon"
    learning_rate: float = Field(5e-3, gt=0)
    weight_decay: float = Field(0.03, ge=0)
    decay: float | None = Field(None, gt=0, le=1)  # factor after every `decay_epochs`; by default a straight line to 0
    decay_epochs: int = Field(1, ge=1)


class Experiment(Settings):
    format_version: Literal[1] = 1
    model: str
    options: dict[str, Any] = {}
    start_from: str | None = None  # a preset or a run
    steps: int = Field(2000, ge=1)
    epochs: int = Field(10, ge=1)  # validations and checkpoints
    frozen: Share = 1  # of the epochs, for a pretrained encoder
    loss: str = "cross-entropy+dice"
    optimiser: Optimiser = Optimiser()
    patches: Patches = Patches()
    scaling: TrainingScaling = TrainingScaling()
    window: Window | None = None  # by default the patch
    flips_up_to_px: int = Field(0, ge=0)  # as on the card
    follow_vessels: bool = False  # likewise
    train_on_val: bool = False  # for a last run, once all is chosen
    folds: int | None = Field(None, ge=2)
    seed: int = Field(0, ge=0, lt=2**32)
    xla: bool | None = None  # by default on a GPU
    mixed_precision: bool | None = None  # likewise

    @property
    def epoch_ends(self) -> list[int]:
        """The step at which each epoch ends."""
        epochs = min(self.epochs, math.ceil(self.steps / 20))
        return [round(self.steps * (epoch + 1) / epochs) for epoch in range(epochs)]

    def describe(self) -> str:
        height, width = self.patches.size
        return (
            f"{self.steps:,} steps of {self.patches.batch} patches of {height}×{width}; loss {self.loss}; "
            f"{self.optimiser.name} at {self.optimiser.learning_rate:g}; seed {self.seed}."
        )


def read_experiment(model_or_file: str | None, changes: dict[str, Any] | None = None) -> Experiment:
    """An architecture's default recipe; over it the model to start from, then the file, then `changes`."""
    if model_or_file is None:
        if not (changes and changes.get("start_from")):
            raise RetsegError("name an architecture or an experiment's file, or a model to fine-tune with --from")
        model_or_file = read_card(str(changes["start_from"])).architecture
    is_file = model_or_file not in ARCHITECTURES and model_or_file.lower().endswith(".toml")
    if is_file and not Path(model_or_file).is_file():
        raise RetsegError(f"{model_or_file} does not exist")
    given = merged(read_toml(Path(model_or_file)) if is_file else {"model": model_or_file}, changes or {})
    name = Experiment.parse(given, model_or_file).model
    architecture(name)
    recipe = read_toml(Path(__file__).with_name("recipes.toml"))[name]
    if start := given.get("start_from"):
        recipe = merged(recipe, _fine_tuning(start, Experiment.parse(recipe | {"model": name}, name)))
    settings = merged(recipe, given)
    experiment = Experiment.parse(settings, model_or_file)
    if experiment.window and "size" not in settings["window"]:
        return experiment.but(window=experiment.window.but(size=experiment.patches.size))
    return experiment


def _fine_tuning(start: str, recipe: Experiment) -> dict[str, Any]:
    """What starting from that model changes in a default recipe."""
    card = read_card(start)
    if card.architecture != recipe.model:
        raise RetsegError(f"{start} is a {card.architecture} network, so it cannot start {recipe.model}")
    changes: dict[str, Any] = card.model_dump(include={"options", "scaling", "flips_up_to_px"})
    changes["follow_vessels"] = bool(card.step(FollowVessels))
    changes["scaling"]["close_up_px"] = (close_up := card.step(CloseUp)) and close_up.side_px
    changes |= {"steps": recipe.steps // 4, "optimiser": {"learning_rate": recipe.optimiser.learning_rate / 4}}
    changes["patches"] = {name: value for name, value in card.training.get("patches", {}).items() if name in INHERITED}
    if architecture(recipe.model).pools:
        changes["patches"]["size"] = card.window.size
    else:
        changes["window"] = card.window.model_dump()
    return changes
