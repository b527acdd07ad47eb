"""Make the docs' tables from experiments/scores: python -m experiments.tables [RUNS]

With RUNS, a folder of runs and of `retseg evaluate` output, the score files are first made anew from it.
"""

import csv
import re
import sys
from pathlib import Path
from typing import NamedTuple

from retseg.files import write_table
from retseg.study.compare import compare, find_scores

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_MARKED = re.compile(r"(<!-- scores: (\S+) (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)
_TITLES = {"dice": "Dice", "iou": "IoU", "miou": "mIoU", "mpa": "mPA", "cldice": "clDice", "auc": "AUC", "aupr": "AUPR"}
_TITLES |= {"p": "p", "training_s": "Training (s)", "photo_s": "Per photo (s)"}
_LAYERS = ("NFL", "GCL+IPL", "INL", "OPL", "ONL", "ellipsoid_zone", "RPE")
_VESSEL_SETS = ("DRIVE", "STARE", "CHASE_DB1", "HRF")


class Comparison(NamedTuple):
    runs: tuple[str, ...]  # each is tested against the first
    metric: str = "dice"
    region: str | None = None
    classes: tuple[str, ...] = ()


TABLES = {
    "vessels": [Comparison((f"vessels/scores/{name}-test",)) for name in _VESSEL_SETS],
    "vessels-int8": [Comparison((f"vessels-int8-{name}",)) for name in _VESSEL_SETS],
    "msfa": [Comparison(("msfa-DRIVE",))],
    "msfa-ablation": [Comparison(("msfa-plain", "msfa-aggregation", "msfa-full", "msfa-256"))],
    "dual-attention": [
        Comparison((f"frangi-{name}", f"dual-attention-{name}"), region=region)
        for name in ("drive", "stare")
        for region in ("field", "image")
    ],
    "fpn-oct": [Comparison(("fpn-oct", "plain-fpn-oct", "unet-oct"), "miou", classes=_LAYERS)],
    "fpn-monuseg": [Comparison(("fpn-monuseg",))],
    "msag-idrid": [Comparison(("hrnet-ocr-idrid", "msag-one-scale", "msag-idrid", "msag-three-scales"), "aupr")],
}


def collect(runs: Path) -> None:
    for name, comparisons in TABLES.items():
        if not all((runs / run).exists() for comparison in comparisons for run in comparison.runs):
            print(f"{name}: kept, as {runs} lacks some of its runs")
            continue
        rows = []
        for comparison in comparisons:
            found = find_scores([runs / run for run in comparison.runs])
            data = next(iter(found.values())).protocol.data
            rows += [{"data": data} | row for row in compare(found, *comparison[1:])]
        write_table(ROOT / "experiments" / "scores" / f"{name}.csv", rows)


def with_tables(page: str) -> str:
    """Fill each `<!-- scores: TABLE COLUMN... -->` block. The column `value` is the headline with its interval."""
    return _MARKED.sub(lambda match: match[1] + _table(match[2], match[3].split()) + match[4], page)


def _table(name: str, columns: list[str]) -> str:
    with (ROOT / "experiments" / "scores" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    titles = _TITLES | {"value": f"{_TITLES[rows[0]['metric']]} (95% interval)"}
    lines = [[titles.get(column, column.capitalize()) for column in columns], ["---"] * len(columns)]
    lines += [[_cell(row, column) for column in columns] for row in rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _cell(row: dict[str, str], column: str) -> str:
    text = row[column]
    if not text or column in ("data", "run", "region"):
        return text
    if column == "value" and row["low"]:
        return f"{float(text):.3f} ({float(row['low']):.3f}–{float(row['high']):.3f})"
    forms = {"p": ".2g", "difference": "+.3f", "photo_s": ".1f"}
    return format(
        float(text), ",.0f" if column in ("photos", "steps", "weights", "training_s") else forms.get(column, ".3f")
    )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        collect(Path(sys.argv[1]))
    for path in PAGES:
        path.write_text(with_tables(path.read_text(encoding="utf-8")), encoding="utf-8")
