"""Lay out the public sets that the presets learn from: python -m experiments.data CLONES [DATA]

CLONES holds a clone of each repository in `sources.py`, in a folder of its set's name. Each becomes a folder in DATA,
by default `data`, that retseg reads like a user's own. Sets that are already there are left alone.
"""

import csv
import json
import shutil
import sys
from pathlib import Path

from PIL import Image

from experiments.data.sources import SOURCES, Entry, Source


def lay_out(source: Source, clone: Path, data: Path) -> None:
    entries, unfinished = list(source.entries(clone, data)), data / f".{source.name}"
    shutil.rmtree(unfinished, ignore_errors=True)
    for entry in entries:
        _write(entry, unfinished / entry.split)
    _write_table(unfinished / "groups.csv", entries, [{"group": entry.group} for entry in entries])
    if any(entry.facts for entry in entries):
        _write_table(unfinished / "labels.csv", entries, [entry.facts for entry in entries])
    lines = [f"credit = {json.dumps(source.credit)}", "fundus = true", source.scheme]
    (unfinished / "classes.toml").write_text("\n".join(lines) + "\n", encoding="utf-8")
    unfinished.rename(data / source.name)


def _write(entry: Entry, folder: Path) -> None:
    (folder / "images").mkdir(parents=True, exist_ok=True)
    shutil.copyfile(entry.photo, folder / "images" / entry.photo.name)
    if entry.label:
        (folder / "masks").mkdir(exist_ok=True)
        Image.fromarray(entry.label().astype("uint8")).save(folder / "masks" / f"{entry.photo.stem}.png")


def _write_table(path: Path, entries: list[Entry], rows: list[dict[str, str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["image", "split", *rows[0]])
        writer.writeheader()
        for entry, row in zip(entries, rows, strict=True):
            writer.writerow({"image": entry.photo.name, "split": entry.split} | row)


def main(clones: str, data: str = "data") -> None:
    for source in (one for one in SOURCES if not Path(data, one.name).exists()):
        if (clone := Path(clones, source.name)).is_dir():
            lay_out(source, clone, Path(data))
        else:
            print(f"{source.name} is missing: clone {source.repository} from GitHub into {clone}")


if __name__ == "__main__":
    main(*sys.argv[1:])
