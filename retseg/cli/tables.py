"""Results as plain text on stdout."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Table

from retseg._support.files import for_terminal
from retseg._support.progress import show

if TYPE_CHECKING:
    from retseg.evaluation.scores import Scores

_FOR_MANY_CLASSES = ("dice", "iou", "sensitivity", "precision", "aupr")


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = Table(*map(for_terminal, header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(for_terminal, row))
    # So wide that no figure is ever cut short.
    Console(markup=False, highlight=False, emoji=False, width=1000).print(table)


def number(value: Any, form: str = ".4f") -> str:
    return "" if value is None or math.isnan(value) else format(value, form)


def with_interval(value: float, low: float, high: float) -> str:
    return number(value) + ("" if math.isnan(low) else f" ({low:.4f}–{high:.4f})")


def print_scores(scores: "Scores") -> None:
    about, summary = scores.protocol, scores.summary
    show(f"{about.model} on {len(about.photos)} {about.split} photos of {about.data}, pooled, with 95% intervals")
    if about.note:
        show(f"Note: {about.note}.")
    overall = "mean" if len(about.classes) > 1 else about.classes[0]
    columns = [summary[region, overall] for region in about.regions]
    rows = [[metric, *(with_interval(*column[metric]) for column in columns)] for metric in columns[0]]
    rows = [row for row in rows if any(row[1:])]
    print_table([overall, *about.regions.values()], rows)
    if len(about.classes) > 1:
        print()
        by_class = {name: summary[scores.region, name] for name in about.classes}
        rows = [
            [name, *(number(some[metric].value) for metric in _FOR_MANY_CLASSES)] for name, some in by_class.items()
        ]
        print_table([f"class ({scores.region})", *_FOR_MANY_CLASSES], rows)


def print_conditions(rows: list[dict[str, Any]], photos: int, note: str) -> None:
    show(f"{photos} photos under each condition, pooled" + (f". Note: {note}." if note else ""))
    print_table(
        ["condition", "dice (95% interval)", "change", "sensitivity", "specificity"],
        [
            [row["condition"], with_interval(row["dice"], row["low"], row["high"]), number(row["change"], "+.4f")]
            + [number(row[name]) for name in ("sensitivity", "specificity")]
            for row in rows
        ],
    )
