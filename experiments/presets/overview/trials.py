"""What the overview withholds, and how well it tells sides, points, pairs and lettering."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from experiments.data.sets import facts_of, photos, photos_where
from experiments.presets.figures import LEFT_OUT, SEEN, Figure, Model, auc
from experiments.presets.overview.poses import PX, sheet_of_two
from experiments.presets.overview.sets import photos_of
from experiments.presets.overview.stamps import OTHER_FONTS
from experiments.presets.overview.strangers import strangers
from retseg._support.picking import spread
from retseg.analysis.checks import doubts_about
from retseg.analysis.overview import overview_of
from retseg.anatomy import LANDMARKS
from retseg.images.frame import Frame, Scaling
from retseg.inference.findings import Findings
from retseg.training.augment.lettering import FONTS, with_line

_IDRID_DISC_PX = 525  # the median diameter in its part A
_LEAST_INK_PX = 30
_MOST_EYES = 100  # of each keyword


def trials(model: Model, data: Path, split: str) -> Iterator[Figure]:
    yield from _graded(model, data / "DeepDRiD", split)
    yield from _places(model, data, split)
    published = [model(photo) for name in ("DRIVE", "STARE", "CHASE_DB1") for photo in photos_of(data, name, split)]
    yield Figure("DRIVE, STARE, CHASE_DB1", SEEN, "withheld", [*map(_is_withheld, published)])
    yield from _by_darkness(model, data / "HEI-MED", split)
    for words in ("normal fundus", "pathological myopia", "cataract"):
        eyes = spread(photos_where(data / "ODIR", split, "keywords", words), _MOST_EYES)
        yield Figure("ODIR", SEEN, f'withheld, of those noted as "{words}"', [_is_withheld(model(one)) for one in eyes])
    others = [*photos_of(data, "HRF", split), *spread(photos(data / "RIDB", split), 20)]
    if split == "test":
        others += spread(photos(data / "GRAPE-unseen", split), 50)
    left_out = [_Frame(model(photo)) for photo in others]
    name = "HRF, RIDB, GRAPE" if split == "test" else "HRF, RIDB"
    yield Figure(name, LEFT_OUT, "withheld", [one.is_withheld for one in left_out])
    yield Figure(name, LEFT_OUT, "something hidden as lettering", [one.has_lettering for one in left_out])
    yield from _drawn_on(model, name, left_out)
    kinds = [model(picture) for pixels in strangers(data, learnt=False) for picture in _in_three_forms(pixels)]
    yield Figure("no fundus", LEFT_OUT, "withheld", [*map(_is_withheld, kinds)])


class _Frame:
    """What is kept of a photo's findings, once its pixels are let go."""

    def __init__(self, found: Findings) -> None:
        frame = Frame.of(found.photo, Scaling(longest_px=PX))
        self.pixels, self.is_withheld, self.has_lettering = frame.view(), _is_withheld(found), bool(found.field.hidden)
        self.ellipse = np.subtract(found.field.ellipse or (), (*found.field.box[:2], 0, 0)) * frame.zoom


def _is_withheld(found: Findings) -> bool:
    return any(LANDMARKS in doubt.classes for doubt in doubts_about(found))


def _graded(model: Model, folder: Path, split: str) -> Iterator[Figure]:
    gradable, unclear, sides, alarms = [], [], [], []
    qualities: dict[bool, list[float]] = {True: [], False: []}
    for photo in photos(folder, split):
        row, found = facts_of(folder)[photo.name], model(photo)
        told = overview_of(found)
        qualities[row["gradable"] == "1"].append(told.quality)
        alarms.append(bool(found.field.hidden))
        if int(row["clarity"]) <= 4:
            unclear.append(_is_withheld(found))
        if row["gradable"] == "1":
            gradable.append(_is_withheld(found))
            sides.append(told.eye == row["eye"])
    yield Figure(folder.name, SEEN, "AUC of quality for the graders' verdict", [auc(qualities[True], qualities[False])])
    yield Figure(folder.name, SEEN, "withheld, of those with a clarity of 4 in 10 or less", unclear)
    yield Figure(folder.name, SEEN, "withheld, of the gradable", gradable)
    yield Figure(folder.name, SEEN, "side right, of the gradable", sides)
    yield Figure(folder.name, SEEN, "something hidden as lettering", alarms)


def _by_darkness(model: Model, folder: Path, split: str) -> Iterator[Figure]:
    """The set has eyes of many pigmentations. The darker ones are those with less red for their green."""
    found = [_Frame(model(photo)) for photo in photos(folder, split)]
    found.sort(key=lambda one: one.pixels[..., 0].mean() / one.pixels[..., 1].mean())
    for words, half in (("darker", found[: len(found) // 2]), ("lighter", found[len(found) // 2 :])):
        yield Figure(folder.name, SEEN, f"withheld, of the {words} half", [one.is_withheld for one in half])


def _places(model: Model, data: Path, split: str) -> Iterator[Figure]:
    """A point that is not given counts as missed."""
    folder = data / ("IDRiD-places-test" if split == "test" else "IDRiD-places")
    near: dict[str, list[bool]] = {"fovea": [], "disc": []}
    for photo in photos(folder, split):
        told = overview_of(model(photo))
        for name, found in (("fovea", told.fovea), ("disc", told.disc)):
            true = [float(facts_of(folder)[photo.name][f"{name}_{axis}_px"]) for axis in "xy"]
            near[name].append(found is not None and bool(np.linalg.norm(found - true) < _IDRID_DISC_PX / 4))
    for name, hits in near.items():
        yield Figure("IDRiD, part C", SEEN, f"{name} within a quarter of a disc diameter", hits)


def _drawn_on(model: Model, name: str, eyes: Sequence[_Frame]) -> Iterator[Figure]:
    rng, hidden, pairs = np.random.default_rng(0), [], []
    for eye in eyes:
        stamped = with_line(Image.fromarray(eye.pixels), rng, (*FONTS, *OTHER_FONTS))[0]
        ink = (np.abs(np.asarray(stamped, int) - eye.pixels).max(axis=2) > 30) & eye.pixels.any(axis=2)
        if ink.sum() > _LEAST_INK_PX:
            hidden.append(model(stamped).field.mask()[ink].mean() <= 0.02)
        pairs.append(_is_withheld(model(sheet_of_two(eye.pixels, eye.ellipse, None, rng))))
    yield Figure(name, LEFT_OUT, "short or slanted names hidden whole", hidden)
    yield Figure(name, LEFT_OUT, "drawn sheets of two photos withheld", pairs)


def _in_three_forms(pixels: np.ndarray) -> Iterator[np.ndarray]:
    yield pixels
    yield cv2.resize(pixels, (1800, 1200))
    square = cv2.resize(pixels, (600, 600))
    yield square * cv2.circle(np.zeros_like(square), (300, 300), 290, (1, 1, 1), -1)
