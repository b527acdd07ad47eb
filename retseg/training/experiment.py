"""Everything that decides a run, as it stands in an experiment's TOML file."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import cycle
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from retseg._support.errors import RetsegError
from retseg._support.settings import Settings, merged, read_toml
from retseg.datasets import Scheme
from retseg.images.frame import Scaling, Side
from retseg.inference.card import Window
from retseg.inference.loading import read_card
from retseg.inference.outputs import Label, Mask, Point, Score
from retseg.inference.steps import AnyStep
from retseg.models.architectures import ARCHITECTURES, CUSTOM, POOL_PX, Pooling, architecture, pooling_of
from retseg.presets import PRESETS
from retseg.training.augment import Augmentations
from retseg.training.augment.base import Share
from retseg.training.migration import from_version_1, migrated
from retseg.training.sources import Source

_SHORTEST_EPOCH = 20  # steps

Size = Annotated[tuple[Side, Side], BeforeValidator(lambda given: (given, given) if isinstance(given, int) else given)]


class Patches(Settings):
    """Where patches are cut."""

    size: Size = (128, 128)  # height, width
    batch: int = Field(4, ge=1)
    focus: Share = 0.5  # drawn to a rare class, where there is one
    rare_below: Share = 0.02  # of the pixels
    bright: Share = 0  # of the others, drawn to a bright place such as the disc, which can pass for an exudate
    mistakes: Share = 0  # of the others, drawn to what the model to start from marks falsely
    mistaken_above: Share = 0.2  # the probability that counts as such a mark
    frames: Share = 0  # cut from small whole frames, surround included, as a device file gets them
    upright: bool | None = None  # never upside down or on its side; by default for sections with exclusive classes


class OnCard(Settings):
    steps: tuple[AnyStep, ...] = ()
    outputs: tuple[Annotated[Point | Label | Score, Field(discriminator="kind")], ...] = ()  # besides the data's masks


class Optimiser(Settings):
    name: Literal["muon", "adam"] = "muon"
    learning_rate: float = Field(5e-3, gt=0)
    weight_decay: float = Field(0.03, ge=0)
    decay: float | None = Field(None, gt=0, le=1)  # factor after every `decay_epochs`; by default a straight line to 0
    decay_epochs: int = Field(1, ge=1)


class Experiment(Settings):
    format_version: Literal[3] = 3
    model: str
    options: dict[str, Any] = {}
    start_from: str | None = None  # a preset or a run
    data: tuple[Source, ...] = ()
    card: OnCard = OnCard()
    steps: int = Field(2000, ge=1)
    epochs: int = Field(10, ge=1)  # checkpoints, and at most so many validations
    keep: Literal["best", "last"] = "best"  # of the epochs; a few validation photos cannot tell near ones apart
    frozen: Share = 1  # of the epochs, for a pretrained encoder
    frozen_norms: bool = False  # batch norm keeps its statistics, which a batch of a few patches would shake
    loss: str = "cross-entropy+dice"
    optimiser: Optimiser = Optimiser()
    patches: Patches = Patches()
    augment: Augmentations = Augmentations()
    scaling: Scaling = Scaling()
    window: Window | None = None  # by default the patch
    flips_up_to_px: int = Field(0, ge=0)  # as on the card
    train_on_val: bool = False  # for a last run, once all is chosen
    folds: int | None = Field(None, ge=2)
    seed: int = Field(0, ge=0, lt=2**32)
    seeds: int | None = Field(None, ge=1, le=100)  # so many runs, from `seed` on
    xla: bool | None = None  # by default on a GPU
    mixed_precision: bool | None = None  # likewise
    own: dict[str, str] | None = None  # a fingerprint of each part that a script brought

    @property
    def _epochs(self) -> int:
        return min(self.epochs, math.ceil(self.steps / _SHORTEST_EPOCH))

    @property
    def epoch_steps(self) -> int:
        """The last epoch of a phase may have fewer."""
        return math.ceil(self.steps / self._epochs)

    @property
    def thaw_step(self) -> int:
        return round(self.steps * round(self.frozen * self._epochs) / self._epochs)

    def heirlooms(self) -> dict[str, Any]:
        """What the card records for fine-tuning to keep."""
        patches = self.patches.model_dump(include={"size", "batch", "frames", "bright"})
        augment = {name: dict(one) for name, one in self.augment if one.inherited}
        return {"patches": patches, "augment": augment, "frozen_norms": self.frozen_norms}

    def with_classes(self, files: Sequence[Path]) -> Self:
        if len(files) not in (0, 1, len(self.data)):
            raise RetsegError("give --classes once, or once for each --data")
        schemes = cycle([dict(Scheme.from_toml(file)) for file in files] or [{}])
        return self.but(data=[one.but(**scheme) for one, scheme in zip(self.data, schemes, strict=False)])

    def describe(self) -> str:
        (height, width), optimiser = self.patches.size, f"{self.optimiser.name} at {self.optimiser.learning_rate:g}"
        return (
            f"{self.steps:,} steps of {self.patches.batch} patches of {height}×{width}; loss {self.loss}; "
            f"{'your optimiser' if 'optimiser' in (self.own or ()) else optimiser}; seed {self.seed}."
        )


def read_experiment(
    model_or_file: str | None, changes: dict[str, Any] | None = None, data: Sequence[Path] = ()
) -> Experiment:
    """An architecture's default recipe; over it the model to start from, then the file, then `changes`.

    `data` replaces the file's sets. One that has an entry's name is that set in another place, and keeps its settings.
    """
    changes = changes or {}
    if model_or_file is None:
        if not changes.get("start_from"):
            raise RetsegError("name an architecture or an experiment's file, or a model to fine-tune with --from")
        model_or_file = read_card(str(changes["start_from"])).architecture
    is_file = model_or_file not in ARCHITECTURES and model_or_file.lower().endswith(".toml")
    own: dict[str, Any] = _read_file(Path(model_or_file)) if is_file else {"model": model_or_file}
    if data:
        entries = {Path(str(one.get("path"))).name: one for one in _entries(own)}
        own["data"] = [entries.get(path.name, {}) | {"path": str(path)} for path in data]
    given = Experiment.parse(merged(own, changes), model_or_file)
    if given.model != CUSTOM:
        architecture(given.model)
    recipe = read_toml(Path(__file__).with_name("recipes.toml"))[given.model] | {"model": given.model}
    if given.start_from or "format_version" in own:  # A parent, or a run's own file, has settled the network.
        recipe.pop("options", None)
    inherited = _fine_tuning(given.start_from, Experiment.parse(recipe, given.model)) if given.start_from else {}
    if given.card.outputs and (size := given.scaling.resize):  # They speak of the whole frame.
        inherited = merged(inherited, {"patches": {"size": size}, "window": {"size": size}})
    elif given.scaling.resize and pooling_of(given.model) is Pooling.WINDOWS:
        inherited = merged(inherited, {"window": {"size": given.scaling.resize}})
    settings = reduce(merged, (recipe, inherited, own, changes))
    experiment = Experiment.parse(settings, model_or_file)
    if experiment.window and "size" not in settings["window"]:
        return experiment.but(window=experiment.window.but(size=experiment.patches.size))
    is_chosen = given.window and "size" in given.window.model_fields_set
    if experiment.window and not is_chosen and pooling_of(given.model) is Pooling.WINDOWS:
        # A smaller tile would not hold a patch's statistics.
        roomy = tuple(map(max, experiment.window.size, experiment.patches.size))
        return experiment.but(window=experiment.window.but(size=roomy))
    return experiment


def _read_file(file: Path) -> dict[str, Any]:
    def found(path: Path) -> Path:
        return path if path.exists() and not (file.parent / path).exists() else file.parent / path

    if not file.is_file():
        raise RetsegError(f"{file} does not exist")
    return with_paths(migrated(read_toml(file)), found)


def with_paths(table: dict[str, Any], move: Callable[[Path], object]) -> dict[str, Any]:
    """An experiment's settings with each of their paths moved."""
    table = dict(table)
    for key in ("path", "classes", "table", "start_from", "teacher"):
        is_preset = key in ("start_from", "teacher") and table.get(key) in (*PRESETS, "frangi")
        if isinstance(table.get(key), str) and not is_preset:
            table[key] = str(move(Path(table[key])))
    return table | {"data": [with_paths(entry, move) for entry in _entries(table)]} if "data" in table else table


