"""A photo's vessels as a few thousand points, which is all that a comparison with another photo needs."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from retseg.anatomy import ARTERIES, DISC, TREES, VEINS, VESSELS
from retseg.measures.centrelines import normals_of
from retseg.measures.fundus import Fundus

STEP = 1 / 160  # of the field's diameter, between two points of a vessel


@dataclass(frozen=True)
class Tracing:
    """Lengths are in diameters of the field, and places are from the middle of the optic disc."""

    points: np.ndarray  # (N, 2) x and y
    normals: np.ndarray  # (N, 2) across the vessel
    drawn: np.ndarray  # (N,) its width in the mask
    widths: np.ndarray  # (N,) and in the photo; NaN where that cannot be read
    kinds: np.ndarray  # (N,) its class, as a place in TREES
    disc_px: np.ndarray  # x and y in the photo
    diameter_px: np.ndarray  # across and down, which differ if the pixels are not square

    def without_widths(self) -> "Tracing":
        return replace(self, widths=np.full_like(self.widths, np.nan))

    def save(self, path: Path) -> None:
        vessels = np.column_stack([self.points, self.normals, self.drawn, self.widths, self.kinds])
        with path.open("wb") as file:
            np.save(file, vessels.astype(np.float16))
            np.save(file, np.array([self.disc_px, self.diameter_px]))

    @classmethod
    def load(cls, path: Path) -> "Tracing":
        with path.open("rb") as file:
            vessels = np.load(file).astype(float)
            disc_px, diameter_px = np.load(file)
        drawn, widths, kinds = vessels[:, 4:].T
        return cls(vessels[:, :2], vessels[:, 2:4], drawn, widths, kinds, disc_px, diameter_px)


def tracing_of(fundus: Fundus, disc_px: np.ndarray | None) -> Tracing | None:
    """`disc_px` stands in where the disc has no whole mask. None without vessels or a disc."""
    if fundus.disc.area > 0 and not fundus.obstacles.get(DISC):
        disc_px = fundus.disc.centre / fundus.spacing
    if disc_px is None:
        return None
    traced = {name: lines for name, lines in (fundus.lines or fundus.doubtful_lines()).items() if len(lines.points)}
    has_kinds = {ARTERIES, VEINS} <= set(traced)
    parts = [np.zeros((0, 7))]
    for name in (ARTERIES, VEINS) if has_kinds else {VESSELS} & set(traced):
        lines = traced[name]
        widths = fundus.sized[name].widths if has_kinds else np.full_like(lines.widths, np.nan)
        kept = (np.diff(lines.steps.cumsum() // (STEP * fundus.diameter), prepend=0) > 0) & np.isfinite(lines.widths)
        lengths = np.column_stack([lines.points - disc_px * fundus.spacing, lines.widths, widths])
        kind = np.full(len(kept), TREES.index(name))
        parts.append(np.column_stack([lengths / fundus.diameter, normals_of(lines.points, lines.line), kind])[kept])
    rows = np.concatenate(parts)
    if not len(rows):
        return None
    diameter_px = fundus.diameter / np.array(fundus.spacing)
    tracing = Tracing(rows[:, :2], rows[:, 4:6], rows[:, 2], rows[:, 3], rows[:, 6], disc_px, diameter_px)
    return tracing.without_widths() if fundus.too_soft else tracing
