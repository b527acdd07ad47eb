"""`retseg.export_tflite`: a file for whole frames if the model is one of fundus photos, and else its network alone."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import keras

from retseg._support.errors import unknown
from retseg.export.camera import Camera
from retseg.export.camera_file import FileForCamera
from retseg.export.tflite import Exported, export_bare
from retseg.images.reading import PhotoSource
from retseg.inference.card import Card, Precision


def export_tflite(
    model: keras.Model,
    card: Card,
    path: str | Path,
    *,
    precision: Precision = "float32",
    photos: Sequence[PhotoSource] = (),
    bare: bool = False,
) -> Exported:
    """`photos` from the camera give the frame's size and calibrate integers, and the file is checked on them.

    `bare` writes only the network, at the card's window size.
    """
    if precision not in get_args(Precision):
        raise unknown("precision", precision, get_args(Precision))
    card = card.but(precision=precision)
    if bare or not card.scaling.fundus:
        return export_bare(model, card, Path(path), photos)
    file = FileForCamera(model, card, Camera.of(card, photos), photos)
    file.require_near()
    return file.write(Path(path))
