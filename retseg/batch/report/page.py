"""The report: one page that works offline, the dictionary of columns, and a file of pictures for each photo."""

import base64
import io
import json
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader
from PIL import Image, ImageColor

from retseg._support.csv_files import write_table
from retseg._support.files import InUse, replacing, write_text
from retseg._support.progress import say
from retseg.analysis.models import Models
from retseg.batch.folder import COLUMNS, REPORT, layers_file
from retseg.batch.record import Record
from retseg.batch.table import Table
from retseg.images.overlay import colours_for, drawn, preview
from retseg.inference.findings import Findings
from retseg.measures.sheet import Sheet

_PATH_POINTS = 200
_TEMPLATES = Environment(loader=PackageLoader("retseg.batch", "report"), autoescape=True)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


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
    write_text(out / layers_file(output), f"showLayers({json.dumps(layers_file(output))},{json.dumps(content)})\n")


def write_report(out: Path, models: Models, table: Table, record: Record) -> None:
    columns = table.columns
    meanings = [{"column": name, "unit": one.unit.words, "meaning": one.meaning} for name, one in columns.items()]
    about = record.model_dump(include={"retseg_version", "models", "settings", "libraries"})
    headlines = [name for name, one in columns.items() if one.headline]
    study = {"columns": meanings, "headlines": headlines, "colours": colours_for(models.names), "about": about}
    rows = ([*map(row.get, columns), layers_file(name)] for name, row in table)
    with replacing(out / REPORT) as partial:
        _TEMPLATES.get_template("report.html").stream(study=study, rows=rows).dump(str(partial), "utf-8")
    try:
        write_table(out / COLUMNS, meanings)
    except InUse as error:
        say(f"warning: {error}, and stays as it is.")


def _data_url(image: Image.Image, kind: str, **options: Any) -> str:
    image.save(file := io.BytesIO(), kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
