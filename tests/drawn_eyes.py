"""Tracings of made-up eyes."""

from dataclasses import replace

import numpy as np

from retseg.measures.tracing import STEP, Tracing


def tracing(seed, arteries=1.0):
    """Sixteen winding vessels that leave the disc, arteries and veins in turn."""
    rng = np.random.default_rng(seed)
    along = np.arange(10, 80) * STEP
    parts = []
    for number in range(16):
        swings = rng.normal(0, 0.4, 3) @ np.sin(np.outer([8, 19, 37], along) + rng.uniform(0, 6, (3, 1)))
        headings = np.exp(1j * ((start := rng.uniform(0, 2 * np.pi)) + swings))
        places = 0.06 * np.exp(1j * start) + STEP * headings.cumsum()
        drawn = rng.uniform(0.006, 0.014) * (1 - along)
        widths = drawn * (1 if number % 2 else arteries)
        columns = [places.real, places.imag, -headings.imag, headings.real, drawn, widths, 0 * along + 1 + number % 2]
        parts.append(np.column_stack(columns))
    rows = np.concatenate(parts)
    return Tracing(rows[:, :2], rows[:, 2:4], *rows[:, 4:].T, np.array([500.0, 500]), np.array([1000.0, 1000]))


def moved(one, turn=0, scale=1, shift=0):
    """As another camera sees it: turned by degrees, magnified, bent a little, and with its disc ill placed."""
    factor = scale * np.exp(1j * np.radians(turn))
    places = one.points @ (1, 1j)
    slopes = factor * (1 + 0.06 * places)
    places = factor * (places + 0.03 * places**2) + shift
    normals = (one.normals @ (1, 1j)) * slopes / np.abs(slopes)
    points, normals = (np.column_stack([some.real, some.imag]) for some in (places, normals))
    return replace(one, points=points, normals=normals, drawn=one.drawn * scale, widths=one.widths * np.abs(slopes))
