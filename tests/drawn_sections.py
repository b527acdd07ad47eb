"""Stained sections with five layers and ganglion cells in one mask, whose true measures are known."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from support import save

LAYERS = {"GCL": 18, "IPL": 28, "INL": 22, "OPL": 14, "ONL": 32}  # with their usual thickness in pixels
CELLS = "ganglion_cells"
CLASSES = "[classes]\n" + "".join(f"{name} = {index}\n" for index, name in enumerate([*LAYERS, CELLS], 1))
_STAINS = [(244, 240, 244), (226, 182, 208), (222, 150, 182), (150, 110, 178), (232, 168, 190), (112, 78, 158)]
_GRAIN = [2, 6, 7, 20, 7, 22]  # Nuclei speckle the nuclear layers.
_RADIUS = 6.5


class DrawnSection(NamedTuple):
    photo: np.ndarray
    label: np.ndarray  # 0, the layers from 1, and the cells
    layers: np.ndarray  # the same without the cells
    thickness: dict[str, float]
    counts: dict[str, int]  # by layer
    length: float


def draw_section(seed, width=448, height=192):
    rng = np.random.default_rng(seed)
    x = np.arange(-100, width + 100, 0.25)
    middle = height / 2 + 7 * np.sin(x / rng.uniform(50, 80) + rng.uniform(0, 6))
    middle += rng.uniform(-0.06, 0.06) * (x - width / 2)
    rows, columns = np.indices((height, width)) + 0.5
    distance = KDTree(np.c_[x, middle]).query(np.dstack([columns, rows]))[0]
    thickness = np.array(list(LAYERS.values())) * rng.uniform(0.85, 1.15, len(LAYERS))
    edges = np.r_[0, thickness.cumsum()]
    depth = distance * np.sign(rows - np.interp(columns, x, middle)) + edges[-1] / 2
    layers = np.digitize(depth, edges) % len(edges)

    places = np.arange(12, width - 10, 18)
    chosen = {"GCL": rng.random(len(places)) < 0.75, "IPL": rng.random(len(places)) < 0.12}
    cells = np.zeros(layers.shape, bool)
    for index, taken in enumerate(chosen.values()):
        for column in places[taken] + rng.integers(-1, 2, taken.sum()):
            wanted = edges[index : index + 2].mean() + rng.uniform(-3, 3)
            row = np.abs(depth[:, column] - wanted).argmin()
            cells |= np.hypot(rows - row, columns - column) < _RADIUS * rng.uniform(0.85, 1.1)

    grain = ndimage.gaussian_filter(rng.standard_normal(layers.shape), 1.2) * 4.2
    photo = np.array(_STAINS)[layers] + (grain * np.array(_GRAIN)[layers])[..., None]
    photo[cells] = np.array([128, 84, 150]) + 10 * grain[cells, None]
    photo = ndimage.gaussian_filter(photo, (0.8, 0.8, 0)) * rng.uniform(0.92, 1.03, 3) + rng.normal(0, 4, photo.shape)
    in_view = (x >= 0) & (x <= width)
    return DrawnSection(
        photo.clip(0, 255).astype(np.uint8),
        np.where(cells, len(edges), layers).astype(np.uint8),
        layers,
        dict(zip(LAYERS, thickness, strict=True)),
        dict.fromkeys(LAYERS, 0) | {name: int(taken.sum()) for name, taken in chosen.items()},
        float(np.hypot(np.diff(x[in_view]), np.diff(middle[in_view])).sum()),
    )


def write_drawn_sections(folder, seeds):
    sections = {f"{seed}.png": draw_section(seed) for seed in seeds}
    for name, section in sections.items():
        save(folder / "images" / name, section.photo)
        save(folder / "masks" / name, section.label)
    (folder / "classes.toml").write_text(CLASSES)
    return sections
