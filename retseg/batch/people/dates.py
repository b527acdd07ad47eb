"""Dates as people and spreadsheets write them. 03/04/2024 has two readings, and neither is guessed."""

import re
from contextlib import suppress
from datetime import date

READINGS = ("dmy", "mdy", "ymd")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = re.compile(r"(?:t|,? +(?:at )?)\d{1,2}:\d\d.*")
_YEARS = range(1950, 2100)


def dates_in(text: str) -> dict[str, date]:
    """By each of the `READINGS` that gives a date. `text` is in lower case. A time of day is passed over."""
    text = _TIME.sub("", text)
    if sure := _with_named_month(text) or _with_year_first(text):
        return dict.fromkeys(READINGS, sure)
    if parts := re.fullmatch(r"(\d\d?)\. ?(\d\d?)\. ?(\d{4})", text):  # Dots never follow the American order.
        return dict.fromkeys(READINGS, day) if (day := _date(*parts.groups()[::-1])) else {}
    parts = re.fullmatch(r"(\d\d?)[-/. ](\d\d?)[-/. ](\d\d|\d{4})", text) or re.fullmatch(r"(\d\d?)(\d\d)(\d{4})", text)
    parts = re.fullmatch(r"(\d\d)(\d\d)(\d\d)", text) or parts
    if not parts:
        return {}
    one, two, three = parts.groups()
    found = {"dmy": _date(three, two, one), "mdy": _date(three, one, two), "ymd": _date(one, two, three)}
    return {reading: day for reading, day in found.items() if day}


def _with_year_first(text: str) -> date | None:
    if parts := re.fullmatch(r"(\d{4})[-/._ ](\d\d?)(?:[-/._ ](\d\d?))?", text):
        return _date(parts[1], parts[2], parts[3] or "1")
    if parts := re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text):
        return _date(*parts.groups())
    parts = re.fullmatch(r"(\d\d?)[-/](\d{4})", text)
    return _date(parts[2], parts[1], "1") if parts else None


def _with_named_month(text: str) -> date | None:
    words = [word for word in re.findall(r"[^\W\d_]+", text) if word not in ("st", "nd", "rd", "th", "of")]
    numbers = re.findall(r"\d+", text)
    if len(words) != 1 or words[0][:3] not in _MONTHS or not 1 <= len(numbers) <= 2:
        return None
    month = _MONTHS.index(words[0][:3]) + 1
    if len(numbers) == 1:  # Mar-24 may be a year's March, or a day of it.
        return _date(numbers[0], str(month), "1") if len(numbers[0]) == 4 else None
    day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
    return _date(year, str(month), day)


def _date(year: str, month: str, day: str) -> date | None:
    """No photo is from the future, which tells the century of a year of two digits."""
    number = int(year)
    if len(year) == 2:
        number += 2000 if 2000 + number <= date.today().year else 1900
    with suppress(ValueError):
        return date(number, int(month), int(day)) if number in _YEARS else None
    return None
