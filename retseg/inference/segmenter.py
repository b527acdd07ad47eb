"""From a photo to masks at its own size."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from retseg.images.field import Field
from retseg.images.frame import Frame
from retseg.images.overlay import overlay
from retseg.images.photos import PhotoSource, read_photo
from retseg.inference.card import Card
from retseg.inference.tiling import Predict, predict_tiled
from retseg.task import foreground


@dataclass(frozen=True, repr=False)
class Result:
    """(H, W) arrays by class name: boolean `masks` and float32 `probabilities`, both zero outside the `field`."""

    photo: Image.Image
    field: Field
    masks: dict[str, np.ndarray]
    probabilities: dict[str, np.ndarray]

    @property
    def mask(self) -> np.ndarray:
        """Pixels of any class."""
        return np.logical_or.reduce(list(self.masks.values()))

    def overlay(self) -> Image.Image:
        return overlay(self.photo, self.masks)

    def __repr__(self) -> str:
        return f"Result({self.photo.width}×{self.photo.height}: {', '.join(self.masks)})"


class Segmenter:
    """Call it with a path, an array or a Pillow image."""

    def __init__(self, predict: Predict, card: Card) -> None:
        self.predict, self.card = predict, card

    def __call__(self, source: PhotoSource) -> Result:
        photo, card = read_photo(source), self.card
        frame = Frame.of(photo, card.scaling)
        predicted = self.predict_view(frame.view(photo))
        planes = {name: frame.restore(predicted[..., index]) for index, name in enumerate(card.classes)}
        names = foreground(card.classes, card.task)
        if card.task == "exclusive":
            # Outside the field all are zero, and the tie goes to the background.
            winner = np.argmax(list(planes.values()), axis=0)
            masks = {name: winner == card.classes.index(name) for name in names}
        else:
            masks = {name: planes[name] > card.threshold(name) for name in names}
        return Result(photo, frame.field, masks, {name: planes[name] for name in names})

    def predict_view(self, view: np.ndarray) -> np.ndarray:
        """(h, w, 3) bytes at working scale to (h, w, classes) probabilities."""
        return predict_tiled(self.predict, view, self.card.window, mirror=not self.card.scaling.fundus)
