"""A run's figures by epoch: which epoch is kept, and their curves."""

from pathlib import Path
from typing import Literal

import numpy as np
from matplotlib.figure import Figure

from retseg._support.files import replacing

History = list[dict[str, float]]


def kept_epoch(history: History, keep: Literal["best", "last"]) -> dict[str, float]:
    """Of equally good ones, the latest. One that was not validated is the worst."""
    if keep == "last":
        return history[-1]

    def merit(row: dict[str, float]) -> float:
        return np.nan_to_num(row.get("val_mean", row.get("val_dice", -2)), nan=-1)

    return max(reversed(history), key=merit)


def plot_curves(history: History, path: Path) -> None:
    figure = Figure((9, 3.5), layout="constrained")
    panels = zip(figure.subplots(1, 2), ("loss", "val_"), ("Training", "Validation photos"), strict=True)
    for axes, prefix, title in panels:
        names = [name for name in dict.fromkeys(name for row in history for name in row) if name.startswith(prefix)]
        for name in names:
            points = np.array([(row["step"], row[name]) for row in history if name in row])
            axes.plot(*points.T, marker=".", label=name.replace("$", r"\$"))
        axes.set(title=title, xlabel="step")
        axes.grid(alpha=0.3)
        if names:
            axes.legend()
    with replacing(path) as partial:
        figure.savefig(partial, dpi=110)
