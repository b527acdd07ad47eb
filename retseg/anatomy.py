"""What a model tells apart: classes in general, and the table of those that retseg knows in a fundus photo."""

import re
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator

# binary: one class. exclusive: each pixel has exactly one class, and the first is the background.
# overlapping: each class is present or absent on its own.
Task = Literal["binary", "exclusive", "overlapping"]

PROFILES, CELL_TABLES = "thickness_profiles", "cell_tables"  # folders with a table for each section
VESSEL_TABLE, REGION_TABLE = "vessels.csv", "regions.csv"
EYE_TABLE, CHANGE_TABLE = "eyes.csv", "changes.csv"
RECORD_FILE = "retseg.json"  # It marks a results folder.
_TAKEN = (
    *("overlays", "probabilities", "report", PROFILES, CELL_TABLES, "replaced-edits", "mean"),
    *(
        "results.csv",
        VESSEL_TABLE,
        REGION_TABLE,
        EYE_TABLE,
        CHANGE_TABLE,
        "review.csv",
        "columns.csv",
        "report.html",
        RECORD_FILE,
        "progress.sqlite",
    ),
)


def _usable_as_folder(name: str) -> str:
    if not re.fullmatch(r"\w([\w +().-]{0,62}[\w+)])?", name) or name.lower() in _TAKEN:
        raise ValueError(f"{name!r} cannot name a class: it becomes a folder, so use letters, digits, spaces, _ and -")
    return name


ClassName = Annotated[str, AfterValidator(_usable_as_folder)]


def foreground(classes: tuple[str, ...], task: Task) -> tuple[str, ...]:
    """The classes that get a mask."""
    return classes[1:] if task == "exclusive" else classes


class Structure(NamedTuple):
    """Its `kind` decides how it is drawn and which measures it gets."""

    kind: Literal["tree", "outline", "lesion"] = "lesion"
    colour: str | None = None
    singular: str = ""
    prefix: str = ""  # of its columns, for a tree
    equivalent: str = ""  # the column of its central retinal equivalent
    needs_colour: bool = False  # It cannot be told in a grey photo.
    least_field_px: int = 0  # In a smaller field it is a pixel or two.
    # For counting, in diameters of the field: parts this near are one lesion, and a smaller lesion is a speck.
    widest_gap: float = 0
    least_size: float = 0


VESSELS, ARTERIES, VEINS, DISC, CUP = "vessels", "arteries", "veins", "disc", "cup"
MICROANEURYSMS = "microaneurysms"
EXUDATES, SOFT_EXUDATES = "hard_exudates", "soft_exudates"
ZONE_B_RADII = (2, 3)  # of the disc, from its centre
# In the place of a class: all that the overview says of a photo, and the part of it that says where things lie.
FRAME, LANDMARKS = "<frame>", "<landmarks>"
SIDE = "<side>"  # likewise: which eye it is, and which way up
PIXEL_SIZE = "<pixel size>"
KINDS = "<kinds>"  # the masks of arteries and veins, but for the vessels of zone B, which a reviewer can correct
ANATOMY = {
    VESSELS: Structure("tree", "#00e5ff", "vessel"),
    ARTERIES: Structure("tree", "#f0e442", "artery", "artery_", "crae", needs_colour=True),
    VEINS: Structure("tree", "#0050c8", "vein", "vein_", "crve", needs_colour=True),
    DISC: Structure("outline", "#ffffff"),
    CUP: Structure("outline", "#000000", needs_colour=True),
    # The gaps and sizes bring the counts nearest to the graders' on IDRiD's training and validation photos.
    "microaneurysms": Structure(
        "lesion", "#3399ff", needs_colour=True, least_field_px=800, widest_gap=0.002, least_size=0.002
    ),
    "haemorrhages": Structure("lesion", "#660066", needs_colour=True, widest_gap=0.004, least_size=0.005),
    EXUDATES: Structure("lesion", "#99cc66", needs_colour=True, least_size=0.001),
    SOFT_EXUDATES: Structure("lesion", "#ff9999", needs_colour=True, widest_gap=0.01, least_size=0.01),
}
TREES = tuple(name for name, known in ANATOMY.items() if known.kind == "tree")
LESIONS = tuple(name for name, known in ANATOMY.items() if known.kind == "lesion")


def structure(name: str) -> Structure:
    """A user's own class counts as a lesion."""
    return ANATOMY.get(name, Structure())


class Correction(NamedTuple):
    """A reviewer's word on the vessel of zone B at this place, in the photo's pixels: its kind, or to leave it out."""

    x: float
    y: float
    to: Literal["artery", "vein", "out"]
