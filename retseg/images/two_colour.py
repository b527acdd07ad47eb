"""Some cameras record only red and green, and leave blue at zero (DICOM PS3.3, C.8.17.2.1.2)."""

import cv2
import numpy as np
from PIL import Image

_SEARCH_PX = 200
_FAINTEST_BLUE = 0.03  # of the green; compression leaves a trace
_USUAL_BLUE = 0.5  # likewise, in a colour photo


def lacks_blue(picture: Image.Image) -> bool:
    """Even on the optic disc. Thin things do not count, such as lettering or what compression leaves at the rim."""
    small = np.asarray(picture.reduce(-(-max(picture.size) // _SEARCH_PX)))
    _, green, blue = cv2.erode(small, np.ones((5, 5))).max(axis=(0, 1))
    return bool(blue < _FAINTEST_BLUE * green)


def with_blue(picture: Image.Image) -> Image.Image:
    """The networks take a blank channel as a sign of no vessel. Blue shows much the same as green, which stands in."""
    red, green, _ = picture.split()
    filled = Image.merge("RGB", (red, green, green.point(lambda level: round(_USUAL_BLUE * level))))
    filled.info = picture.info | {"two_colour": True}
    return filled
