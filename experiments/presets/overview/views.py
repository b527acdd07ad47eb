"""Random views to train on, each as `Frame.view` would give it, with what is known of it."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from PIL import Image

from experiments.presets.overview import harms
from experiments.presets.overview.harms import FAULTS, Rng
from experiments.presets.overview.labels import Case
from experiments.presets.overview.stamps import INKS, slanted_stamp
from experiments.presets.overview.strangers import stranger

PX = 256
_UNGRADED = {"ARIA": 0.85, "HEI-MED": 0.9}  # Their photos are of mixed quality.


@dataclass
class View:
    pixels: np.ndarray
    known: dict[str, float]  # targets by plane; the others are not known
    case: int = -1  # Points follow from the case's, so that it can be labelled afresh.
    transform: np.ndarray = field(default_factory=lambda: np.eye(2, 3))
    visible: np.ndarray = field(default_factory=lambda: np.zeros((PX // 8, PX // 8), bool))
    lettering: np.ndarray = field(default_factory=lambda: np.zeros((PX // 8, PX // 8), np.float32))


def one_of(output: str, choice: str, choices: tuple[str, ...]) -> dict[str, float]:
    return {f"{output}={one}": float(one == choice) for one in choices}


def kind(choice: str) -> dict[str, float]:
    return one_of("kind", choice, ("fundus", "two", "angiogram", "other"))


def grades_of(case: Case) -> dict[str, float]:
    """`quality` is the graders' verdict. `clarity` is low only for photos that are plainly too poor to measure."""
    if "clarity" not in case.grades:
        return {"clarity": _UNGRADED.get(case.source, 1)} | ({} if case.source in _UNGRADED else {"quality": 0.9})
    gradable, clarity, artefact, framing = (
        int(case.grades[name]) for name in ("gradable", "clarity", "artefact", "field_definition")
    )
    clear = 0 if clarity <= 4 else 1 if gradable else 0.5 if clarity == 6 else 0.7 if artefact >= 8 else 0.95
    finer = np.mean([(clarity - 4) / 6, 1 - artefact / 8, (framing - 4) / 6]).clip(0, 1)
    return {"quality": 0.7 * gradable + 0.3 * finer, "clarity": clear}


