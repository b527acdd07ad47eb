"""Labels, however they are encoded: bits, grey levels, palette indices, colours or transparency."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.resources.abc import Traversable

import numpy as np
from PIL import Image, ImageColor

from retseg._support.errors import RetsegError
from retseg.images.cells import with_gaps
from retseg.images.decode import decode, turned

Code = int | str  # an index or grey level, or a colour such as "#ff0000"
BLACK = "#000000"
MAX_CLASSES = 64
_FEWEST_NUMBERED = 8


@dataclass(frozen=True)
class Label:
    """`values` (H, W) indexes `codes` and `colours` (N, 3), which list only what the file uses."""

    values: np.ndarray
    codes: list[Code]
    colours: np.ndarray
    lossy: bool = False
    white: int = 255  # the highest level that the file could hold

    def where(self, codes: list[Code]) -> np.ndarray:
        return self.known(codes)[self.values]

    def known(self, codes: list[Code]) -> np.ndarray:
        """Which of the file's codes are among `codes`, by number or by colour."""
        pairs = zip(self.codes, self.colours.tolist(), strict=True)
        return np.array([code in codes or _colour_code(colour) in codes for code, colour in pairs])

    def by_colour(self, keep: list[Code]) -> "Label":
        """Coded by its colours, since editors order a palette as they please; but for the indices in `keep`."""
        pairs = zip(self.codes, self.colours.tolist(), strict=True)
        return replace(self, codes=[code if code in keep else _code_of(colour) for code, colour in pairs])

    def without(self, codes: list[Code]) -> "Label":
        """With those codes turned to background."""
        kept = np.flatnonzero(~self.known([0, *codes]))
        lookup = np.zeros(len(self.codes), np.int32)
        lookup[kept] = np.arange(1, len(kept) + 1)
        colours = np.vstack([[0, 0, 0], self.colours[kept]])
        return replace(self, values=lookup[self.values], codes=[0, *(self.codes[n] for n in kept)], colours=colours)

    def against(self, background: list[Code]) -> "Label":
        """As if drawn on black: `background` becomes 0, and each other colour its difference from the first of it."""
        behind = self.known(background)
        if not behind.any() and len(self.codes) > 1 and not self.lossy:
            raise RetsegError(f"has only the values {describe(self.codes)}, and none is the background {background[0]}")
        first = background[0]
        if first in self.codes:
            colour = self.colours[self.codes.index(first)]
        else:
            colour = np.array(ImageColor.getrgb(first) if isinstance(first, str) else first)
        codes = [0 if hidden else code or BLACK for code, hidden in zip(self.codes, behind, strict=True)]
        return replace(self, codes=codes, colours=np.abs(self.colours - colour)).without([])

    def commonest(self) -> tuple[Code, float]:
        """The value that covers most, as classes.toml would give it, and its share of the image."""
        counts = np.bincount(self.values.ravel())
        code, colour = self.codes[counts.argmax()], self.colours[counts.argmax()].tolist()
        return code if colour == [code] * 3 else _code_of(colour), counts.max() / self.values.size

    def require_size(self, size: tuple[int, int]) -> None:
        height, width = self.values.shape
        if (width, height) != size:
            raise RetsegError(f"is {width}x{height}, but its photo is {size[0]}x{size[1]}")

    @cached_property
    def numbers_cells(self) -> bool:
        """Whether each value is one small, compact thing: a cell with its own number."""
        if self.lossy or len(self.codes) <= _FEWEST_NUMBERED:
            return False
        from scipy import ndimage

        marked, differs = ~self.where([0]), self.values[:, 1:] != self.values[:, :-1]
        if (differs & marked[:, 1:] & marked[:, :-1]).sum() > 0.4 * marked.sum():  # shades, as of probabilities
            return False
        boxes = ndimage.find_objects(self.values.astype(np.int32) + 1)
        sides = np.array([[side.stop - side.start for side in box] if box else [1, 1] for box in boxes])
        areas = np.bincount(self.values[marked], minlength=len(sides))
        compact = (sides.max(axis=1) < max(self.values.shape) / 3) & (areas > 0.25 * sides.prod(axis=1))
        return bool(areas[compact].sum() > 0.8 * areas.sum() and compact.mean() > 0.8)

    @cached_property
    def graded(self) -> bool:
        """Whether in-between levels are soft edges, compression or probabilities, rather than regions of their own."""
        if len(self.codes) <= (2 if self.lossy else 4) or self.numbers_cells:
            return False
        levels = self.colours.max(axis=1)
        between = ((levels > levels.min()) & (levels < levels.max()))[self.values[:-1, :-1]]
        flat = (self.values[:-1, :-1] == self.values[1:, :-1]) & (self.values[:-1, :-1] == self.values[:-1, 1:])
        spread = len(set(levels.tolist())) > 2 and levels.max() >= 2 * MAX_CLASSES
        return bool(self.lossy or (spread and (flat & between).sum() <= 0.5 * between.sum()))

    def foreground(self, *, cells: bool = False) -> np.ndarray:
        """The label as one class: (H, W) booleans. Numbered cells get gaps between them, however few if `cells`."""
        mask = self._marked()
        numbered = self.numbers_cells or (cells and len(self.codes) > 2 and not self.graded)
        return with_gaps((self.values.astype(np.int32) + 1) * mask) if numbered else mask

    def _marked(self) -> np.ndarray:
        levels = self.colours.max(axis=1)
        if self.graded:
            return (levels > max(levels.max(), 64) / 2)[self.values]
        if levels.min() == 0 and (levels == 0).sum() == 1:
            return (levels > 0)[self.values]
        if 0 in self.codes or len(self.codes) == 1:
            return ~self.where([0])
        raise RetsegError(
            f"has no black or 0 background, only {describe(self.codes)}; give its `background` in classes.toml"
        )


