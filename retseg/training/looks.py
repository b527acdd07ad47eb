"""Make a patch look as if another camera had taken it."""

import io

import numpy as np
from PIL import Image
from scipy import ndimage


def recolour(patch: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
    """Change gamma, white balance, saturation, exposure and noise of (h, w, 3) floats in 0–1."""
    mixing = np.diag(np.exp(rng.normal(0, 0.06 * strength, 3)))
    greying = np.clip(rng.normal(0, 0.12 * strength), -0.25, 1)
    mixing = (mixing * (1 - greying) + greying / 3) * np.exp(rng.normal(-0.03, 0.12) * strength)
    patch = patch ** np.float32(np.exp(rng.normal(0, 0.12 * strength))) @ mixing.astype(np.float32)
    if rng.random() < 0.3:
        patch += rng.standard_normal(patch.shape, np.float32) * np.float32(rng.uniform(0, 0.006 * strength))
    return patch.clip(0, 1)


def degrade(patch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Some of what a handheld camera does: soft focus, uneven light, glare, no colour, noise and compression."""
    soft, uneven, glaring, grey, noisy, compressed = rng.random(6) < (0.5, 0.4, 0.15, 0.25, 0.4, 0.5)
    if soft:
        patch = ndimage.gaussian_filter(patch, rng.uniform(0.5, 1.6), axes=(0, 1))
    if uneven:
        patch = patch * (1 - rng.uniform(0.2, 0.8) * _spot(patch, rng.uniform(0.3, 1), rng))
    if glaring:
        patch = patch + (1 - patch) * rng.uniform(0.2, 0.9) * _spot(patch, rng.uniform(0.03, 0.6), rng)
    if grey:  # red-free, or a greyscale copy
        patch = (patch @ (np.array([0, 1, 0]) if rng.random() < 0.5 else [0.3, 0.59, 0.11]))[..., None].repeat(3, 2)
    if noisy:
        patch = patch + rng.standard_normal((*patch.shape[:2], 1 if grey else 3)) * rng.uniform(0.003, 0.02)
    if compressed:
        file = io.BytesIO()
        Image.fromarray(np.rint(patch.clip(0, 1) * 255).astype(np.uint8)).save(
            file, "JPEG", quality=int(rng.integers(35, 90))
        )
        patch = np.asarray(Image.open(file)) / 255
    return patch.clip(0, 1).astype(np.float32)


def _spot(patch: np.ndarray, width: float, rng: np.random.Generator) -> np.ndarray:
    rows, columns = (np.exp(-(((np.linspace(0, 1, side) - rng.random()) / width) ** 2)) for side in patch.shape[:2])
    return np.outer(rows, columns)[..., None]
