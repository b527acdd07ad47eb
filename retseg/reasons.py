"""Why a photo needs a look, or a cell of its row is empty."""

from collections.abc import Iterable
from enum import Enum, StrEnum, auto
from typing import NamedTuple, Self


class Weight(Enum):
    FLAG = auto()  # The photo is not ok, and the code stands in the column `flags`.
    SUSPICION = auto()  # A flag that a look at the masks can settle. It then empties no cell.
    NOTE = auto()  # The photo stays ok.
    QUIET = auto()  # Likewise, and it is said only beside the cells that it empties.


class Code(StrEnum):
    """Users' programs and stored reviews hold these values, so none may change. The manual explains each flag."""

    weight: Weight
    words: str  # for a count of photos, or beside an empty cell

    def __new__(cls, value: str, weight: Weight = Weight.FLAG, words: str = "") -> Self:
        code = str.__new__(cls, value)
        code._value_ = value
        code.weight = weight
        code.words = words
        return code

    NOT_FUNDUS = "not_fundus", Weight.FLAG, "not a fundus photo"
    TWO_PHOTOS = "two_photos", Weight.FLAG, "two photos on one sheet"
    ANGIOGRAM = "angiogram", Weight.FLAG, "an angiogram"
    WIDE_FIELD = "wide_field", Weight.FLAG, "a wide field"
    TOO_SMALL = "too_small", Weight.SUSPICION, "too small a photo"
    POOR = "poor", Weight.SUSPICION, "a poor photo"
    HIDDEN = "hidden", Weight.SUSPICION, "mostly hidden"
    ODD_VESSELS = "odd_vessels", Weight.SUSPICION, "unlikely vessels"
    NO_RIM = "no_rim", Weight.FLAG, "no rim to tell the scale"
    NO_COLOUR = "no_colour", Weight.FLAG, "no colour"
    NO_RED = "no_red", Weight.FLAG, "no red"
    WRONG_SIDE = "wrong_side", Weight.FLAG, "not the side that was stated"
    MIX_UP = "mix_up", Weight.FLAG, "a suspected mix-up"
    NO_DISC = "no_disc", Weight.FLAG, "no optic disc"
    ODD_DISC = "odd_disc", Weight.SUSPICION, "an unlikely disc"
    ODD_CUP = "odd_cup", Weight.FLAG, "a cup outside its disc"
    ODD_KINDS = "odd_kinds", Weight.SUSPICION, "arteries and veins likely confused"
    ODD_AVR = "odd_avr", Weight.FLAG, "an unlikely artery-to-vein ratio"
    LETTERING = "lettering", Weight.FLAG, "lettering over much of the field"
    LETTERING_CUTS = "lettering_cuts", Weight.FLAG, "lettering over a part that is measured"
    LETTERING_MISSED = "lettering_missed", Weight.FLAG, "lettering that was not found"
    OTHER_KIND = "other_kind", Weight.SUSPICION, "a kind of image that the model does not know"

    KINDS_OVERLAP = "kinds_overlap", Weight.FLAG, "a vessel marked as both artery and vein"
    STALE_MASK = "stale_mask", Weight.FLAG, "a mask of another photo"
    MASK_UNUSED = "mask_unused", Weight.FLAG, "an edited mask that was not measured"
    MASK_MISSING = "mask_missing", Weight.FLAG, "no supplied mask"
    PIXEL_SIZE = "pixel_size", Weight.FLAG, "a pixel size that is not believed"
    STRAY_CORRECTION = "stray_correction", Weight.FLAG, "a correction that hits no vessel"
    DISPUTED = "disputed", Weight.FLAG, "reviewers disagree on a vessel"
    REJECTED = "rejected", Weight.FLAG, "rejected by a reviewer"
    BAD_FILE = "bad_file", Weight.FLAG, "a photo or mask that cannot be used"
    CRASHED = "crashed", Weight.FLAG, "a lack of memory, or a fault in retseg"
    EARLIER = "earlier", Weight.FLAG, "flagged by an earlier retseg"

    NO_BLUE = "no_blue", Weight.NOTE, "they need blue"
    REMARK = "remark", Weight.NOTE, ""

    SMALL_FIELD = "small_field", Weight.QUIET, ""
    UNEVEN_DISC = "uneven_disc", Weight.QUIET, ""
    KINDS_UNMENDED = "kinds_unmended", Weight.QUIET, ""
    NONE_SEEN = "none_seen", Weight.QUIET, ""

    @property
    def is_flag(self) -> bool:
        return self.weight in (Weight.FLAG, Weight.SUSPICION)


class Reason(NamedTuple):
    code: Code
    classes: tuple[str, ...]  # Each cell that rests on one of these is empty.
    text: str  # for people, with this photo's figures


def flags_in(reasons: Iterable[Reason]) -> tuple[Code, ...]:
    return tuple(dict.fromkeys(reason.code for reason in reasons if reason.code.is_flag))


def to_be_said(reasons: Iterable[Reason]) -> list[Reason]:
    """The flags, and then the notes."""
    said = (reason for reason in reasons if reason.code.weight is not Weight.QUIET)
    return sorted(said, key=lambda reason: not reason.code.is_flag)


def withheld_by(reasons: Iterable[Reason]) -> dict[str, str]:
    """For each class that is not to be measured, its first reason in brief."""
    withheld: dict[str, str] = {}
    for reason in reasons:
        for name in reason.classes:
            withheld.setdefault(name, reason.code.words or reason.text)
    return withheld


def without_echoes(reasons: Iterable[Reason]) -> list[Reason]:
    """What is withheld already needs no second reason. In a poor photo, all masks are unlikely."""
    kept: list[Reason] = []
    for reason in reasons:
        if not reason.classes or not set(reason.classes) <= set(withheld_by(kept)):
            kept.append(reason)
    return kept
