"""Masks that a user corrected, or that another tool made, in place of a model's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from retseg._support.errors import RetsegError
from retseg._support.progress import say
from retseg.analysis.models import Models
from retseg.anatomy import DISC, VESSELS
from retseg.batch.inputs import Input, absolute
from retseg.datasets.dataset import Findings
from retseg.datasets.folders import pair
from retseg.datasets.turning import label_turn
from retseg.images.labels import describe, read_label
from retseg.images.search import child, find_images
from retseg.images.write import is_untouched_mask


def assign_own_masks(inputs: list[Input], root: Path, classes: Sequence[str]) -> None:
    """`root` has one folder for each class that it supplies, or else holds masks of the first class."""
    if not classes:
        raise RetsegError("--masks stands in for a model's masks, and these models find none; add one that does")
    if not root.is_dir():
        raise RetsegError(f"{root} is not a folder")
    folders = {name: folder for name in classes if (folder := child(root, name.lower())).is_dir()} or {classes[0]: root}
    findings = Findings()
    photos = {one.path for one in inputs}
    paired = {}
    for name, folder in folders.items():
        # Masks may lie among their photos.
        files = {key: file for key, file in find_images(folder).items() if absolute(file) not in photos}
        found, _ = pair([f"{one.output}.png" for one in inputs], files, folder, findings)
        paired[name] = {photo: absolute(file) for photo, file in found.items()}
        if missing := [one.name for one in inputs if f"{one.output}.png" not in paired[name]]:
            say(f"warning: {folder} has no mask for {len(missing)} of {len(inputs)} photos: {describe(missing)}")
    findings.raise_errors(root)
    if not any(paired.values()):
        raise RetsegError(
            f"{root} has no mask for any photo; expected names such as {classes[0]}/{inputs[0].output}.png"
        )
    for one in inputs:
        one.masks = {name: masks.get(f"{one.output}.png") for name, masks in paired.items()}


def read_own_mask(path: Path, name: str, photo: Path, models: Models, *, edited: bool) -> np.ndarray:
    """As a viewer shows the photo. An `edited` one of retseg's already is; another tool's may be as it is stored."""
    try:
        label = read_label(path, 1 if edited or is_untouched_mask(path) else label_turn(photo, [path]))
        # Arteries and veins together are vessels, and rim and cup a disc; two layers together are nothing.
        if len(label.codes) > 2 and not label.graded and name not in (VESSELS, DISC, *models.cells):
            raise RetsegError("holds several classes; give each class its own folder of black and white masks")
        return label.foreground(cells=name in models.cells)
    except RetsegError as error:
        raise RetsegError(f"its {name} mask {error}") from None
