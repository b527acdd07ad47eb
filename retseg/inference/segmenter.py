"""The first part of a photo's way: from its pixels, through networks and their steps, to findings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from retseg._support.errors import RetsegError
from retseg.anatomy import foreground
from retseg.images.frame import Frame, Scaling, read_for
from retseg.images.reading import PhotoSource
from retseg.inference.card import Card
from retseg.inference.findings import Findings
from retseg.inference.marks import Mark, Own, Predicted, Share, Winner
from retseg.inference.outputs import Mask
from retseg.inference.steps import HideLettering
from retseg.inference.steps.base import Draft
from retseg.inference.tiling import Predict, predict_tiled, tile_starts
from retseg.inference.uncertainty import uncertainty_of

_FLIPS = {1: (1,), 0: (0,), -1: (0, 1)}  # the axes, by their code in OpenCV, which flips RGB faster


class Segmenter:
    """A network with its card. Call it with a path, an array or a Pillow image."""

    def __init__(self, predict: Predict, card: Card, suppliers: Sequence["Segmenter"] = ()) -> None:
        """`suppliers` find the classes that the card's steps need, unless another model has."""
        self.predict, self.card, self.suppliers = predict, card, suppliers
        self.names = mask_names(card)

    def __call__(self, source: PhotoSource) -> Findings:
        return find(source, [self])

    def add_to(self, earlier: Findings, own: Mapping[str, np.ndarray] | None = None) -> Findings:
        """A user's `own` masks stand in for this model's, and its steps follow them."""
        own = own or {}
        given = earlier.with_own(own)
        for supplier in (one for one in self.suppliers if not set(one.names) <= set(earlier.marks)):
            given = supplier.add_to(given)
        frame = Frame.of(earlier.photo, self.card.scaling)
        first = draft = self.draft(frame, self.predict_view(frame.view()))
        values = {one.name: one.read(draft.planes, frame) for one in self.card.outputs if not isinstance(one, Mask)}
        for step in self.card.steps:
            draft = step(draft, self, given)
        look = first if draft.frame is frame else draft  # the network's last, which may be a close-up
        uncertainty = {name: uncertainty_of(look.planes[name], look.frame.field) for name in self.names}
        found = Findings(earlier.photo.hiding(draft.hidden), self._marks(draft), values, uncertainty)
        return earlier | _shared_out(found.with_own(own), draft, given)

    def _marks(self, draft: Draft) -> dict[str, Mark]:
        kind = Winner if self.card.task == "exclusive" else Predicted
        return {
            name: kind(mask, draft.frame, draft.planes[name], self.card.threshold(name))
            for name, mask in draft.masks.items()
        }

    def predict_view(self, view: np.ndarray) -> dict[str, np.ndarray]:
        """From (h, w, 3) bytes at working scale to the card's planes of (h, w) probabilities."""
        tiled = partial(predict_tiled, self.predict, window=self.card.window, mirror=not self.card.scaling.fundus)
        predicted = tiled(view)
        if max(view.shape[:2]) <= self.card.flips_up_to_px:
            for code, axes in _FLIPS.items():
                predicted += np.flip(tiled(cv2.flip(view, code)), axes)
            predicted /= 1 + len(_FLIPS)
        return dict(zip(self.card.planes, np.moveaxis(predicted, 2, 0), strict=True))

    def draft(self, frame: Frame, planes: Mapping[str, np.ndarray]) -> Draft:
        reduced = frame.reduced()
        if self.card.task == "exclusive":
            masks = self.decide({name: reduced.restore(planes[name]) for name in self.names})
        else:
            masks = {name: reduced.above(planes[name], self.card.threshold(name)) for name in self.names}
        return Draft(frame, planes, masks)

    def decide(self, probabilities: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Masks from the probabilities of all classes but an exclusive task's background."""
        if self.card.task != "exclusive":
            return {name: probabilities[name] > self.card.threshold(name) for name in self.names}
        planes = [probabilities[name] for name in self.names]
        winner = np.stack([1 - np.add.reduce(planes), *planes]).argmax(axis=0)
        return {name: winner == self.card.classes.index(name) for name in self.names}

    def bare(self) -> "Segmenter":
        """The network alone, without the steps that its card adds."""
        return Segmenter(self.predict, self.card.but(steps=())) if self.card.steps else self

    def as_device(self) -> "Segmenter":
        """As a camera runs the file: the whole frame resized to its input, in one pass."""
        whole = Scaling(fundus=False, resize=self.card.window.size)
        return Segmenter(self.predict, self.card.but(steps=(), scaling=whole, flips_up_to_px=0))


def _shared_out(found: Findings, draft: Draft, given: Findings) -> Findings:
    """With each share bound to the whole that it was cut from, which may be another model's."""
    marks = dict(found.marks)
    for name, whole in draft.shares.items():
        share = Share(draft.masks[name], draft.frame, draft.planes[name], marks.get(whole) or given.marks[whole])
        marks[name] = replace(mark, overruled=share) if isinstance(mark := marks[name], Own) else share
    return replace(found, marks=marks)


def mask_names(card: Card) -> tuple[str, ...]:
    used_up = [name for step in card.steps for name in step.uses_up]
    return tuple(name for name in foreground(card.classes, card.task) if name not in used_up)


def pixels_predicted(card: Card, size: tuple[int, ...]) -> int:
    """How many pass through the network for a view of this height and width, in all its tiles and mirror images."""
    window = card.window
    rows, columns = (len(tile_starts(*pair, window.overlap)) for pair in zip(size, window.size, strict=True))
    images = 1 + len(_FLIPS) if max(size) <= card.flips_up_to_px else 1
    return images * rows * columns * math.prod(window.size)


def find(source: PhotoSource, models: Sequence[Segmenter], own: Mapping[str, np.ndarray] | None = None) -> Findings:
    """What all the models find. A user's `own` masks stand in for theirs, and later models' steps follow them."""
    photo = read_for(source, [one.card.scaling for model in models for one in (model, *model.suppliers)])
    own = own or {}
    width, height = photo.field.size
    for name, mask in own.items():
        if mask.shape != (height, width):
            raise RetsegError(f"its {name} mask is {mask.shape[1]}x{len(mask)}, but its photo is {width}x{height}")
    found = Findings(photo)
    for model in sorted(models, key=lambda model: (not model.card.step(HideLettering), len(model.suppliers))):
        found = model.add_to(found, {name: own[name] for name in model.names if name in own})
    return replace(found, marks={name: found.marks[name] for model in models for name in model.names})
