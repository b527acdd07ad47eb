"""What the network is to give for a view, and its own corrections to the model labels."""

from typing import Any

import cv2
import numpy as np

from experiments.presets.overview.card import CARD
from experiments.presets.overview.features import Encoded, stacked
from experiments.presets.overview.labels import Case, pits
from experiments.presets.overview.views import PX, View

MAPS, _CELLS, _SIGMA_PX = 3, PX // 8, 7
NUMBERS = CARD.planes[MAPS:]


def targets(view: View, train: list[Case]) -> tuple[np.ndarray, np.ndarray]:
    """For the maps and the numbers; −1 where nothing is known."""
    maps, known = np.full((_CELLS, _CELLS, MAPS), -1, np.float32), dict(view.known)
    maps[..., 0] = view.lettering
    if known.get("kind=other"):
        maps[..., 1:] = 0
    if view.case >= 0:
        case, middles = train[view.case], np.arange(_CELLS) * 8 + 4
        for plane, point in enumerate((case.disc, case.fovea), 1):
            if point is not None:
                x, y = view.transform @ [*point, 1]
                bell = np.exp(-((middles - x) ** 2 + (middles[:, None] - y) ** 2) / (2 * _SIGMA_PX**2))
                maps[..., plane] = bell * view.visible
        side = {"left": 1, "right": -1}.get(case.grades.get("eye", ""), 0)
        if not side and case.disc is not None and case.fovea is not None:
            side = np.sign(case.fovea[0] - case.disc[0])
        temporal = side * view.transform[0, 0] / np.hypot(*view.transform[:, 0])  # In a left eye it is to the right.
        if side or case.source == "generated":
            left = 0.5 if abs(temporal) < 0.6 else float(temporal > 0)
            known |= {"eye=left": left, "eye=right": 1 - left}
        if case.source == "generated":
            maps[..., 2] = 0
    return maps, np.array([known.get(name, -1) for name in NUMBERS], np.float32)


def relabel(top: Any, train: list[Case], plain: Encoded) -> None:
    """Where the top is sure, it fills in labels and removes those far from its own. A fovea moves to a pit nearby."""
    for first in range(0, len(train), 128):
        maps = top(stacked([features for _, features in plain[first : first + 128]]))[0].numpy()
        for case, logits in zip(train[first : first + 128], maps, strict=True):
            for plane, name in enumerate(("disc", "fovea") * (case.source != "generated"), 1):
                _, peak, _, at = cv2.minMaxLoc(cv2.resize(logits[..., plane], (PX, PX), interpolation=cv2.INTER_CUBIC))
                point, old = (np.array(at) + 0.5) * 2, getattr(case, name)
                if peak < -0.7 or (old is not None and np.linalg.norm(old - point) < 25):
                    continue
                if name == "fovea":
                    depth = pits(case)
                    _, clear, _, pit = cv2.minMaxLoc(depth * cv2.circle(np.zeros_like(depth), at, 6, 1, -1))
                    point = (np.array(pit) + 0.5) * 2 if clear > 1.2 else point
                setattr(case, name, point)
