"""Measures of sections and scans: the thickness of layers, and the number and size of cells."""

from collections.abc import Callable, Collection, Mapping
from math import prod
from statistics import median_high

import cv2
import numpy as np
from scipy import ndimage
from skimage.measure import find_contours

from retseg.images.cells import fill_under, number
from retseg.measures.centrelines import Centrelines, Spacing, centrelines


def thickness_profile(mask: np.ndarray, *, spacing: Spacing = (1, 1)) -> Centrelines:
    """A layer's midline, with its thickness along the normal as `widths`, wherever both its edges are in view."""
    lines = centrelines(_without_small_holes(np.asarray(mask, bool)), spacing=spacing, thick=True)
    if not np.isfinite(lines.widths).any():
        return lines.keep(np.zeros(len(lines.line), bool))
    # Where the image's border cuts a layer, its midline bends towards a corner.
    margin = np.minimum(lines.points, np.multiply(mask.shape[::-1], spacing) - lines.points)
    sound = np.isfinite(lines.widths)
    for part in lines.slices():
        along, widths = lines.steps[part].cumsum(), lines.widths[part]
        usual = np.nanmedian(widths) if sound[part].any() else np.inf
        sound[part] &= along[-1] > 1.5 * usual
        measured = widths[sound[part]] if sound[part].any() else np.array([usual])
        ends = (part.start, along, measured[:20].max()), (part.stop - 1, along[-1] - along, measured[-20:].max())
        for end, distance, width in ends:
            sound[part] &= distance > width * (1 if margin[end].min() < width else 0.25)
    return lines.keep(sound)


def cell_shapes(mask: np.ndarray, *, spacing: Spacing = (1, 1)) -> list[dict[str, float]]:
    """Each connected part's centre (x, y), area and perimeter, and whether the image's edge cuts it."""
    numbered, shapes = number(np.asarray(mask, bool))[0], []
    for label, box in enumerate(ndimage.find_objects(numbered), 1):
        cell = np.pad(numbered[box] == label, 3)
        rows, columns = np.nonzero(cell)
        # A slight blur takes the steps out of the outline, which would add a twentieth to its length.
        soft = cv2.GaussianBlur(cell.astype(np.float32), (0, 0), 0.8)
        outline = max(find_contours(soft, min(0.5, soft.max() * 0.6)), key=len)[:, ::-1] * spacing
        shapes.append(
            {
                "x": (columns.mean() + box[1].start - 2.5) * spacing[0],
                "y": (rows.mean() + box[0].start - 2.5) * spacing[1],
                "area": len(rows) * spacing[0] * spacing[1],
                "perimeter": float(np.hypot(*np.diff(outline, axis=0).T).sum()),
                "cut": any(side.start == 0 or side.stop == end for side, end in zip(box, mask.shape, strict=True)),
            }
        )
    return shapes


def _without_small_holes(mask: np.ndarray) -> np.ndarray:
    """A speck in a layer would split its midline. A large hole may be the inside of a ring."""
    holes, count = ndimage.label(~mask)
    small = np.bincount(holes.ravel(), minlength=count + 1) < 0.1 * np.count_nonzero(mask)
    small[np.concatenate([holes[0], holes[-1], holes[:, 0], holes[:, -1]])] = False
    return mask | small[holes]


class Layer:
    """What a layer's measures work on. `rows` are its part of the table of profiles."""

    def __init__(self, name: str, mask: np.ndarray, spacing: Spacing, unit: str) -> None:
        profile = thickness_profile(mask, spacing=spacing)
        self.widths, self.area = profile.widths, int(mask.sum()) * prod(spacing)
        self.lack = f"{name} forms no layer" if mask.any() else f"no {name} was found"
        pixels = profile.points / spacing
        self.midlines = [pixels[part] for part in profile.slices()]
        self.rows = [
            {"layer": name, "stretch": line + 1, "x_px": x, "y_px": y, f"thickness_{unit}": width}
            for line, (x, y), width in zip(profile.line.tolist(), pixels.tolist(), self.widths.tolist(), strict=True)
        ]

    def thickness(self, statistic: Callable[[np.ndarray], float]) -> float:
        return float(statistic(self.widths)) if len(self.widths) else np.nan


class Section:
    """The layers among `masks`, which go on under the `cells` that lie in them."""

    def __init__(self, masks: Mapping[str, np.ndarray], cells: Collection[str], spacing: Spacing, unit: str) -> None:
        self.masks = {name: np.asarray(masks[name], bool) for name in masks if name not in cells}
        if self.masks and len(self.masks) < len(masks):
            hidden = np.logical_or.reduce([masks[name] for name in masks if name in cells])
            self.masks = dict(zip(self.masks, fill_under(np.stack(list(self.masks.values())), hidden), strict=True))
        self.layers = {name: Layer(name, mask, spacing, unit) for name, mask in self.masks.items()}
        # A midline stops short of a layer's ends, and the area does not.
        lengths = [layer.area / layer.thickness(np.mean) for layer in self.layers.values() if len(layer.widths)]
        self.length = median_high(lengths) if lengths else np.nan

    def per_mm(self, count: int) -> float:
        return 1000 * count / self.length

    def homes(self, cells: np.ndarray) -> list[str]:
        """For each connected part, the layer that holds most of it; "" if more of it lies in none."""
        if not self.masks:
            return []
        numbered, count = number(cells)
        regions = self.masks | {"": ~np.logical_or.reduce(list(self.masks.values()))}
        overlaps = [np.bincount(numbered[region], minlength=count + 1)[1:] for region in regions.values()]
        return [list(regions)[index] for index in np.argmax(overlaps, axis=0)]


class Cells:
    """What the measures of cells work on. `rows` are their part of the table of cells."""

    def __init__(
        self, name: str, mask: np.ndarray, spacing: Spacing, unit: str, section: Section, *, outlined: bool
    ) -> None:
        self.shapes = cell_shapes(mask, spacing=spacing)
        self.spacing = spacing
        self.section = section
        self.homes = section.homes(mask)
        self.rows = []
        self.per_megapixel = 1e6 * len(self.shapes) / mask.size
        for index, shape in enumerate(self.shapes, 1):
            row = {"class": name, "cell": index, "x_px": shape["x"] / spacing[0], "y_px": shape["y"] / spacing[1]}
            if self.homes:
                row["layer"] = self.homes[index - 1]
            sizes = {f"area_{unit}2": float(shape["area"]), f"perimeter_{unit}": shape["perimeter"]}
            self.rows.append(row | sizes | {"cut": int(shape["cut"])} if outlined else row)

    def mean(self, size: str) -> float:
        whole = [shape[size] for shape in self.shapes if not shape["cut"]]
        return float(np.mean(whole)) if whole else np.nan