def describe(codes: Sequence[Code]) -> str:
    return ", ".join(map(str, codes[:8])) + (f" and {len(codes) - 8} more" if len(codes) > 8 else "")


def read_label(path: Traversable, turn: int = 1) -> Label:
    """`turn` is an EXIF orientation to apply besides the file's own."""
    label = _read(path)
    return replace(label, values=np.ascontiguousarray(turned(label.values, turn)))


def _read(path: Traversable) -> Label:
    image = decode(path)
    if isinstance(image, np.ndarray):
        return _from_pixels(image, lossy=False)
    if image.mode == "P":
        values, indices = _compact(np.asarray(image))
        palette = np.zeros((256, 4), np.int64)
        image.apply_transparency()
        stored = np.reshape(image.getpalette("RGBA") or [], (-1, 4))
        palette[: len(stored)] = stored
        colours, hidden = palette[indices, :3], palette[indices, 3] == 0
        # Indices are kept unless transparency says something else than that 0 is the background.
        if not hidden.any() or (indices[hidden].tolist() == [0] and colours[~hidden].any()):
            return Label(values, indices.tolist(), colours * ~hidden[:, None])
    if image.mode in ("1", "L"):
        return _from_pixels(np.asarray(image.convert("L")), lossy=image.format == "JPEG")
    pixels = np.array(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    alpha = pixels[..., 3:]
    if alpha.size and not alpha.any() and (pixels == pixels[0, 0]).all():  # a layer with nothing on it
        pixels[:] = 0
    elif alpha.size and alpha.min() < alpha.max():
        # Strokes on a transparent layer, which may well be black ones.
        painted = pixels[..., 3] > pixels[..., 3].max() // 2
        pixels[~painted] = 0
        if not pixels[..., :3].any():
            pixels[painted] = 255
    return _from_pixels(pixels, lossy=image.format == "JPEG")


def _from_pixels(pixels: np.ndarray, *, lossy: bool) -> Label:
    white = 255 if pixels.itemsize == 1 else 65535
    if pixels.dtype.kind == "f":
        if not np.isfinite(pixels).all():
            raise RetsegError("holds NaN or infinity")
        white = 255 if 1 < pixels.max() <= 255 else 65535
        pixels = np.rint(pixels * 65535 if pixels.max() <= 1 else pixels).astype(np.int64)
    if pixels.min() < 0 or pixels.max() >= 2**24:
        raise RetsegError(f"holds values from {pixels.min()} to {pixels.max()}; labels lie between 0 and {2**24 - 1}")
    if pixels.ndim == 3 and (pixels[..., :2] == pixels[..., 1:3]).all():
        pixels = pixels[..., 0]
    if pixels.ndim == 2:
        values, levels = _compact(pixels)
        return Label(values, levels.tolist(), np.repeat(levels[:, None], 3, axis=1), lossy, white)
    red, green, blue = (pixels[..., channel].astype(np.int32) >> 8 * (pixels.itemsize - 1) for channel in range(3))
    values, packed = _compact(red << 16 | green << 8 | blue)
    colours = np.stack([packed >> 16, packed >> 8 & 255, packed & 255], axis=1)
    return Label(values, list(map(_code_of, colours.tolist())), colours, lossy)


def _compact(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique` with its inverse, without the sort that takes seconds on a large label."""
    if numbers.dtype == np.uint8:
        image = Image.fromarray(numbers)
        present = np.array(image.histogram()) > 0
        return np.asarray(image.point((present.cumsum() - 1).clip(0).tolist())), np.flatnonzero(present)
    present = np.bincount(numbers.ravel()) > 0
    return (present.cumsum(dtype=np.int32) - 1)[numbers], np.flatnonzero(present)


def _code_of(colour: list[int]) -> Code:
    return _colour_code(colour) if any(colour) else 0


def _colour_code(colour: list[int]) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)
