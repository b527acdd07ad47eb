"""nnU-Net's layout in 2D: `dataset.json`, `imagesTr/CASE_0000.png` and `labelsTr/CASE.png`."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.resources.abc import Traversable

from retseg._support.errors import RetsegError
from retseg.datasets.dataset import Dataset, Sample
from retseg.datasets.tools.classes import with_coded_classes
from retseg.datasets.tools.files import read_json, reading
from retseg.images.search import child, find_images, is_image, pairing_key


def list_nnunet(root: Traversable, photos: Dataset) -> Dataset | None:
    file = child(root, "dataset.json")
    if not (file.is_file() and child(root, "imagestr").is_dir()):
        return None
    with reading(file, "nnU-Net's description of a data set"):
        if (about := read_json(file)) is None:
            raise RetsegError("is not valid JSON")
        # The first version of nnU-Net had no file_ending, and only NIfTI.
        if not is_image(f"case{(ending := about.get('file_ending', '.nii.gz'))}"):
            raise RetsegError(f"describes files that end in {ending}, which are not read; save each slice as PNG")
        if len(about.get("channel_names", ())) > 1 and any(map(_is_later_channel, photos.samples)):
            raise RetsegError("has a file for each channel; join each case's channels into one image, CASE_0000")
        codes = dict(about["labels"])
    codes.pop("background", None)
    ignore = codes.pop("ignore", [])
    # nnU-Net never reads imagesTs, so they are test photos only if they have labels.
    tested = list(_cases(root, "ts", "test")) if child(root, "labelsts").is_dir() else []
    samples = [*_cases(root, "tr", "train" if tested else None), *tested]
    return replace(photos, samples=samples, scheme=with_coded_classes(photos.scheme, file, codes, ignore=ignore))


def _is_later_channel(sample: Sample) -> bool:
    return pairing_key(sample.name).endswith("_0001")


def _cases(root: Traversable, part: str, split: str | None) -> Iterator[Sample]:
    labels = {pairing_key(name): file for name, file in find_images(child(root, f"labels{part}")).items()}
    for name, photo in find_images(child(root, f"images{part}")).items():
        yield Sample(name, photo, labels.get(pairing_key(name).removesuffix("_0000")), split)
