"""A photo before it is posed and harmed, with all that its set or the teachers tell of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import cv2
import numpy as np

from experiments.presets.overview import harms
from experiments.presets.overview.harms import FAULTS, Rng
from experiments.presets.overview.poses import PX, Outline, Pose, sheet_of_two
from retseg.anatomy import VESSELS
from retseg.images.fingerprint import fingerprint
from retseg.images.frame import Frame, Scaling
from retseg.images.photo import Photo
from retseg.inference.findings import Findings
from retseg.inference.segmenter import Segmenter
from retseg.measures.thinning import thin

_POINTS = ("disc", "fovea")
_TWO, _ANGIOGRAM, _HARMED, _GREY = 0.06, 0.035, 0.45, 0.05  # of the glimpses
_FAULT_CHANCES = (0.2, 0.27, 0.33, 0.2)
_PLAINLY_POOR = 0.65  # What is left of the tree, or of the teacher's clarity, where a fault is worth naming.


class Glimpse(NamedTuple):
    pixels: np.ndarray  # `PX` long
    cells: dict[str, Any]  # of its row in labels.csv, with places as they are in a picture of half that size


class Teachers(NamedTuple):
    overview: Segmenter
    vessels: Segmenter

    def vessels_in(self, pixels: np.ndarray) -> np.ndarray:
        once = Segmenter(self.vessels.predict, self.vessels.card.but(flips_up_to_px=0))
        return once.predict_view(pixels)[VESSELS] > 0.5

    def grades_of(self, pixels: np.ndarray) -> dict[str, Any]:
        planes = self.overview.predict_view(halved(pixels))
        grades = {name: float(planes[name].mean()) for name in ("quality", "clarity")}
        if grades["clarity"] < _PLAINLY_POOR:
            return grades | {"fault": max(FAULTS, key=lambda fault: planes[f"fault={fault}"].mean())}
        return grades


@dataclass(frozen=True)
class Original:
    fingerprint: str
    pixels: np.ndarray  # the field's box
    ellipse: np.ndarray  # in those pixels, as are the points
    points: dict[str, np.ndarray]
    side: str
    tree: np.ndarray  # (N, 2): x and y of its vessels' centrelines

    @classmethod
    def of(cls, photo: Photo, facts: Mapping[str, str], teachers: Teachers) -> "Original":
        """`facts` are its row in the set's own table, which the teacher only completes."""
        found = teachers.overview.add_to(Findings(photo))
        frame = Frame.of(found.photo, Scaling(longest_px=PX))  # without any lettering that either has found
        corner = np.array(photo.field.box[:2])
        places = {name: cast(np.ndarray | None, found.values[name]) for name in _POINTS}
        for name in (name for name in _POINTS if facts.get(f"{name}_x_px")):
            places[name] = np.array([float(facts[f"{name}_{axis}_px"]) for axis in "xy"])
        points = {name: (place - corner) * frame.zoom for name, place in places.items() if place is not None}
        side = facts.get("eye", "")
        if not side and len(points) == len(_POINTS):
            side = "left" if points["fovea"][0] > points["disc"][0] else "right"
        pixels = frame.view()
        ellipse = np.subtract(photo.field.ellipse, (*corner, 0, 0)) * frame.zoom  # type: ignore[arg-type]
        tree = np.argwhere(thin(teachers.vessels_in(pixels)))[:, ::-1] + 0.5
        return cls(fingerprint(photo.picture, photo.working_field), pixels, ellipse, points, side, tree)

    @property
    def density(self) -> float:
        """The length of its vessels for the area of its field."""
        return len(self.tree) / np.count_nonzero(self.pixels.any(axis=2))

    def glimpses(self, count: int, teachers: Teachers, rng: Rng) -> Iterator[Glimpse]:
        for chance in rng.random(count):
            if chance < _TWO:
                sheet = sheet_of_two(self.pixels, self.ellipse, self.points.get("disc"), rng)
                yield Glimpse(harms.recoloured(sheet, rng), {"kind": "two"})
            elif chance < _TWO + _ANGIOGRAM:
                posed = Pose.any(self.ellipse, Outline.any(rng, rimless=0.06), rng).of_picture(self.pixels)
                yield Glimpse(harms.angiogram(posed, rng) * _lit(posed), {"kind": "angiogram"})
            else:
                yield self._as_fundus(teachers, rng)

    def _as_fundus(self, teachers: Teachers, rng: Rng) -> Glimpse:
        pose = Pose.any(self.ellipse, Outline.any(rng, rimless=0.06), rng)
        posed = pose.of_picture(self.pixels)
        pixels = harms.recoloured(posed, rng, rng.uniform(0.2, 0.9))
        if rng.random() < _GREY:
            pixels = harms.greyed(pixels, rng)
        cells: dict[str, Any] = {"kind": "fundus", "eye": self.side, "kept": 1.0}
        if rng.random() < _HARMED:
            fault = str(rng.choice(FAULTS, p=_FAULT_CHANCES))
            pixels = harms.harmed(pixels, fault, rng) * _lit(posed)
            seen = teachers.vessels_in(harms.as_seen(pixels, rng) * _lit(posed))
            cells["kept"] = _share_found(pose.of_points(self.tree), seen)
            if cells["kept"] < _PLAINLY_POOR:  # Its points are then a guess.
                return Glimpse(pixels, teachers.grades_of(pixels) | cells | {"fault": fault})
        for name, point in self.points.items():
            shown = pose.of_points(point[None]) / 2
            cells[f"{name}_x_px"], cells[f"{name}_y_px"] = shown[0].tolist() if len(shown) else ("none", "none")
        return Glimpse(pixels, teachers.grades_of(pixels) | cells)


def halved(pixels: np.ndarray) -> np.ndarray:
    return cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _lit(pixels: np.ndarray) -> np.ndarray:
    return np.maximum.reduce(cv2.split(pixels))[..., None] > 0


def _share_found(tree: np.ndarray, vessels: np.ndarray) -> float:
    near = cv2.dilate(vessels.view(np.uint8), np.ones((3, 3)))
    return float(near[tuple(tree.astype(int).T[::-1])].sum() / max(1, len(tree)))
