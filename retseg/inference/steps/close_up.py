"""Find the optic disc in the whole photo, or say that there is none; then outline it and its cup in a close-up."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple

import cv2
import numpy as np

from retseg.images.frame import Frame, Side
from retseg.inference.findings import Findings
from retseg.inference.steps.base import Draft, Step

if TYPE_CHECKING:
    from retseg.inference.card import Card
    from retseg.inference.segmenter import Segmenter

CLOSE_UP_DIAMETERS = 1.6  # a close-up's side
CANDIDATES = 3
FAINTEST = 0.1  # probability that is worth a close-up
SURE = 0.5
_MOST_LOOKS, _SETTLED = 5, 0.05  # the latter in disc diameters
SMALLEST = 0.04  # of the field's diameter


class _Blob(NamedTuple):
    centre: np.ndarray  # x and y in the photo
    diameter: float
    confidence: float
    mask: np.ndarray  # in its frame


class _Look(NamedTuple):
    frame: Frame
    planes: dict[str, np.ndarray]
    blob: _Blob


class CloseUp(Step):
    """One network takes both looks. The first class is the disc, and the others lie within it."""

    kind: Literal["close-up"] = "close-up"
    side_px: Side

    def misfit(self, card: "Card") -> str:
        if card.task == "exclusive" or card.scaling.resize:
            return "needs overlapping classes, such as disc = [1, 2] and cup = 2, and no resize"
        return ""

    def __call__(self, draft: Draft, model: "Segmenter", earlier: Findings) -> Draft:
        look = max(self._looks(draft, model), key=lambda look: look.blob.confidence, default=None)
        if look is None or look.blob.confidence < SURE:
            return model.draft(draft.frame, dict.fromkeys(model.names, np.zeros((1, 1), np.float32)))
        planes = {name: _one_piece(look.frame, look.planes[name], model.card.threshold(name)) for name in model.names}
        close = model.draft(look.frame, planes)
        return close.with_masks(lambda name: close.masks[name] & close.masks[model.names[0]])

    def _looks(self, draft: Draft, model: "Segmenter") -> Iterator[_Look]:
        """Close-ups of the likeliest places. Their confidence counts both looks."""
        whole, first = draft.frame, model.names[0]
        overviews = [(whole, draft.planes[first])]
        if not whole.field.ellipse:  # With no rim, the photo may be a crop that the disc nearly fills.
            half = replace(whole, size=(max(1, whole.size[0] // 2), max(1, whole.size[1] // 2)))
            overviews.append((half, model.predict_view(half.view())[first]))
        for frame, plane in overviews:
            for blob in _blobs(frame, plane, max(FAINTEST, 0.3 * plane.max())):
                if look := self._look_closely(whole, blob, model):
                    confidence = (blob.confidence + look.blob.confidence) / 2
                    yield look._replace(blob=look.blob._replace(confidence=confidence))

    def _look_closely(self, whole: Frame, blob: _Blob, model: "Segmenter") -> _Look | None:
        for looks in range(1, _MOST_LOOKS + 1):
            side = CLOSE_UP_DIAMETERS * max(blob.diameter, 2 * SMALLEST * whole.field.diameter)
            frame = whole.close_up(blob.centre, side, self.side_px)
            planes = model.predict_view(frame.view())
            found = _blobs(frame, planes[model.names[0]], 0.5)
            if not found or found[0].diameter < SMALLEST * whole.field.diameter:
                return None
            # A close-up that is badly centred or too tight cuts the disc off.
            moved = np.hypot(*(found[0].centre - blob.centre)) + abs(found[0].diameter - blob.diameter) / 2
            blob = found[0]
            if looks > 1 and moved < _SETTLED * blob.diameter:
                break
        return _Look(frame, planes, blob)


def _one_piece(frame: Frame, plane: np.ndarray, threshold: float) -> np.ndarray:
    from scipy import ndimage  # slow to import

    plane = cv2.GaussianBlur(np.ascontiguousarray(plane), (0, 0), 1.5)
    if not (found := _blobs(frame, plane, threshold)):
        return plane
    filled = ndimage.binary_fill_holes(found[0].mask)
    return np.where(filled & ~found[0].mask, 1, plane) * ndimage.binary_dilation(filled, iterations=3)


def _blobs(frame: Frame, plane: np.ndarray, threshold: float) -> list[_Blob]:
    """The connected parts above a threshold, the weightiest first."""
    count, numbered, statistics, centres = cv2.connectedComponentsWithStats((plane > threshold).astype(np.uint8))
    weights = np.bincount(numbered.ravel(), plane.ravel(), count)
    blobs = []
    for part in 1 + np.argsort(-weights[1:])[:CANDIDATES]:
        mask, diameter = numbered == part, 2 * np.sqrt(statistics[part, cv2.CC_STAT_AREA] / np.pi) / frame.zoom
        blobs.append(_Blob(frame.to_photo(centres[part]), diameter, float(np.median(plane[mask])), mask))
    return blobs
