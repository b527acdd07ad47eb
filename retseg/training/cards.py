"""The card of a model that is about to be trained."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from retseg._support.progress import say
from retseg.datasets import Dataset
from retseg.images.appearance import AppearanceRange, appearance_of
from retseg.images.frame import Scaling
from retseg.images.photo import Photo
from retseg.inference.card import TERMS, Card, masks_of
from retseg.inference.loading import load
from retseg.inference.outputs import Point
from retseg.inference.steps import SeparateCells
from retseg.models.architectures import POOL_PX
from retseg.training.experiment import Experiment, Patches
from retseg.training.values import Valued


def card_for(
    data: Dataset,
    *,
    size: int | tuple[int, int] = 128,
    parent: Card | None = None,
    outputs: Sequence[Valued] = (),
    borrowed: Sequence[Card] = (),
    **fields: Any,
) -> Card:
    """The card for training on patches of `size`, with the data's masks and any further `outputs`.

    It takes over the photos, credits and terms of the data's teachers, of a fine-tuned `parent` and of models whose
    weights were `borrowed`; and those of the parent's steps and thresholds that still apply.
    """
    scheme = data.scheme
    elders = ([parent] if parent else []) + [*borrowed] + [load(name).card for name in data.teachers]
    known: dict[str, Any] = {
        # The loss and the patches rely on this order: first the planes that vary from pixel to pixel.
        "outputs": (*masks_of(scheme.names), *sorted(outputs, key=lambda one: not isinstance(one, Point))),
        "task": scheme.task,
        "scaling": Scaling(fundus=bool(scheme.fundus)),
        "window": {"size": Patches.parse({"size": size}, "the card").size},
        "trained_on": sorted({one.fingerprint for one in data.train}.union(*(one.trained_on for one in elders))),
        "validated_on": sorted({one.fingerprint for one in data.val}.union(*(one.validated_on for one in elders))),
        "credits": tuple(dict.fromkeys([*(credit for one in elders for credit in one.credits), *data.credits])),
        "terms": " ".join(dict.fromkeys(one.terms for one in elders if one.terms not in ("", TERMS))) or TERMS,
    }
    if parent and scheme.task != "exclusive":
        known["thresholds"] = {name: level for name, level in parent.thresholds.items() if name in scheme.names}
    inherited = parent.steps if parent else ()
    steps = list(fields.pop("steps", inherited))
    card = Card.parse(known | fields, "the card")
    for step in (step for step in inherited if step in steps and step.misfit(card)):
        say(f"Leaving out the step {step.kind}, which {step.misfit(card)}.")
        steps.remove(step)
    if scheme.cells is not None:  # The data's own cells decide how to separate them.
        steps = [step for step in steps if not isinstance(step, SeparateCells)]
        steps += [SeparateCells(classes=(name,), **kind._asdict()) for name, kind in scheme.cell_kinds.items()]
    return card.but(steps=steps, appearance=() if card.scaling.fundus else _appearance(data, parent, borrowed))


def _appearance(data: Dataset, parent: Card | None, borrowed: Sequence[Card]) -> tuple[AppearanceRange, ...]:
    """A range for each set, and the elders'. A model of sections is not for the fundus photos that an elder saw."""
    elders = [one for one in (parent, *borrowed) if one and not one.scaling.fundus]
    if not all(one.appearance for one in elders):  # Nothing says what theirs were like, so none could be ruled out.
        return ()
    by_set = defaultdict(list)
    for sample in data.train:
        by_set[sample.source].append(appearance_of(Photo.read(sample.photo, fundus=False).pixels))
    inherited = [known for one in elders for known in one.appearance]
    return tuple(dict.fromkeys([*inherited, *map(AppearanceRange.of, by_set.values())]))


def card_of_run(
    experiment: Experiment,
    data: Dataset,
    defaults: dict[str, Any],
    parent: Card | None = None,
    borrowed: Sequence[Card] = (),
) -> Card:
    """It spells out the options' `defaults`, so that a later change of one cannot change this model."""
    options = defaults | experiment.options
    if POOL_PX in options:
        options[POOL_PX] = options[POOL_PX] or experiment.patches.size
    fields: dict[str, Any] = {
        "architecture": experiment.model,
        "options": {key: value for key, value in options.items() if key != "weights"},
        "flips_up_to_px": experiment.flips_up_to_px,
    }
    fields |= dict(experiment.card) | ({"window": experiment.window} if experiment.window else {})
    scaling = experiment.scaling.but(fundus=experiment.scaling.fundus and bool(data.scheme.fundus))
    return card_for(data, size=experiment.patches.size, parent=parent, borrowed=borrowed, scaling=scaling, **fields)
