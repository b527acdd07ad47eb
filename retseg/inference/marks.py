"""What is marked of one class. It is held at the scale at which the photo is worked on, and enlarged when asked."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from retseg.images.field import Field
from retseg.images.frame import Frame, as_levels, shrink_mask
from retseg.images.photo import Photo

# Two shares add up to at least 1. Just under a half, rounding leaves no pixel to neither.
LEAST_SHARE = 0.49


@dataclass(frozen=True, eq=False)
class Mark:
    working: np.ndarray  # booleans, the size of the photo's `picture`

    def cover(self) -> np.ndarray:
        """To be measured: `working`, or bytes that say how much of each of its pixels a finer mask covers."""
        return self.working

    def enlarged(self) -> np.ndarray:
        """(H, W) booleans at the photo's own size."""
        raise NotImplementedError

    def probabilities(self) -> np.ndarray:
        """(H, W) float32, likewise."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Predicted(Mark):
    """A network's. Its `plane` of probabilities places the edge more finely than `working` can."""

    frame: Frame
    plane: np.ndarray
    threshold: float

    def enlarged(self) -> np.ndarray:
        frame = self.frame
        if frame.reduction == 1:
            return self.working
        mask = np.zeros(frame.field.size[::-1], bool)
        if self.working.any():
            boxed = mask[frame.field.window]
            _enlarge_into(boxed, self._levels(), frame.reduction)
            frame.field.clear_surround(boxed)
        return mask

    def probabilities(self) -> np.ndarray:
        return self.frame.restore(self.plane)

    def _levels(self) -> np.ndarray:
        """Bytes in the field's box, which pass 127 where the edge lies."""
        chances = self.frame.reduced().boxed(self.plane)
        levels = _as_bytes(chances, self.threshold)
        return _as_left_by_steps(levels, chances > self.threshold, self.working[self.frame.working_field.window])


class Winner(Predicted):
    """One of several exclusive classes, which no threshold parts."""

    def _levels(self) -> np.ndarray:
        return as_levels(self.working[self.frame.working_field.window])


@dataclass(frozen=True, eq=False)
class Share(Mark):
    """A part of a `whole`, as arteries are of vessels. Its `plane` says which, wherever the whole's edge may lie."""

    frame: Frame
    plane: np.ndarray
    whole: Mark

    def cover(self) -> np.ndarray:
        finer = self.whole.cover()
        return self.working if finer.dtype == bool else shrink_mask(self.enlarged(), finer.shape[::-1])

    def enlarged(self) -> np.ndarray:
        return self.cut_from(self.whole.enlarged())

    def cut_from(self, enlarged_whole: np.ndarray) -> np.ndarray:
        frame = self.frame
        if frame.reduction == 1:
            return self.working
        window = frame.working_field.window
        levels = share_levels(self.plane, frame.working_field)
        levels = _as_left_by_steps(levels, (levels > 127) & self.whole.working[window], self.working[window])
        mask = np.zeros(frame.field.size[::-1], bool)
        _enlarge_into(mask[frame.field.window], levels, frame.reduction)
        mask &= enlarged_whole
        return mask

    def probabilities(self) -> np.ndarray:
        return self.frame.restore(self.plane) * self.whole.probabilities()


@dataclass(frozen=True, eq=False)
class Own(Mark):
    """A user's, which stays as it was `given`. It may have `overruled` a model's."""

    given: np.ndarray
    overruled: Mark | None

    @classmethod
    def of(cls, mask: np.ndarray, photo: Photo, overruled: Mark | None) -> "Own":
        field = photo.field
        if field.hidden:  # A mask from elsewhere may trace the lettering.
            mask = mask & replace(Field.whole(field.size), hidden=field.hidden).mask()
        return cls(mask if photo.reduction == 1 else shrink_mask(mask, photo.picture.size) > 127, mask, overruled)

    def cover(self) -> np.ndarray:
        return self.given if self.given is self.working else shrink_mask(self.given, self.working.shape[::-1])

    def enlarged(self) -> np.ndarray:
        return self.given

    def probabilities(self) -> np.ndarray:
        return self.overruled.probabilities() if self.overruled else self.given.astype(np.float32)


def enlarged_in_turn(marks: Mapping[str, Mark]) -> Iterator[tuple[str, np.ndarray]]:
    """One at a time, as a huge photo's masks together take a gigabyte. A whole is kept for its shares."""
    needed = {mark.whole for mark in marks.values() if isinstance(mark, Share)}
    wholes = {whole: whole.enlarged() for whole in needed}
    for name, mark in marks.items():
        if isinstance(mark, Share):
            yield name, mark.cut_from(wholes[mark.whole])
        else:
            yield name, wholes[mark] if mark in wholes else mark.enlarged()


def share_levels(plane: np.ndarray, field: Field) -> np.ndarray:
    """Bytes in the field's box, which pass 127 where a share holds."""
    return cv2.resize(_as_bytes(plane, LEAST_SHARE), field.box_size)


def _as_bytes(chances: np.ndarray, threshold: float) -> np.ndarray:
    """With the threshold between 127 and 128."""
    gain = 127 / max(threshold, 1 - threshold)
    return cv2.addWeighted(chances, gain, chances, 0, 127.5 - gain * threshold, dtype=cv2.CV_8U)


def _as_left_by_steps(levels: np.ndarray, predicted: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Where a step has changed the mask, the probabilities no longer say where its edge lies."""
    changed = np.flatnonzero(predicted != mask)
    levels.flat[changed] = as_levels(mask.flat[changed])
    return levels


def _enlarge_into(boxed: np.ndarray, levels: np.ndarray, factor: int) -> None:
    """Into a blank mask, and only around what is marked, which for a disc is a hundredth of the photo."""
    left, top, width, height = cv2.boundingRect((levels > 127).view(np.uint8))
    first_row, first_column = max(0, top - 1), max(0, left - 1)
    part = levels[first_row : top + height + 1, first_column : left + width + 1]
    grown = cv2.resize(part, None, fx=factor, fy=factor, interpolation=cv2.INTER_LINEAR_EXACT)
    boxed = boxed[factor * first_row :, factor * first_column :][: len(grown), : grown.shape[1]]
    np.greater(grown[: len(boxed), : boxed.shape[1]], 127, out=boxed)
