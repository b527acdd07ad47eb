"""Another camera's colours, and the faults of a poor photo, on (h, w, 3) bytes of about 512 px."""

import cv2
import numpy as np

from retseg.datasets import artefacts

FAULTS = ("too dark", "washed out", "blurred", "mostly hidden")
_GRAIN = 3  # grey levels, before it is smoothed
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
        lines = cv2.morphologyEx(cv2.GaussianBlur(green, (0, 0), 1), cv2.MORPH_BLACKHAT, np.ones((13, 13)))
        plane = cv2.blur(green, (29, 29)) * rng.uniform(0.3, 1.1) + lines * rng.uniform(70, 180) / (
            np.percentile(lines, 98) + 1
        )
    return cv2.cvtColor(plane.clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)


def cloud(shape: tuple[int, ...], rng: Rng, cells: int = 4, channels: int = 1) -> np.ndarray:
    """(h, w, channels) of smooth noise, roughly in 0–1."""
    coarse = rng.random((cells, cells, channels), np.float32)
    return cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC).reshape(*shape[:2], channels)


def harmed(pixels: np.ndarray, fault: str, rng: Rng) -> np.ndarray:
    """Anywhere from so mildly that all graders would take the photo to so badly that none would."""

    def between(mild: float, bad: float) -> float:
        return float(mild * (bad / mild) ** rng.random())

    x: np.ndarray = pixels.astype(np.float32)
    if fault == "too dark":
        x *= min(1, between(70, 8) / (np.median(pixels[::8, ::8].max(axis=2)) + 1))
    elif fault == "washed out":
        veil = rng.uniform([150, 110, 80], 260) if rng.random() < 0.7 else np.full(3, rng.uniform(150, 270))
        uneven = np.exp(rng.uniform(0.3, 3) * (cloud(x.shape, rng, 3) - 0.5))
        x += (veil.astype(np.float32) - x) * (1 - between(0.85, 0.08) * uneven).clip(0, 1)
        x = cv2.GaussianBlur(x, (0, 0), between(0.4, 2))
    elif fault == "blurred":
        x = cv2.GaussianBlur(x, (0, 0), between(0.8, 9))
        if rng.random() < 0.5:  # A cataract also lowers the contrast.
            x += (cv2.blur(x, (121, 121)) - x) * rng.uniform(0.1, 0.6)
    else:
        turn = rng.uniform(0, 2 * np.pi)
        rows, columns = np.indices(x.shape[:2], np.float32) / len(x)
        across = rows * np.sin(turn) + columns * np.cos(turn) + cloud(x.shape, rng, 3)[..., 0] * rng.uniform(0, 0.6)
        edge = np.quantile(across[::8, ::8], rng.uniform(0.05, 0.85))
        light = (0.5 + (across - edge) / between(0.01, 0.7)).clip(rng.uniform(0, 0.08), 1)
        x *= light[..., None].astype(np.float32)
    x += rng.standard_normal((*x.shape[:2], 1), np.float32) * between(0.3, 1.5)
    return x.clip(0, 255).astype(np.uint8)


def as_seen(pixels: np.ndarray, rng: Rng) -> np.ndarray:
    """With a floor of grain. A network would otherwise trace vessels of one grey level, which no real photo keeps."""
    grain = cv2.GaussianBlur(rng.standard_normal(pixels.shape[:2], np.float32), (0, 0), 0.7)
    return (pixels + _GRAIN * grain[..., None] + 0.5).clip(0, 255).astype(np.uint8)