def plain(case: Case, index: int) -> View:
    pixels = cv2.resize(case.view, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return View(padded(pixels), grades_of(case), index, np.eye(2, 3) / 2)


def padded(pixels: np.ndarray) -> np.ndarray:
    return np.pad(pixels[:PX, :PX], ((0, max(0, PX - len(pixels))), (0, max(0, PX - pixels.shape[1])), (0, 0)))


def _outline(rng: Rng, rimless: float) -> tuple[np.ndarray, float]:
    """A field's shape, as (h, w) booleans for its box, and how much of the circle's width the box takes."""
    chance, across, down = rng.random(), 1.0, 1.0
    if chance < rimless:
        across, down = rng.permutation([0.75, rng.uniform(0.48, 0.66)]) if rng.random() < 0.6 else (0.7, 0.7)
    elif chance < rimless + 0.07:
        across, down = rng.uniform(0.85, 1), rng.uniform(0.62, 0.85)
    elif chance < rimless + 0.35:
        across, down = (1, rng.uniform(0.68, 0.95))[:: 1 if rng.random() < 0.9 else -1]
    share = max(across, down)
    y, x = (np.linspace(-side, side, round(PX * side / share), dtype=np.float32) for side in (down, across))
    return x**2 + y[:, None] ** 2 < 1.004, share


def _posed(case: Case, inside: np.ndarray, share: float, rng: Rng) -> tuple[np.ndarray, np.ndarray, float]:
    """The case turned, mirrored and magnified to fill that shape; its transform; and the share of it that shows."""
    narrow = 1 if rng.random() < 0.65 else rng.uniform(0.62, 0.98)
    turn = rng.uniform(-np.pi, np.pi) if rng.random() < 0.08 else rng.normal(0, 0.13)
    turn *= 0.25 if min(case.view.shape[:2]) < 0.9 * max(case.view.shape) and abs(turn) < 0.5 else 1
    way, stretch = rng.uniform(0, 2 * np.pi), np.exp(rng.normal(0, 0.015))
    centre = case.ellipse[:2] + case.ellipse[2:] * (1 - narrow) * rng.random() ** 0.5 * np.array(
        [np.cos(way), np.sin(way)]
    )
    linear = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * [rng.choice([-1, 1]), 1]
    linear = linear * PX / (2 * case.ellipse[2:] * narrow * share) * np.array([max(1, stretch), max(1, 1 / stretch)])
    transform = np.c_[linear, np.array(inside.shape[::-1]) / 2 - linear @ centre]
    doubled = cv2.warpAffine(case.view, 2 * transform, (2 * inside.shape[1], 2 * len(inside)))
    return cv2.resize(doubled, inside.shape[::-1], interpolation=cv2.INTER_AREA), transform, narrow * share


def of_eye(case: Case, index: int, rng: Rng) -> View:
    inside, share = _outline(rng, 0.06)
    pixels, transform, shown = _posed(case, inside, share, rng)
    inside &= pixels.any(axis=2)
    known, chance = kind("fundus") | grades_of(case), rng.random()
    graded, clear = "clarity" in case.grades, known["clarity"] >= 0.85
    if shown < 0.9 and graded:  # What the graders saw may be gone.
        known = {
            name: value for name, value in known.items() if name != "quality" and (name != "clarity" or shown > 0.7)
        }
    if case.fovea is not None and rng.random() < 0.2:
        pixels = harms.diseased(pixels, transform @ [*case.fovea, 1], rng)
    pixels = harms.recoloured(pixels, rng, rng.uniform(0.2, 0.8) if graded else 1)
    if chance < 0.025 and clear:
        return _finished(View(harms.angiogram(pixels, rng), kind("angiogram")), inside, rng)
    if rng.random() < 0.06:
        pixels = harms.greyed(pixels, rng)
    fault = str(rng.choice(FAULTS, p=[0.2, 0.25, 0.35, 0.2]))
    if chance > (0.9 if graded else 0.8):
        pixels, index = harms.harmed(pixels, fault, rng, ruined=True), -1
        known |= {"quality": 0, "clarity": 0} | one_of("fault", fault, FAULTS)
    elif chance > 0.6 and not graded:
        pixels = harms.harmed(pixels, fault, rng, ruined=False)
        known.pop("quality", None)
    return _finished(View(pixels, known, index, transform), inside, rng)


def of_two(one: Case, other: Case, rng: Rng) -> View:
    inside, share = _outline(rng, 0.6)
    halves = [_posed(case, inside, share, rng)[0] * inside[..., None] for case in (one, other)]
    halves[1] = (halves[1], halves[0][:, ::-1], np.roll(halves[0], 4, 1))[rng.integers(3)]
    if one.disc is not None and rng.random() < 0.3:  # A stereo camera shows little but the disc.
        left, top = (
            (one.disc - rng.uniform(0.9, 1.1, 2) * [70, 105])
            .clip(0, np.subtract(one.view.shape[1::-1], [146, 210]))
            .astype(int)
        )
        halves = [one.view[top : top + 210, left + shift : left + shift + 140] for shift in (0, 6)]
    axis = int(rng.random() < 0.75)
    gap = halves[0].take(range(rng.choice([0, 0, 3, 12])), axis) * 0 + rng.choice([0, 0, 255]).astype(np.uint8)
    sheet = np.concatenate([halves[0], gap, halves[1][: len(halves[0]), : halves[0].shape[1]]], axis)
    sheet = cv2.resize(sheet, None, fx=(zoom := PX / max(sheet.shape)), fy=zoom, interpolation=cv2.INTER_AREA)
    return _finished(View(harms.recoloured(sheet, rng), kind("two")), np.ones(sheet.shape[:2], bool), rng)


def of_stranger(pictures: list[np.ndarray], rng: Rng) -> View:
    inside = _outline(rng, 0.45)[0]
    pixels = stranger(pictures, PX, rng)[: len(inside), : inside.shape[1]]
    view = _finished(View(pixels, kind("other")), inside, rng)
    view.lettering[:] = -1  # Some show print.
    return view


def _finished(view: View, inside: np.ndarray, rng: Rng) -> View:
    """With lettering, or with the black boxes that stand in its place, and padded to the window."""
    pixels, chance = view.pixels, rng.random()
    if chance < 0.13:
        picture, lines = slanted_stamp(Image.fromarray(pixels), rng, str(rng.choice(list(INKS))))
        pixels, view.lettering = np.asarray(picture), _cells(lines & inside)
    elif chance < 0.2:
        for _ in range(rng.integers(1, 3)):
            top, left = rng.integers(inside.shape) - [8, 40]
            inside[max(0, top) : top + rng.integers(9, 26), max(0, left) : left + rng.integers(50, 150)] = False
    view.pixels, view.visible = padded(pixels * inside[..., None]), _cells(inside) > 0.5
    return view


def _cells(mask: np.ndarray) -> np.ndarray:
    return cv2.resize(padded(mask[..., None].astype(np.float32)), (PX // 8, PX // 8), interpolation=cv2.INTER_AREA)
