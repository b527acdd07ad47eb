"""Small copies of the photos, with model-labelled discs and foveas.

The `disc` preset places the disc. The fovea is the dark pit at about the usual distance from it, where there is a
clear one. No person has checked these labels.
"""

import csv
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from experiments.presets.overview.sets import FUNDUS, photos_of
from retseg.images.field import find_field
from retseg.images.fingerprint import fingerprint
from retseg.images.frame import Frame, Scaling
from retseg.images.photo import Photo
from retseg.images.reading import read_reduced
from retseg.inference.loading import load
from retseg.inference.segmenter import Segmenter

STORED_PX = 512
# From disc to fovea, in diameters of the field: the cameras see 30 to 50 degrees.
_REACH = {"STARE": 0.44, "CHASE_DB1": 0.45, "ORVS": 0.48, "ORDS-small": 0.48, "HRF": 0.29, "ARIA": 0.32, "AVRDB": 0.33}
_USUAL_REACH = 0.37


@dataclass
class Case:
    source: str
    name: str
    split: str
    fingerprint: str
    view: np.ndarray  # the field's box, `STORED_PX` long
    ellipse: np.ndarray  # in the view, as are the points
    grades: dict[str, str] = field(default_factory=dict)  # from the set's publishers
    disc: np.ndarray | None = None  # None: not known
    disc_px: float = 0
    fovea: np.ndarray | None = None
    pit: float = 0  # how clear the fovea's pit is


def cases(data: Path, split: str, names: tuple[str, ...] = FUNDUS) -> Iterator[Case]:
    finder = load("disc", threads=1)
    finder.card = finder.card.but(flips_up_to_px=0)
    with (data / "DeepDRiD/labels.csv").open() as file:
        graded = {row["image"]: row for row in csv.DictReader(file)}
    for name in names:
        for path in photos_of(data, name, split):
            picture = read_reduced(path, 2 * STORED_PX)[0]
            photo = Photo(picture, 1, find_field(picture))
            frame, box = Frame.of(photo, Scaling(longest_px=STORED_PX)), photo.field.box
            if not photo.field.ellipse:
                continue
            ellipse = np.subtract(photo.field.ellipse, (*box[:2], 0, 0)) * frame.zoom
            grades = graded[path.name] if name == "DeepDRiD" else {}
            grades = {"eye": "left" if "L." in path.name else "right"} if name == "CHASE_DB1" else grades
            mark = fingerprint(picture, photo.field)
            case = Case(name, path.name, split, mark, frame.view(), ellipse, grades)
            _place_disc(case, Frame.of(photo, finder.card.scaling), finder)
            place_fovea(case)
            yield case


def _place_disc(case: Case, frame: Frame, finder: Segmenter) -> None:
    plane = finder.predict_view(frame.view())["disc"]
    count, _, statistics, centres = cv2.connectedComponentsWithStats((plane > 0.5).astype(np.uint8))
    areas, zoom = statistics[1:, cv2.CC_STAT_AREA], case.view.shape[1] / frame.size[0]
    sure = count > 1 and areas.max() > 0.8 * areas.sum() and plane.max() > 0.85
    if sure and (diameter := 2 * np.sqrt(areas.max() / np.pi) * zoom) > 0.07 * STORED_PX:
        case.disc, case.disc_px = (centres[1 + areas.argmax()] + 0.5) * zoom, diameter


def pits(case: Case) -> np.ndarray:
    """At half size: how much darker each place is than the ring round it, without vessels and bright lesions."""
    small = cv2.resize(case.view, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    inside = cv2.erode(np.asarray(small.any(axis=2), np.uint8), np.ones((7, 7)), borderValue=0).astype(np.float32)
    level = np.log(small[..., 0] * np.float32(0.4) + small[..., 1] + 8)
    level = cv2.morphologyEx(level, cv2.MORPH_CLOSE, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5)))
    level = cv2.morphologyEx(level, cv2.MORPH_OPEN, np.ones((5, 5)))
    fine, coarse = (
        cv2.GaussianBlur(level * inside, (0, 0), s) / (cv2.GaussianBlur(inside, (0, 0), s) + 1e-6) for s in (3, 13)
    )
    depth = (coarse - fine) * inside
    return depth / (np.percentile(np.abs(depth[inside > 0]), 85) + 1e-3)


def place_fovea(case: Case) -> None:
    if case.disc is None:
        return
    depth, reach = pits(case), _REACH.get(case.source, _USUAL_REACH) * case.ellipse[2:].sum()
    y, x = (np.indices(depth.shape) + 0.5) * 2 - case.disc[::-1, None, None]
    sides = {"left": (1,), "right": (-1,)}.get(case.grades.get("eye", ""), (1, -1))
    usual = [
        np.exp(-(((x - side * reach) / 0.22) ** 2 + (y - 0.1 * reach) ** 2 / 0.25**2) / reach**2 / 2) for side in sides
    ]
    score = depth * np.sqrt(np.max(usual, axis=0))
    _, best, _, at = cv2.minMaxLoc(score)
    rival = cv2.circle(score.copy(), at, 14, 0, -1).max()
    at = cv2.minMaxLoc(depth * cv2.circle(np.zeros_like(depth), at, 4, 1, -1))[3]
    if best > 1.5 and best > 1.35 * rival:
        case.fovea, case.pit = (np.array(at) + 0.5) * 2, best
