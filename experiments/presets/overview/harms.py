"""Another camera's colours, and the faults of a poor photo, on small (h, w, 3) bytes."""

import cv2
import numpy as np

from retseg.datasets import artefacts

FAULTS = ("too dark", "washed out", "blurred", "mostly hidden")
Rng = np.random.Generator


def recoloured(pixels: np.ndarray, rng: Rng, strength: float = 1) -> np.ndarray:
    gains = np.exp(rng.normal(0, 0.17 * strength) + rng.normal(0, strength * np.array([0.08, 0.12, 0.35])))
    levels = (np.arange(256)[:, None] / 255) ** np.exp(rng.normal(0, 0.13 * strength)) * gains * 255
    pixels = cv2.LUT(pixels, levels.clip(0, 255).astype(np.uint8)[None])
    saturation = np.exp(rng.normal(0, 0.18 * strength))
    return cv2.transform(pixels, saturation * np.eye(3) + (1 - saturation) * np.array([artefacts.LUMINANCE]))


def greyed(pixels: np.ndarray, rng: Rng) -> np.ndarray:
    weights = artefacts.GREEN if rng.random() < 0.6 else artefacts.LUMINANCE
    return cv2.transform(pixels, np.array([weights] * 3) * rng.uniform(1, 1.5))


def angiogram(pixels: np.ndarray, rng: Rng) -> np.ndarray:
    """Grey, with bright vessels."""
    green = pixels[..., 1].astype(np.float32)
    if rng.random() < 0.4:
        plane = rng.uniform(200, 270) - green * rng.uniform(1, 1.7)
    else:
        lines = cv2.morphologyEx(cv2.GaussianBlur(green, (0, 0), 0.6), cv2.MORPH_BLACKHAT, np.ones((7, 7)))
        plane = cv2.blur(green, (15, 15)) * rng.uniform(0.3, 1.1) + lines * rng.uniform(70, 180) / (
            np.percentile(lines, 98) + 1
        )
    return cv2.cvtColor(plane.clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)


def cloud(shape: tuple[int, ...], rng: Rng, cells: int = 4, channels: int = 1) -> np.ndarray:
    """(h, w, channels) of smooth noise, roughly in 0–1."""
    coarse = rng.random((cells, cells, channels), np.float32)
    return cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC).reshape(*shape[:2], channels)


def harmed(pixels: np.ndarray, fault: str, rng: Rng, *, ruined: bool) -> np.ndarray:
    """Either so badly that no grader would take the photo, or so mildly that all would."""

    def amount(mild: tuple[float, float], bad: tuple[float, float]) -> float:
        return float(np.exp(rng.uniform(*np.log(bad if ruined else mild))))

    x: np.ndarray = pixels.astype(np.float32)
    if fault == "too dark":
        x *= min(1, amount((60, 110), (7, 30)) / (np.median(pixels[::8, ::8].max(axis=2)) + 1))
        x += rng.standard_normal(x.shape, np.float32) * rng.uniform(0, 1)
    elif fault == "washed out":
        veil = rng.uniform([190, 150, 110], 260) if rng.random() < 0.7 else np.full(3, rng.uniform(220, 270))
        share = (1 - amount((0.75, 1), (0.07, 0.25)) * (0.7 + 0.6 * cloud(x.shape, rng, 3))).clip(0, 1)
        x = x + (veil.astype(np.float32) - x) * share
    elif fault == "blurred":
        x = cv2.GaussianBlur(x, (0, 0), amount((0.3, 0.7), (1.9, 6)))
        if ruined and rng.random() < 0.5:  # A cataract also lowers the contrast.
            x += (cv2.blur(x, (61, 61)) - x) * rng.uniform(0.2, 0.6)
        x = x + rng.standard_normal(x.shape, np.float32) * rng.uniform(0, 1.5)
    else:
        turn, (rows, columns) = rng.uniform(0, 2 * np.pi), np.indices(x.shape[:2], np.float32) / len(x)
        across = rows * np.sin(turn) + columns * np.cos(turn) + cloud(x.shape, rng, 3)[..., 0] * rng.uniform(0, 0.6)
        edge = np.quantile(across[::8, ::8], amount((0.05, 0.22), (0.55, 0.8)))
        light = (0.5 + (across - edge) / np.exp(rng.uniform(-5, -1))).clip(rng.uniform(0, 0.08), 1)
        x *= light[..., None].astype(np.float32)
    return x.clip(0, 255).astype(np.uint8)


def diseased(pixels: np.ndarray, fovea: np.ndarray, rng: Rng) -> np.ndarray:
    """A macula without its pit, or under blotches, so that the fovea has to be told from the vessels round it."""
    x, near = pixels.astype(np.float32), np.zeros(pixels.shape[:2], np.float32)
    cv2.circle(near, np.rint(fovea + rng.normal(0, 3, 2)).astype(int).tolist(), 17, 1, -1)
    x += (cv2.blur(x, (55, 55)) - cv2.blur(x, (7, 7))) * cv2.blur(near, (15, 15))[..., None]
    for _ in range(rng.integers(4)):
        blot, place = np.zeros_like(near), np.rint(fovea + rng.normal(0, 24, 2)).astype(int).tolist()
        cv2.ellipse(blot, place, rng.integers(3, 17, 2).tolist(), rng.uniform(0, 180), 0, 360, 1, -1)
        blot = cv2.blur(blot * (cloud(x.shape, rng, 40)[..., 0] > 0.3), (3, 3))[..., None] * rng.uniform(0.4, 1)
        x *= 1 + blot * np.array([-0.25, -0.45, -0.4] if rng.random() < 0.5 else [0.25, 0.6, 0.5], np.float32)
    return x.clip(0, 255).astype(np.uint8)
