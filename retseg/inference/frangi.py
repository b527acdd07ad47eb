"""The classical baseline: Frangi's vesselness filter with Otsu's threshold."""

import numpy as np
from scipy import ndimage
from skimage.filters import frangi, threshold_otsu

from retseg.anatomy import VESSELS
from retseg.images.frame import Scaling
from retseg.inference.card import Card, masks_of
from retseg.inference.segmenter import Segmenter

_SIGMAS_PX = (1.0, 1.5, 2.0, 3.0)
_RIM_PX = 4


class Frangi(Segmenter):
    """Needs no training. Its "probabilities" are vesselness, scaled so that Otsu's threshold lies at 0.5."""

    def __init__(self) -> None:
        card = Card(architecture="frangi", outputs=masks_of([VESSELS]), scaling=Scaling(field_px=(540, 700)), terms="")
        super().__init__(lambda batch: batch, card)

    def predict_view(self, view: np.ndarray) -> dict[str, np.ndarray]:
        # Both the filter and the threshold take statistics, so they see the whole frame and not tiles.
        inside = ndimage.binary_erosion(view.any(axis=2), iterations=_RIM_PX)
        if not inside.any():
            return {VESSELS: np.zeros(inside.shape, np.float32)}
        nearest_inside = ndimage.distance_transform_edt(~inside, return_distances=False, return_indices=True)
        green = view[..., 1][tuple(nearest_inside)].astype(np.float32)  # so that the rim is no edge
        # The response is quadratic in contrast; without a root, Otsu keeps only the widest veins.
        vesselness = np.cbrt(frangi(green, sigmas=_SIGMAS_PX)) * inside
        return {VESSELS: vesselness / (vesselness + threshold_otsu(vesselness[inside]) + 1e-9)}
