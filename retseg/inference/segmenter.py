"""From a photo to masks at its own size."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image

from retseg.anatomy import foreground
from retseg.images.cells import marked_rows, number, separate, spread
from retseg.images.field import Field
from retseg.images.frame import Frame, Scaling, Scene
from retseg.images.overlay import overlay
from retseg.images.reading import PhotoSource
from retseg.inference.card import Card
from retseg.inference.tiling import Predict, predict_tiled


class Planes(Mapping[str, np.ndarray]):
    """Arrays that are made when asked for: at a large photo's size, all of them at once take gigabytes."""

    def __init__(self, makers: dict[str, Callable[[], np.ndarray]]) -> None:
        self.makers = makers

    def __getitem__(self, name: str) -> np.ndarray:
        return self.makers[name]()

    def __iter__(self) -> Iterator[str]:
        return iter(self.makers)

    def __len__(self) -> int:
        return len(self.makers)


@dataclass(frozen=True, repr=False)
class Result:
    """(H, W) arrays by class name: boolean `masks` and float32 `probabilities`, both zero outside the `field`."""

    preview: Image.Image  # the photo; a large JPEG at reduced size
    field: Field
    masks: dict[str, np.ndarray]
    probabilities: Planes

    @property
    def mask(self) -> np.ndarray:
        """Pixels of any class."""
        return np.logical_or.reduce(list(self.masks.values()))

    def overlay(self) -> Image.Image:
        return overlay(self.preview, self.masks, self.field)

    def __repr__(self) -> str:
        return f"Result({self.field.size[0]}×{self.field.size[1]}: {', '.join(self.masks)})"


class Segmenter:
    """Call it with a path, an array or a Pillow image."""

    def __init__(self, predict: Predict, card: Card) -> None:
        self.predict, self.card = predict, card
        self.names = foreground(card.classes, card.task)

    def __call__(self, source: PhotoSource | Scene) -> Result:
        scene = Scene.of(source)
        if self not in scene.results:
            scene.results[self] = self._segment(scene)
        return scene.results[self]

    def _segment(self, scene: Scene) -> Result:
        frame = Frame.read(scene, self.card.scaling)
        probabilities = self._restored(frame, self.predict_view(frame.view()))
        return Result(frame.photo, frame.field, self.decide(probabilities), probabilities)

    def _restored(self, frame: Frame, predicted: np.ndarray) -> Planes:
        planes = dict(zip(self.card.classes, np.moveaxis(predicted, 2, 0), strict=True))
        return Planes({name: partial(frame.restore, planes[name]) for name in self.names})

    def decide(self, probabilities: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Masks from the probabilities of all classes but an exclusive task's background."""
        if self.card.task != "exclusive":
            return {name: self._mask(name, probabilities[name]) for name in self.names}
        planes = [probabilities[name] for name in self.names]
        winner = np.stack([1 - np.add.reduce(planes), *planes]).argmax(axis=0)
        return {name: winner == index for index, name in enumerate(self.names, 1)}

    def _mask(self, name: str, probabilities: np.ndarray) -> np.ndarray:
        mask, cells = probabilities > self.card.threshold(name), self.card.cells
        if self.card.least_peak and mask.any():
            rows = marked_rows(mask)
            parts = number(mask[rows])[0][mask[rows]]
            mask[mask] = np.isin(parts, parts[probabilities[mask] > self.card.least_peak])
        if cells is None:
            return mask
        if cells.labels == "dots":
            return separate(mask, cells.diameter_px, probabilities)
        # The threshold is the one that counts best. The cells' size must not depend on it.
        return spread(separate(mask, cells.diameter_px), mask | (probabilities > 0.5), probabilities, cells.diameter_px)

    def bare(self) -> "Segmenter":
        """The network alone, without the steps that its card adds."""
        scaling = self.card.scaling.but(close_up_px=None)
        return Segmenter(self.predict, self.card.but(scaling=scaling, follow_vessels=False, cells=None, least_peak=0))

    def as_device(self) -> "Segmenter":
        """As a camera runs the file: the whole frame resized to its input, in one pass."""
        whole = Scaling(fundus=False, resize=self.card.window.size)
        return Segmenter(self.predict, self.bare().card.but(scaling=whole, flips_up_to_px=0))

    def predict_view(self, view: np.ndarray) -> np.ndarray:
        """(h, w, 3) bytes at working scale to (h, w, classes) probabilities."""
        tiled = partial(predict_tiled, self.predict, window=self.card.window, mirror=not self.card.scaling.fundus)
        if max(view.shape[:2]) > self.card.flips_up_to_px:
            return tiled(view)
        return np.mean([tiled(view[::down, ::across])[::down, ::across] for down in (1, -1) for across in (1, -1)], 0)
