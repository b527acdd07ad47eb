"""The format of `review.csv`. The file is the user's: it is read, and never written."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, get_args

from retseg._support.errors import RetsegError, prefixed
from retseg._support.progress import say
from retseg._support.tables import read_records
from retseg.batch.review.decisions import PHOTO_DIGITS, Choice, Decision
from retseg.batch.review.files import lookalikes, review_files
from retseg.batch.review.flags import FLAG_DIGITS

COLUMNS = ("image", "decision", "note", "x_px", "y_px", "reviewer", "time", "fingerprint")
_SPELLINGS = {"accepted": "accept", "rejected": "reject", "left out": "leave out", "": "undecided"}
# Version 1 ends after the masks. The letter in front keeps a spreadsheet from seeing a number.
_FINGERPRINT = re.compile(
    rf"r[12]-(?P<seen>[0-9a-f]{{{PHOTO_DIGITS}}}-[0-9a-f]*)"
    rf"(-(?P<browser>[0-9a-f]*)(-(?P<flags>([0-9a-f]{{{FLAG_DIGITS}}})*))?)?"
)
# The apostrophe by which the page keeps a spreadsheet from reading text as a formula, a number or a date.
_GUARD = re.compile(r"^'|(?<=[;\t\r\n])'(?=['\"=+\-@])")
_WORDS = "|".join(filter(None, (*get_args(Choice), *_SPELLINGS)))
# Where Excel expects semicolons, it opens each line as one cell, and saves some lines in quotes.
_WHOLE_LINE = re.compile(f",({'|'.join(get_args(Choice))}),")
# A quote that is left open is closed by the next stray one, with the rows between them in its cell.
_SWALLOWED_ROW = re.compile(rf"\n.*[,;\t|]({_WORDS})[,;\t|]", re.IGNORECASE)


class SpareRow(NamedTuple):
    """A row that decides nothing. It is the user's, so the page saves it with the decisions."""

    cells: dict[str, str]  # in retseg's columns
    more: dict[str, str]  # in the user's own


class Review(NamedTuple):
    decisions: Sequence[Decision] = ()  # the oldest first
    spare_rows: Sequence[SpareRow] = ()


def read_review(out: Path) -> Review:
    """All review files of a results folder. It says which those are."""
    decisions: dict[object, Decision] = {}
    spare_rows: dict[str, SpareRow] = {}
    counts = []
    for path in review_files(out):
        rows = list(_rows(path))
        counts.append(f"{path.name} ({len(rows)} {'row' if len(rows) == 1 else 'rows'})")
        met: Counter[object] = Counter()
        for row in rows:
            if isinstance(row, SpareRow):
                spare_rows[str([sorted(part.items()) for part in row])] = row
            else:
                # A saved row keeps these when it is edited in a spreadsheet. The newest file's copy of it counts.
                same = (row.image, row.point, row.author, row.time, row.fingerprint or path)
                met[same] += 1
                decisions[same, met[same]] = row
    if counts:
        say(f"Read the review in {', '.join(counts)}.")
    for path in lookalikes(out):
        say(f"warning: {path.name} is not read as a review, which is a .csv file with the columns image and decision.")
    return Review(sorted(decisions.values(), key=lambda decision: decision.time), list(spare_rows.values()))


def _rows(path: Path) -> Iterator[Decision | SpareRow]:
    read_records(path, ["decision"])  # It says what a header lacks.
    titles, records = read_records(path, ())
    saved = datetime.fromtimestamp(int(path.stat().st_mtime), UTC)
    theirs = {name: _GUARD.sub("", title) for name, title in titles.items() if name not in COLUMNS}
    for record in records:
        with prefixed(f"{path}: the row of {record.get('image') or 'no image'}"):
            whole = _as_one_row(record, ["image", *titles])
        cells = {name: _GUARD.sub("", whole.get(name, "")) for name in (*COLUMNS, *titles)}
        more = {title: cells[name] for name, title in theirs.items() if cells[name]}
        if cells["decision"] or (cells["image"] and (cells["note"] or cells["fingerprint"])):
            with prefixed(f"{path}: the row of {cells['image'] or 'no image'}"):
                decision = _decision(cells, more, saved)
            yield decision
        elif any(cells.values()):
            yield SpareRow({name: cells[name] for name in COLUMNS if cells[name]}, more)


def _as_one_row(record: dict[str, str], header: list[str]) -> dict[str, str]:
    unclosed = RetsegError('has a quote (") that is not closed; close it or remove it')
    if any(map(_SWALLOWED_ROW.search, record.values())):
        raise unclosed
    if record.get("decision") or not _WHOLE_LINE.search(line := record.get("image", "")):
        return record
    if len(record) > 1:
        raise RetsegError("holds a whole row in one cell; give each value its own column")
    try:
        return dict(zip(header, next(csv.reader([line], strict=True)), strict=False))
    except csv.Error:
        raise unclosed from None


def _decision(cells: dict[str, str], more: dict[str, str], saved: datetime) -> Decision:
    word = " ".join(re.split(r"[\s_-]+", cells["decision"].lower()))
    word = _SPELLINGS.get(word, word)
    point = _point(cells["x_px"], cells["y_px"])
    if word not in get_args(Choice):
        raise RetsegError(f"has the decision {cells['decision']!r}; choose from {', '.join(get_args(Choice))}")
    if not cells["image"]:
        raise RetsegError(f"says {word!r}; give each decision its image")
    if word != "undecided" and bool(point) == (word in ("accept", "reject")):
        raise RetsegError(f"says {word!r}, which {'takes no' if point else 'needs'} x_px and y_px")
    fields = {
        "image": cells["image"].replace("\\", "/"),
        "decision": word,
        "point": point,
        "note": cells["note"],
        "reviewer": cells["reviewer"],
        "time": _time(cells["time"]) or saved,
        "more": more,
    }
    return Decision.parse(fields | _bound_to(cells["fingerprint"]), "decision")


def _bound_to(cell: str) -> dict[str, Any]:
    """The fields that the column `fingerprint` holds."""
    if not cell:
        return {}
    if not (parts := _FINGERPRINT.fullmatch(cell.lower())):
        raise RetsegError(f"has the fingerprint {cell!r}, which is damaged or from a later retseg")
    flags = None if parts["flags"] is None else re.findall(f".{{{FLAG_DIGITS}}}", parts["flags"])
    return {"fingerprint": f"r1-{parts['seen']}", "browser": parts["browser"] or "", "flags": flags}


def _point(*cells: str) -> tuple[int, ...] | None:
    if not any(cells):
        return None
    # "1,234" and "1.234" may each be a thousand or one.
    if not all(re.fullmatch(r"\d{1,6}([.,]\d{1,2})?", cell) for cell in cells):
        raise RetsegError("has x_px {!r} and y_px {!r}; give whole pixels, such as 1234".format(*cells))
    return tuple(round(float(cell.replace(",", "."))) for cell in cells)


def _time(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None
