"""Make the docs' tables from the score files in experiments/: python -m experiments.tables [RUNS]

With RUNS, a folder of runs and of `retseg evaluate` output, the score files are first made anew from it.

A table is named by its file, as in `presets/disc/scores`. A paper's file holds several, which its column `table` tells
apart, as in `papers/msfa/scores:ablation`.
"""

import csv
import re
import sys
from pathlib import Path
from typing import NamedTuple

from retseg._support.csv_files import Rows, write_table
from retseg.anatomy import LESIONS
from retseg.evaluation.compare import compare, find_scores

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_MARKED = re.compile(r"(<!-- scores: (\S+) (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)
_TITLES = {"dice": "Dice", "iou": "IoU", "miou": "mIoU", "mpa": "mPA", "cldice": "clDice", "auc": "AUC", "aupr": "AUPR"}
_TITLES |= {"p": "p", "training_s": "Training (s)", "photo_s": "Per photo (s)", "icc": "ICC"}
_TITLES |= {"count_error": "Count error", "icc_without_bias": "ICC without bias", "turned_90": "Turned 90°"}
_TITLES |= {"flagged": "Flagged as a mix-up", "matched": "Matched share", "real": "Called real"}
_TITLES |= {"turned_30": "Turned 30°", "seed_sd": "SD between seeds"}
_TITLES |= {"cpu_s": "CPU time (s)", "peak_mb": "Memory (MB)"}
_TEXT = (
    "input",
    "peak_mb",
    "aligned",
    "flagged",
    "matched",
    "real",
    "data",
    "class",
    "run",
    "region",
    "condition",
    "measure",
    "camera",
    "result",
    "bias",
    "turned_90",
    "turned_30",
    "mirrored",
    "halved",
    "reduced",
    "hazy",
    "filled",
    "detectable",
)
_LAYERS = ("NFL", "GCL+IPL", "INL", "OPL", "ONL", "ellipsoid_zone", "RPE")
_FPN_ABLATIONS = ("fpn-full", "fpn-no-dilation", "fpn-no-attention", "fpn-neither")
_FPN_BASELINES = ("plain-fpn", "unet", "pspnet", "deeplabv3")
_CONDITIONS = ("clean", "noisy", "compressed", "handheld")
_VESSEL_SETS = ("DRIVE", "STARE", "CHASE_DB1", "HRF")


class Comparison(NamedTuple):
    runs: tuple[str, ...]  # each is tested against the first
    metric: str = "dice"
    region: str | None = None
    classes: tuple[str, ...] = ()


def _preset(preset: str, data: str, kind: str) -> Comparison:
    return Comparison((f"{preset}-preset/{data}-test",), classes=(kind,))


TABLES = {
    "presets/vessels/scores": [Comparison((f"vessels-preset/{name}-test",)) for name in _VESSEL_SETS],
    "presets/vessels/experiments": [
        Comparison((f"vessels-{run}/scores/{name}-test",))
        for run, names in (
            ("no-chase", ["CHASE_DB1"]),
            ("fine-tuned", ["CHASE_DB1"]),
            ("drive", ["DRIVE"]),
            ("cc-by", _VESSEL_SETS),
        )
        for name in names
    ],
    "presets/retina/scores:trees": [
        *(_preset("retina", name, "vessels") for name in _VESSEL_SETS),
        *(_preset("retina", name, kind) for name in ("RITE", "HRF_AV") for kind in ("arteries", "veins")),
    ],
    "presets/disc/scores": [
        *(_preset("disc", name, "disc") for name in ("IDRiD", "ORDS-small", "Drishti-GS1-crops")),
        _preset("disc", "Drishti-GS1-crops", "cup"),
    ],
    "presets/retina/scores:lesions": [
        Comparison(("retina-preset/IDRiD-test",), "aupr", classes=kinds)
        for kinds in (*((kind,) for kind in LESIONS), ())
    ],
    "sections/layers": [Comparison(("layers",), "miou", classes=_LAYERS)],
    "sections/cells": [Comparison((f"cells-{name}",), "count_error") for name in ("rgc", "monuseg")],
    "papers/msfa/scores:short": [Comparison(("msfa-DRIVE",))],
    "papers/msfa/scores:ablation": [Comparison(("msfa-plain", "msfa-aggregation", "msfa-full"))],
    **{
        f"papers/dual-attention/scores:{table}": [
            Comparison((f"frangi-{name}", f"dual-attention-{name}"), region=region) for region in ("field", "image")
        ]
        for table, name in (("short", "drive"), ("stare", "stare"))
    },
    "papers/dual-attention/scores:ablation": [
        Comparison(("dual-attention-full", "no-shuffle-attention", "no-residual"))
    ],
    "papers/dual-attention/scores:eca": [Comparison(("with-eca", "no-eca"))],
    "papers/fpn/scores:ablation": [Comparison((*_FPN_ABLATIONS, *_FPN_BASELINES), "miou", classes=_LAYERS)],
    "papers/fpn/scores:short": [Comparison((run,), "miou", classes=_LAYERS) for run in ("fpn-oct", "fpn-oct-finish")],
    "papers/fpn/scores:cells": [Comparison(("fpn-monuseg",))],
    "papers/msag/scores:ablation": [Comparison(("msag-full", "hrnet-ocr"), "aupr")],
    "papers/msag/scores:short": [Comparison(("msag-finish", "msag-three-scales", "msag-idrid"), "aupr")],
}


def read_scores(name: str) -> list[dict[str, str]]:
    file, table = _place(name)
    return [row for row in _read(file) if row.get("table", "") == table]


def write_scores(name: str, rows: Rows) -> None:
    """The file's other tables stay as they are."""
    file, table = _place(name)
    if table:
        others = [row for row in _read(file) if row["table"] != table] if file.exists() else []
        rows = [*others, *({"table": table, **row} for row in rows)]
    write_table(file, rows)


def _place(name: str) -> tuple[Path, str]:
    file, _, table = name.partition(":")
    return ROOT / "experiments" / f"{file}.csv", table


def collect(runs: Path, beginning: str = "") -> None:
    """Of the tables whose names have this `beginning`."""
    for name, comparisons in TABLES.items():
        if not name.startswith(beginning):
            continue
        if not all((runs / run).exists() for comparison in comparisons for run in comparison.runs):
            print(f"{name}: kept, as {runs} lacks some of its runs")
            continue
        rows = []
        for comparison in comparisons:
            found = find_scores([runs / run for run in comparison.runs])
            for run, seeds, row in zip(comparison.runs, found.values(), compare(found, *comparison[1:]), strict=True):
                kind = comparison.classes[0] if len(comparison.classes) == 1 else "mean"
                rows.append({"data": seeds[0].protocol.data, "class": kind} | row | {"run": run.split("/")[0]})
        write_scores(name, rows)


def collect_conditions(runs: Path) -> None:
    """One row for each of some conditions, with the preset's Dice on each set."""
    files = {name: runs / "vessels-preset" / f"{name}-test" / "conditions.csv" for name in ("DRIVE", "CHASE_DB1")}
    if all(file.exists() for file in files.values()):
        rows: dict[str, dict[str, object]] = {}
        for name, file in files.items():
            for row in (row for row in _read(file) if row["condition"] in _CONDITIONS):
                rows.setdefault(row["condition"], {"metric": "dice", "condition": row["condition"]})[name] = row["dice"]
        write_scores("presets/vessels/conditions", rows.values())


def with_tables(page: str) -> str:
    """Fill each `<!-- scores: TABLE COLUMN... -->` block. The column `value` is the headline with its interval."""
    return _MARKED.sub(lambda match: match[1] + _table(match[2], match[3].split()) + match[4], page)


def _read(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def _table(name: str, columns: list[str]) -> str:
    rows = read_scores(name)
    titles = _TITLES | {"value": f"{_TITLES.get(rows[0].get('metric', ''))} (95% interval)"}
    lines = [[titles.get(column, column[0].upper() + column[1:]) for column in columns], ["---"] * len(columns)]
    lines += [[_cell(row, column) for column in columns] for row in rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _cell(row: dict[str, str], column: str) -> str:
    text = row[column]
    if not text or column in _TEXT:
        return text
    if column == "value" and row["low"]:
        return f"{float(text):.3f} ({float(row['low']):.3f}–{float(row['high']):.3f})"
    forms = {"icc": ".2f", "icc_without_bias": ".2f", "p": ".2g", "difference": "+.3f", "photo_s": ".1f"}
    forms |= {"seed_sd": ".4f", "error": ".1f"}
    return format(
        float(text),
        ",.0f" if column in ("photos", "steps", "seeds", "weights", "training_s") else forms.get(column, ".3f"),
    )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        collect(Path(sys.argv[1]))
        collect_conditions(Path(sys.argv[1]))
    for path in PAGES:
        path.write_text(with_tables(path.read_text(encoding="utf-8")), encoding="utf-8")