def _entries(table: dict[str, Any]) -> list[dict[str, Any]]:
    entries = table.get("data", [])
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise RetsegError('name each data set in an entry of its own: [[data]], and below it path = "DIR"')
    return entries


def _fine_tuning(start: str, recipe: Experiment) -> dict[str, Any]:
    """What starting from that model changes in a default recipe."""
    card = read_card(start)
    if CUSTOM in (card.architecture, recipe.model):
        raise RetsegError(f"for a model of your own, pass retseg.load_keras({start!r}) to retseg.train, and no start")
    if card.architecture != recipe.model:
        raise RetsegError(f"{start} is a {card.architecture} network, so it cannot start {recipe.model}")
    changes: dict[str, Any] = card.model_dump(include={"options", "scaling", "flips_up_to_px"})
    changes["card"] = OnCard.parse(
        {"steps": card.steps, "outputs": [one for one in card.outputs if not isinstance(one, Mask)]}, start
    ).model_dump()
    changes |= {"steps": recipe.steps // 4, "optimiser": {"learning_rate": recipe.optimiser.learning_rate / 4}}
    changes["options"].pop(POOL_PX, None)  # It follows the new patches.
    changes["frozen_norms"] = card.training.get("frozen_norms", False)
    heirlooms = from_version_1({table: card.training.get(table, {}) for table in ("patches", "augment")})
    if pooling_of(recipe.model) is Pooling.WHOLE:
        return changes | merged(heirlooms, {"patches": {"size": card.window.size}})
    if POOL_PX in card.options:
        heirlooms = merged(heirlooms, {"patches": {"size": card.options[POOL_PX]}})
    return changes | heirlooms | {"window": dict(card.window)}
