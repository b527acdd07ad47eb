"""The entries of a results folder of version 1 or 2 hold their reasons as one text."""

import re
from typing import Any

from retseg.reasons import Code, Reason

# How each reason began. Some went on after a semicolon, so the rest belongs to the one before.
_BEGINNINGS = {
    "not a fundus photo": Code.NOT_FUNDUS,
    "it seems to hold two photos": Code.TWO_PHOTOS,
    "not a colour fundus photo": Code.ANGIOGRAM,
    "not an ordinary fundus photo": Code.WIDE_FIELD,
    "too small": Code.TOO_SMALL,
    "a poor photo, or not a fundus": Code.ODD_VESSELS,
    "a poor photo": Code.POOR,
    "mostly hidden": Code.HIDDEN,
    "it shows no rim": Code.NO_RIM,
    "it is grey": Code.NO_COLOUR,
    "it lacks red": Code.NO_RED,
    "its file says the": Code.WRONG_SIDE,
    "no optic disc": Code.NO_DISC,
    "what was found as the optic disc": Code.ODD_DISC,
    "the cup lies": Code.ODD_CUP,
    r"\d+% of the vessels were taken": Code.ODD_KINDS,
    "the arteries came out": Code.ODD_AVR,
    r"lettering was found, and \d{2,}": Code.LETTERING,
    "hidden lettering cuts|lettering hides": Code.LETTERING_CUTS,
    "the file says .* but none was found": Code.LETTERING_MISSED,
    "it is unlike|it is a fundus photo": Code.OTHER_KIND,
    "your arteries and veins overlap": Code.KINDS_OVERLAP,
    "the photo has changed since": Code.STALE_MASK,
    "its .* mask has been edited": Code.MASK_UNUSED,
    "--masks has no": Code.MASK_MISSING,
    "the (file's )?pixel size|the file gives": Code.PIXEL_SIZE,
    "no vessel of zone B": Code.STRAY_CORRECTION,
    "lettering was found|the file says that text|it has no blue": Code.REMARK,
}


def with_reasons(entry: dict[str, Any]) -> dict[str, Any]:
    """Its fields as they are today. Joined again, the reasons give the same text."""
    text = entry.get("reason", "")
    fields = {name: value for name, value in entry.items() if name not in ("reason", "flags")}
    if entry.get("status") == "failed":
        return fields | {"reasons": [Reason(Code.BAD_FILE, (), text)]}
    said, *empty = re.split(r"(?:^|; )(?=empty: )", text)
    reasons: list[Reason] = []
    for part in filter(None, said.split("; ")):
        if code := next((code for start, code in _BEGINNINGS.items() if re.match(start, part)), None):
            reasons.append(Reason(code, (), part))
        elif reasons:
            reasons[-1] = reasons[-1]._replace(text=f"{reasons[-1].text}; {part}")
        else:
            reasons.append(Reason(Code.EARLIER if entry.get("status") == "flagged" else Code.REMARK, (), part))
    return fields | {"reasons": reasons, "empty": empty}
