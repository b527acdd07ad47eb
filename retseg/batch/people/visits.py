"""The order of a person's visits, from the manifest's words for them. An order that is in doubt is refused."""

import itertools
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from retseg.batch.people.dates import READINGS, dates_in

ADVICE = "write visits as numbers, or as dates such as 2024-03-31"
_SCREENING, _BASELINE, _LATER, _FINAL = range(4)
_STAGES = {
    _SCREENING: ("screening", "screen"),
    _BASELINE: ("baseline", "base", "bl", "initial", "pre", "preop", "pretreatment", "before"),
    _LATER: ("followup", "fu", "post", "postop", "posttreatment", "after"),
    _FINAL: ("final", "last", "end", "exit", "endofstudy", "eos"),
}
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_DAYS_IN = {
    **dict.fromkeys(("d", "day", "days"), 1),
    **dict.fromkeys(("w", "wk", "wks", "week", "weeks"), 7),
    **dict.fromkeys(("m", "mo", "mos", "mth", "mths", "month", "months"), 365.25 / 12),
    **dict.fromkeys(("y", "yr", "yrs", "year", "years"), 365.25),
}
_PLAIN_COUNTS = ("", "v", "visit", "stvisit", "ndvisit", "rdvisit", "thvisit", "st", "nd", "rd", "th")
_DAYS = "<days>"
_DATE = "<date>"
_WORD = "<word>"


class Time(NamedTuple):
    """Within a stage, only times on one scale can be compared."""

    stage: int
    scale: str = ""
    value: float = 0


class Calendar:
    """Of a whole study, since one date such as 25/03/2024 shows how all are to be read."""

    def __init__(self, labels: Iterable[str]) -> None:
        dates = [found for label in set(labels) if (found := dates_in(_plain(label)))]
        self._readings = [reading for reading in READINGS if all(reading in found for found in dates)]

    def order(self, labels: Collection[str]) -> dict[str, int] | None:
        """Each label's place, from 0, which two spellings of one visit share. None if it is in doubt."""
        if len(set(map(_plain, labels))) == 1:
            return dict.fromkeys(labels, 0)
        orders = [_order({label: _time(label, reading) for label in labels}) for reading in self._readings]
        return orders[0] if orders and all(order == orders[0] for order in orders) else None


def _order(times: dict[str, Time | None]) -> dict[str, int] | None:
    known = {label: time for label, time in times.items() if time}
    distinct = sorted(set(known.values()))
    if len(known) < len(times):
        return None
    for one, other in itertools.combinations(distinct, 2):
        if one.stage == other.stage and one.scale != other.scale:
            return None
        if one.stage < other.stage and (other.value < 0 or (other.value == 0 and one.stage == _BASELINE)):
            return None  # Day 0 may be the baseline, and day −7 the screening.
    return {label: distinct.index(time) for label, time in known.items()}


def _time(label: str, reading: str) -> Time | None:
    text = _plain(label)
    if dates := dates_in(text):
        return Time(_LATER, _DATE, dates[reading].toordinal())
    for number, word in enumerate(_ORDINALS, 1):
        text = re.sub(rf"\b{word}\b", str(number), text)
    # A hyphen after a letter only joins, as in visit-2.
    numbers = re.findall(r"(?:(?<!\w)-)?\d+(?:[.,]\d+)?", text)
    words = "".join(re.findall(r"[^\W\d_]", text))
    if not numbers:
        stage = next((stage for stage, names in _STAGES.items() if words.removesuffix("visit") in names), None)
        return None if stage is None else Time(stage, _WORD, 1)
    if len(numbers) > 1 or re.search(r"before|prior|ago|\bpre", text):  # Those count backwards.
        return None
    value = float(numbers[0].replace(",", "."))
    if days := _DAYS_IN.get(re.sub("followup|fu|visit", "", words)):
        return Time(_LATER, _DAYS, value * days)
    return Time(_LATER, "" if words in _PLAIN_COUNTS else words, value)


def _plain(label: str) -> str:
    return " ".join(label.casefold().replace("−", "-").split())
