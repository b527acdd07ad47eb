"""The report's page, which works offline, and the dictionary of columns."""

import base64
import shutil
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from retseg._support.csv_files import write_table
from retseg._support.files import InUse, write_text
from retseg._support.hashes import digest
from retseg._support.progress import say
from retseg.analysis.models import Models
from retseg.anatomy import structure
from retseg.batch.folder import CELLS, COLUMNS, REPORT, report_stem
from retseg.batch.headlines import headlines, is_a_measure
from retseg.batch.people.study import People
from retseg.batch.record import Entry, Record
from retseg.batch.report.cells import Cells, by_columns
from retseg.batch.report.group_table import group_tables, persons_of
from retseg.batch.report.legend import legend_of
from retseg.batch.report.loadable import as_script
from retseg.batch.report.methods import Counts, cause_of, methods_of
from retseg.batch.report.partners import partners_of
from retseg.batch.report.people_methods import on_people
from retseg.batch.review.decisions import Decision, fingerprint_of
from retseg.batch.review.flags import flags_of
from retseg.batch.review.places import Point
from retseg.batch.table import MANIFEST, REVIEW, Table
from retseg.measures.declared import Column

MOST_INLINE_CELLS = 200_000  # Up to here, the page holds its whole table.
_TEMPLATES = Environment(loader=PackageLoader("retseg.batch", "report"), autoescape=True)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
# The page's own columns. No column of a user's can have these names, whose spaces would be stripped.
_FILE = " file"
_FINGERPRINT = " fingerprint"
_FLAGS = " flags"
_SIZE = " size"
_CAUSE = " cause"
_EMPTY = " empty"
_LESIONS = " lesions"
_CONFLICTS = " conflicts"
_PARTNERS = " partners"
_OWN = {
    _FILE: Column("Where the report keeps the photo's files"),
    _FINGERPRINT: Column("What a decision on the photo is bound to"),
    _FLAGS: Column("The hashes of its flags, which an acceptance answers"),
    _SIZE: Column("The photo's width and height in pixels"),
    _CAUSE: Column("The first reason why the photo is flagged or failed"),
    _EMPTY: Column("Which of its cells are empty, and why; the page has these apart from its other reasons"),
    _LESIONS: Column("The kinds of lesion that were counted in the photo"),
    _CONFLICTS: Column("Its flags that come from the manifest, and so are not in its own file"),
    _PARTNERS: Column("The photos that can be laid over it"),
}
_PIXEL_ENDINGS = ("_px", "_px2", "_per_mpx")


def write_report(out: Path, models: Models, table: Table, record: Record, people: People | None = None) -> None:
    people = people or People()
    partners = partners_of(people)
    columns = table.columns | _OWN
    counts = Counts()
    decisions = [_for_the_page(one, None, {}) for one in table.review.strays]
    renamed: dict[str, int] = {}
    lesions = [name for name in models.names if structure(name).kind == "lesion"]

    def rows() -> Iterator[list[Any]]:
        for number, (output, entry, row) in enumerate(table):
            counts.add(entry)
            decisions.extend(
                _for_the_page(one, number, dict(entry.places)) for one in table.review.of(output).decisions
            )
            renamed.update(dict.fromkeys(table.review.earlier_marks(output), number))
            own = {
                _FILE: report_stem(output),
                _FLAGS: " ".join(flags_of(entry)),
                _CAUSE: cause_of(entry),
                "reason": entry.said,
                _EMPTY: "\n".join(entry.empty),
                _LESIONS: _lesions_in(entry, lesions),
                _CONFLICTS: "\n".join(reason.text for reason in table.review.conflicts.get(output, ())),
                _PARTNERS: partners.get(output, ""),
            }
            if entry.size:
                own |= {_FINGERPRINT: fingerprint_of(entry.content, entry.masks), _SIZE: "{}×{}".format(*entry.size)}
            yield [*map((row | own).get, columns)]

    cells = dict(zip(columns, by_columns(rows(), len(columns)), strict=True))
    count = counts.statuses.total()
    shown = headlines(table.columns, calibrated=counts.calibrated == counts.usable > 0, one_size=len(counts.sizes) < 2)
    sources = _store(out, cells, inline=count * len(columns) <= MOST_INLINE_CELLS)
    measures = {name: one for name, one in shown.items() if is_a_measure(one)}
    compared = people.measures(table.columns)
    persons = persons_of(people, list(compared))
    study = {
        "count": count,
        "columns": [
            _described(name, one, cells[name]) | {"shown": name in shown} | sources[name]
            for name, one in columns.items()
        ],
        "decisions": decisions,
        "renamed": renamed,
        "spareRows": [row._asdict() for row in table.review.spare_rows],
        "legend": legend_of(models),
        "methods": methods_of(models, counts, measures, on_people(people, persons, compared, table.columns)),
        "groups": group_tables(people, persons, compared) if persons else None,
        "about": record.model_dump(include={"retseg_version", "models", "settings", "libraries"}),
    }
    page = _TEMPLATES.get_template("report.html").render(study=study, modules=_modules(), fundus=models.fundus)
    write_text(out / REPORT, page)
    try:
        write_table(out / COLUMNS, [{"column": name} | one.described() for name, one in table.columns.items()])
    except InUse as error:
        say(f"warning: {error}, and stays as it is.")


def _store(out: Path, cells: Mapping[str, Cells], *, inline: bool) -> dict[str, dict[str, Any]]:
    """Each column's cells, or their file. That is named by its content, so a page never reads another run's."""
    shutil.rmtree(out / CELLS, ignore_errors=True)
    sources: dict[str, dict[str, Any]] = {}
    for name, column in cells.items():
        encoded = column.encoded(ordered=name not in (_FILE, _FINGERPRINT, _PARTNERS))
        if inline:
            sources[name] = {"cells": encoded}
        else:
            sources[name] = {"file": (file := f"{CELLS}/{digest(script := as_script(encoded))}.js")}
            write_text(out / file, script)
    return sources


def _described(name: str, column: Column, cells: Cells) -> dict[str, Any]:
    role = "own" if name in _OWN else {MANIFEST: "manifest", REVIEW: "review"}.get(column.group)
    return column.described() | {
        "name": name,
        "title": name.strip(),
        "role": role or ("measure" if column.measure else "about"),
        "text": bool(cells.words),
        "inPixels": bool(column.measure) and name.endswith(_PIXEL_ENDINGS),
    }


def _lesions_in(entry: Entry, lesions: Sequence[str]) -> str:
    return ", ".join(name.replace("_", " ") for name in lesions if entry.values.get(f"{name}_count"))


def _for_the_page(decision: Decision, row: int | None, places: Mapping[Point, Point]) -> dict[str, Any]:
    fields = decision.model_dump(mode="json", exclude={"image"} if row is not None else None)
    return fields | {"row": row, "place": decision.point and places.get(decision.point)}


def _modules() -> dict[str, str]:
    """An import map. A page on disk may import no file, but it may import data."""
    scripts = sorted((files(__package__) / "scripts").iterdir(), key=lambda script: script.name)
    named = {one.name: one.read_bytes() + f"//# sourceURL={one.name}".encode() for one in scripts}  # for a debugger
    return {
        name: f"data:text/javascript;charset=utf-8;base64,{base64.b64encode(code).decode()}"
        for name, code in named.items()
    }
