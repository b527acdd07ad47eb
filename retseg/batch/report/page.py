"""The report: one page that works offline, the dictionary of columns, and a file of pictures for each photo."""

import base64
import io
import json
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageColor

from retseg._support.files import replacing, write_table, write_text
from retseg._support.hashes import digest
from retseg.analysis.models import Models
from retseg.analysis.row import dictionary
from retseg.batch.record import Journal, Record
from retseg.images.overlay import colours_for, drawn, preview
from retseg.inference.findings import Findings
from retseg.measures.sections import CELL_TABLES, PROFILES
from retseg.measures.sheet import Sheet

REPORT_FILE, _COLUMNS_FILE, _PICTURES = "report.html", "columns.csv", "report"
WRITTEN = (REPORT_FILE, _COLUMNS_FILE, _PICTURES, PROFILES, CELL_TABLES)
_PAGE = files("retseg.batch.report")
_PATH_POINTS = 200


def layers_file(output: str) -> str:
    """Named by a hash, which is safe in a URL and spreads the files over folders."""
    key = digest(output)
    return f"{_PICTURES}/{key[:2]}/{key[2:]}.js"


def write_layers(out: Path, output: str, result: Findings, sheet: Sheet) -> None:
    """As a script, which is all that a page opened from disk may load."""
    picture, colours = preview(result.photo.picture, result.field), colours_for(result.masks)
    masks = {}
    for name, mask in result.masks.items():
        if mask.any():
            layer = Image.fromarray((drawn(name, mask, picture.size) > 70).astype(np.uint8))
            layer.putpalette([0, 0, 0, *ImageColor.getrgb(colours[name])])
            masks[name] = _data_url(layer, "png", transparency=0, bits=1, compress_level=3)
    paths = {
        name: [line[:: 1 + len(line) // _PATH_POINTS].round(1).tolist() for line in lines]
        for name, lines in sheet.paths.items()
    }
    photo = _data_url(Image.fromarray(np.asarray(picture)), "jpeg", quality=80)  # from pixels, so without metadata
    content = {
        "size": result.field.size,
        "photo": photo,
        "masks": masks,
        "paths": paths,
        "empty": sheet.empty_columns(),
    }
    write_text(out / layers_file(output), f"showLayers({_json(layers_file(output))},{_json(content)})\n")


def write_report(out: Path, models: Models, journal: Journal, record: Record) -> list[str]:
    """Returns the table's columns after `image`, `status` and `reason`."""
    columns = dictionary(models, metric=any("pixel_width_um" in entry.values for _, entry in journal))
    rows = [{"column": name, "unit": one.unit.words, "meaning": one.meaning} for name, one in columns.items()]
    write_table(out / _COLUMNS_FILE, rows)
    measures = list(columns)[3:]
    about = record.model_dump(include={"retseg_version", "models", "settings", "libraries"})
    headlines = [name for name, one in columns.items() if one.headline]
    study = {"columns": rows, "headlines": headlines, "colours": colours_for(models.names), "about": about}
    start, end = (_PAGE / "report.html").read_text("utf-8").split("/* rows */")
    start = start.replace("/* style */", (_PAGE / "report.css").read_text("utf-8"))
    with replacing(out / REPORT_FILE) as partial, partial.open("w", encoding="utf-8") as page:
        page.write(f'{start}{{"study":{_json(study)},"rows":[')
        for number, (name, entry) in enumerate(journal):
            row = [entry.image, entry.status, entry.reason, *map(entry.values.get, measures), layers_file(name)]
            page.write(",\n" * bool(number) + _json(row))
        page.write("]}" + end.replace("/* script */", (_PAGE / "report.js").read_text("utf-8")))
    return measures


def _json(content: Any) -> str:
    """No name can end the script element that this stands in."""
    return json.dumps(content, separators=(",", ":")).replace("<", "\\u003c")


def _data_url(image: Image.Image, kind: str, **options: Any) -> str:
    image.save(file := io.BytesIO(), kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
