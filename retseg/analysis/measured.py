"""The doubts that show only once a photo is measured."""

import math
from collections.abc import Collection, Iterator

from retseg.anatomy import ARTERIES, KINDS, LESIONS, VEINS, structure
from retseg.measures.profiles import SOFTEST
from retseg.measures.sheet import Sheet
from retseg.measures.zone_b import ratio_as_found
from retseg.reasons import Code, Reason

_AVRS = (0.3, 1.15)
_POOR_VIEWS = {Code.TOO_SMALL, Code.POOR, Code.HIDDEN, Code.ODD_VESSELS}


def doubts_about_measures(sheet: Sheet, own: Collection[str], flags: Collection[Code]) -> Iterator[Reason]:
    """The user answers for their `own` masks. `flags` are those so far, also if a reviewer has settled them."""
    for one in sheet.missed:
        yield Reason(Code.STRAY_CORRECTION, (), f"no vessel of zone B lies at {one.x:g}, {one.y:g} to be corrected")
    by_model = not {ARTERIES, VEINS} & set(own)
    ratios = (sheet.values.get(name, math.nan) for name in ("avr", "arcade_avr"))
    if by_model and _is_unlikely(avr := next(filter(math.isfinite, ratios), math.nan)):
        text = f"the arteries came out {avr:.2f} times as wide as the veins, so the two kinds are likely confused"
        yield Reason(Code.ODD_AVR, (ARTERIES, VEINS), text)
    # To correct a vessel bears out that the masks confuse the kinds, and leaves them so.
    corrected = any(vessel.corrected for vessel in sheet.zone_b)
    if corrected and (Code.ODD_KINDS in flags or (by_model and _is_unlikely(ratio_as_found(sheet.zone_b)))):
        text = "their masks are doubtful, and corrections mend only CRAE, CRVE and AVR"
        yield Reason(Code.KINDS_UNMENDED, (KINDS,), text)
    yield from _doubts_about_zero_counts(sheet, own, flags)


def _is_unlikely(avr: float) -> bool:
    return avr < _AVRS[0] or avr > _AVRS[1]


def _doubts_about_zero_counts(sheet: Sheet, own: Collection[str], flags: Collection[Code]) -> Iterator[Reason]:
    """A reviewer can vouch for a lesion that shows in a poor photo, but not that there is none."""
    unseen = [name for name in LESIONS if name not in own and sheet.values.get(f"{name}_count") == 0]
    if _POOR_VIEWS.isdisjoint(flags):
        unseen = [name for name in unseen if sheet.too_soft and structure(name).least_size < SOFTEST]
    if unseen:
        yield Reason(Code.NONE_SEEN, tuple(unseen), "none was seen, but the photo is too poor to rule them out")
