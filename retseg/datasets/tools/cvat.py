"""CVAT's "Segmentation mask 1.1": `labelmap.txt`, and masks in its colours in `SegmentationClass/`."""

from dataclasses import replace
from importlib.resources.abc import Traversable

from retseg._support.errors import RetsegError
from retseg._support.files import read_text
from retseg.datasets.dataset import Dataset
from retseg.datasets.folders import pair
from retseg.datasets.tools.classes import with_coded_classes
from retseg.datasets.tools.files import reading
from retseg.datasets.tools.photos import split_among, with_splits
from retseg.images.labels import BLACK
from retseg.images.search import child, children, find_images, folded, pairing_key


def list_cvat(root: Traversable, photos: Dataset) -> Dataset | None:
    labelmap, masks = child(root, "labelmap.txt"), child(root, "segmentationclass")
    if not (labelmap.is_file() and masks.is_dir()):
        return None
    samples = [replace(one, name=one.name.removeprefix("JPEGImages/")) for one in photos.samples]
    if not samples:
        raise RetsegError(f"{root} is CVAT's export without its photos; export with 'Save images', or add images/")
    paired, unpaired = pair([one.name for one in samples], find_images(masks), masks, photos.findings)
    photos.findings.warnings += [f"{masks / name} has no photo of that name" for name in unpaired]
    subsets = _subsets(child(child(root, "imagesets"), "segmentation"))
    splits = {one.name: subsets.get(pairing_key(one.name)) for one in samples}
    samples = [replace(one, labels=paired.get(one.name)) for one in samples]
    with reading(labelmap, "CVAT's list of labels, with lines such as 'disc:255,0,0::'"):
        colours = _colours(read_text(labelmap))
    background = colours.pop("background")
    scheme = with_coded_classes(photos.scheme, labelmap, colours, background=[] if background == BLACK else background)
    return replace(photos, samples=with_splits(samples, splits, root, photos.findings), scheme=scheme)


def _colours(labelmap: str) -> dict[str, str]:
    colours = {"background": BLACK}
    for line in labelmap.splitlines():
        if line.strip() and not line.startswith("#"):
            name, colour, _parts, _actions = line.strip().rsplit(":", 3)
            red, green, blue = map(int, colour.split(","))
            colours["background" if name.lower() == "background" else name] = f"#{bytes([red, green, blue]).hex()}"
    first_with: dict[str, str] = {}
    for name, colour in colours.items():
        if (other := first_with.setdefault(colour, name)) != name:
            raise RetsegError(f"gives {other} and {name} one colour; change one in CVAT, and export again")
    return colours


def _subsets(folder: Traversable) -> dict[str, str]:
    """Each photo's split. A list has names without their suffix, which are in quotes if they hold a space."""
    return {
        folded(line.strip().strip('"')): split
        for file in children(folder)
        if (split := split_among([file.name.removesuffix(".txt")]))
        for line in read_text(file).splitlines()
    }
