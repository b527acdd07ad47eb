"""The public sets that have no reader of their own: where each comes from, and how it is split."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

_UNSEEN_SIZE = (1556, 1556)  # GRAPE's photos from a Topcon TRC-NW8, which train nothing
_RAHIM_GRADES = {1: "none", 2: "mild", 3: "mild", 4: "moderate", 5: "moderate"}
_CUPS = "classes = { disc = [1, 2], cup = 2 }"


@dataclass(frozen=True)
class Entry:
    photo: Path
    split: str
    group: str  # the person, as far as that is known
    label: Callable[[], np.ndarray] | None = None  # gives class indices
    facts: dict[str, str] = field(default_factory=dict)  # for labels.csv


@dataclass(frozen=True)
class Source:
    name: str
    repository: str
    entries: Callable[[Path, Path], Iterator[Entry]]  # from its clone, and the folder of all sets
    credit: str
    scheme: str = ""  # the rest of its classes.toml


def splits_of(groups: Iterable[str]) -> dict[str, str]:
    """Sorted by name, the 1st, 11th, 21st... validate, and the 2nd, 12th, 22nd... test."""
    return {name: {0: "val", 1: "test"}.get(place % 10, "train") for place, name in enumerate(sorted(set(groups)))}


def _split_by(photos: Iterable[Path], group_of: Callable[[Path], str]) -> Iterator[tuple[Path, str, str]]:
    groups = {photo: group_of(photo) for photo in sorted(photos)}
    splits = splits_of(groups.values())
    return ((photo, splits[group], group) for photo, group in groups.items())


def _each_alone(photos: Iterable[Path]) -> Iterator[tuple[Path, str, str]]:
    return _split_by(photos, lambda photo: photo.stem)


def _before_underscore(photo: Path) -> str:
    return photo.stem.split("_")[0]


def _levels(mask: Path, to_indices: Callable[[np.ndarray], np.ndarray], mode: str | None = "L") -> np.ndarray:
    image = Image.open(mask)
    return to_indices(np.asarray(image.convert(mode) if mode else image))


def _gave(clone: Path, data: Path) -> Iterator[Entry]:
    def kinds(colours: np.ndarray) -> np.ndarray:
        red, green, blue = np.moveaxis(colours > 127, 2, 0)
        return np.where(green, 3, red + 2 * blue)

    folder = clone / "Data/GAVE/training"
    for photo, split, group in _each_alone(folder.glob("images/*.png")):
        yield Entry(photo, split, group, partial(_levels, folder / "av" / photo.name, kinds, "RGB"))


def _e_ophtha(clone: Path, data: Path) -> Iterator[Entry]:
    for photo, split, person in _split_by(clone.glob("MA/*/*"), lambda photo: photo.parent.name):
        mask = clone / "Annotation_MA" / person / f"{photo.stem}.png"
        yield Entry(photo, split, person, partial(_levels, mask, lambda grey: grey > 127))


def _rahim(clone: Path, data: Path) -> Iterator[Entry]:
    def person_of(photo: Path) -> str:
        return _before_underscore(photo).replace("Patient300", "Patient299")  # one person, listed twice

    for photo, split, person in _split_by(clone.glob("*/*/Patient*"), person_of):
        grade = _RAHIM_GRADES.get(int(photo.parent.name.split()[0]), "severe")
        yield Entry(photo, split, person, facts={"retinopathy": grade} | _eye(photo.stem.endswith("R")))


def _grape(clone: Path, data: Path, *, unseen: bool) -> Iterator[Entry]:
    for photo, split, person in _split_by(clone.glob("data/CFP/*.jpg"), _before_underscore):
        if (Image.open(photo).size == _UNSEEN_SIZE) == unseen:
            facts = _eye("_OD_" in photo.name) | {"visit": photo.stem.split("_")[2]}
            yield Entry(photo, "test" if unseen else split, person, facts=facts)


def _odir(clone: Path, data: Path) -> Iterator[Entry]:
    with (clone / "full_df.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    words = {row[f"{side}-Fundus"]: row[f"{side}-Diagnostic Keywords"] for row in rows for side in ("Left", "Right")}
    for photo, split, person in _split_by(clone.glob("preprocessed_images/*.jpg"), _before_underscore):
        keywords = "; ".join(sorted(words.get(photo.name, "").split("\N{FULLWIDTH COMMA}")))
        yield Entry(photo, split, person, facts={"keywords": keywords} | _eye("right" in photo.name))


def _idrid_places(clone: Path, data: Path, *, part: str) -> Iterator[Entry]:
    """Its two parts number their photos alike, so each is a set. A photo that part A has keeps its split there."""
    with (data / "IDRiD-overlap.csv").open(encoding="utf-8", newline="") as file:
        in_part_a = {row["part_C"]: int(row["part_A"][6:8]) for row in csv.DictReader(file)}
    folder = clone / "dataset/idrid" / part
    notes = json.loads((folder / "annotations_coco.json").read_text(encoding="utf-8"))
    names = {image["id"]: image["file_name"] for image in notes["images"]}
    places: dict[str, dict[str, str]] = {name: {} for name in names.values()}
    for note in notes["annotations"]:
        (left, top, width, height), point = note["bbox"], {1: "fovea", 2: "disc"}[note["category_id"]]
        places[names[note["image_id"]]] |= {
            f"{point}_x_px": f"{left + width / 2}",
            f"{point}_y_px": f"{top + height / 2}",
        }
    for photo, by_name, group in _each_alone(folder.glob("images/*.jpg")):
        split = "test" if part == "test" else by_name.replace("test", "train")
        if number := in_part_a.get(f"{part}/{photo.name}"):
            split = "train" if number <= 46 else "val" if number <= 54 else "test"
        yield Entry(photo, split, group, facts=places[photo.name])


def _ridb(clone: Path, data: Path) -> Iterator[Entry]:
    for photo in sorted(clone.glob("Classification/RIDB/IM*")):
        shot, eye = map(int, photo.stem.removeprefix("IM").split("_"))
        yield Entry(photo, "val" if eye <= 8 else "test", str(eye), facts={"shot": str(shot)})


def _refuge(clone: Path, data: Path) -> Iterator[Entry]:
    folder = clone / "new_data/test"
    for photo, by_name, group in _each_alone(folder.glob("image/*.jpg")):
        split = "test" if photo.name.startswith("T") else by_name.replace("test", "train")
        mask = folder / "mask" / f"{photo.stem}.bmp"
        yield Entry(photo, split, group, partial(_levels, mask, lambda grey: 2 - np.digitize(grey, (64, 192))))


def _palm(clone: Path, data: Path) -> Iterator[Entry]:
    folder = clone / "optic_disc_seg"
    photos = folder.glob("JPEGImages/*.jpg")
    for photo, split, group in _split_by(photos, lambda photo: photo.stem.replace("P0072", "P0014")):  # one photo
        mask = folder / "Annotations" / f"{photo.stem}.png"
        yield Entry(photo, split, group, partial(_levels, mask, lambda indices: indices > 0, None))


def _gamma(clone: Path, data: Path) -> Iterator[Entry]:
    for photo, split, group in _each_alone(clone.glob("img/*.png")):
        mask = clone / "mask" / photo.name
        yield Entry(photo, split, group, partial(_levels, mask, lambda grey: np.digitize(grey, (65, 192))))


def _g1020(clone: Path, data: Path) -> Iterator[Entry]:
    def cups(colours: np.ndarray) -> np.ndarray:
        return (colours[..., 0] > 127) * (1 + (colours[..., 1] < 128))

    folder = clone / "projects/TensorFlowFlexUNet/SMDG-Glaucoma/mini_test"
    own = (photo for photo in folder.glob("images/*.png") if int(photo.stem) > 10140)  # Others are Drishti-GS1's.
    for photo, split, group in _each_alone(own):
        yield Entry(photo, split, group, partial(_levels, folder / "masks" / photo.name, cups, "RGB"))


def _origa(clone: Path, data: Path) -> Iterator[Entry]:
    for photo, split, group in _each_alone(clone.glob("data/images/*.png")):
        yield Entry(photo, split, group, partial(_levels, clone / "data/masks" / photo.name, np.asarray, None))


def _eye(is_right: bool) -> dict[str, str]:
    return {"eye": "right" if is_right else "left"}


_GRAPE = "husamh8/python-glaucoma at 96927cdb12ab"
_GRAPE_CREDIT = "GRAPE: Huang et al., Sci Data 2023; for research"
_PLACES = "marcelosdias/od-and-macula-detection at ffd255689b70"
_IDRID_CREDIT = "IDRiD: Porwal, Pachade, Kokare et al., Data 2018; CC BY 4.0"

SOURCES = (
    Source(
        "GAVE",
        "Xlength/GAVENet-Modified at d8eff0bbab78",
        _gave,
        "GAVE: the GAVE challenge, MICCAI 2025; for research",
        "classes = { arteries = [1, 3], veins = [2, 3] }",
    ),
    Source(
        "e-ophtha",
        "tlsr1998/e_ophtha_dataset at 159c031f7cca",
        _e_ophtha,
        "e-ophtha: Decencière et al., IRBM 2013; non-commercial",
        "classes = { microaneurysms = 1 }",
    ),
    Source(
        "Rahim",
        "SRahimDR/DR-image-dataset at 53a2a3aa600c",
        _rahim,
        "Rahim S. S, Retinal Fundus Image Dataset for Diabetic Retinopathy Detection, 2025; for academic use",
    ),
    Source("GRAPE", _GRAPE, partial(_grape, unseen=False), _GRAPE_CREDIT),
    Source("GRAPE-unseen", _GRAPE, partial(_grape, unseen=True), _GRAPE_CREDIT),
    Source(
        "ODIR",
        "MinsuChae/Ocular-Disease-Recognition at 28a36191d4fd",
        _odir,
        "ODIR-2019: Peking University; for research",
    ),
    Source("IDRiD-places", _PLACES, partial(_idrid_places, part="train"), _IDRID_CREDIT),
    Source("IDRiD-places-test", _PLACES, partial(_idrid_places, part="test"), _IDRID_CREDIT),
    Source(
        "RIDB",
        "Nachtmann21/Retinal-Vessel-Segmentation at dd6d9c54276d",
        _ridb,
        "RIDB: Akram et al., Data in Brief 2020; for research",
    ),
    Source(
        "REFUGE",
        "FelixHCohen/REFUGE_4YP at 0e1ecf138d51",
        _refuge,
        "REFUGE: Orlando et al., Med Image Anal 2020; for research",
        _CUPS,
    ),
    Source(
        "PALM",
        "EeyoresPin/OpticDiscSegmentaion_UNet at b689ce00eecc",
        _palm,
        "PALM, judged by its names: Fang et al., Sci Data 2024; for research",
        "classes = { disc = 1 }",
    ),
    Source(
        "GAMMA",
        "zianahmed/Glaucoma-Detection-using-UNET at c6bb0d68beee",
        _gamma,
        "GAMMA, judged by its look: Wu et al., Med Image Anal 2023; for research",
        _CUPS,
    ),
    Source(
        "G1020",
        "sarah-antillia/TensorFlow-FlexUNet-Image-Segmentation-SMDG-Glaucoma at c919f89397ea",
        _g1020,
        "G1020: Bajwa et al., IJCNN 2020; for research",
        _CUPS,
    ),
    Source(
        "ORIGA",
        "Pantelis-K/glaucoma-fundus-segmentation at 3b07ecd668ca",
        _origa,
        "ORIGA: Zhang et al., EMBC 2010; for research",
        _CUPS,
    ),
)
