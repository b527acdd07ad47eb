"""Measures, counts and lists, as a paper words them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from retseg.measures.declared import Column

_SPELT = {
    r"^(\w+) arcade width": r"arcade \1 width",
    r"^cup to disc (\w+)": r"\1 cup-to-disc ratio",
    r"^(calibre|tortuosity)$": r"vessel \1",
    r"^(bifurcations)$": r"number of \1",
    r"^(.+) count$": r"number of \1",
    r"^(.+) share$": r"retinal share of \1",
}


def label_of(name: str, column: Column) -> str:
    """Without its unit, and as it would stand within a sentence."""
    label = name.removesuffix(column.unit.suffix).replace("_", " ")
    for pattern, spelt in _SPELT.items():
        label = re.sub(pattern, spelt, label)
    return re.sub(r"\b(crae|crve|avr)\b", lambda found: found[0].upper(), label)


def on_numbers(measures: Mapping[str, Column], filled: Mapping[str, int], whole: int, noun: str) -> Iterator[str]:
    """Sentences that give each measure's n among the `whole`."""
    if whole < 2:
        return
    by_count: dict[int, dict[str, None]] = defaultdict(dict)
    for name, column in measures.items():
        # A lesion is named once, for both its number and its share.
        by_count[filled.get(name, 0)][label_of(name, column).rpartition(" of ")[2]] = None
    lacking = by_count.pop(0, {})
    if by_count:
        parts = [f"{listed(labels)} (n = {count:,})" for count, labels in sorted(by_count.items(), reverse=True)]
        yield f"Among the {counted(whole, noun)}, values were available for {'; '.join(parts)}."
    if lacking:
        yield f"No {noun} had a value for {listed(lacking, 'or')}."


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(parts: Iterable[str], joint: str = "and") -> str:
    *most, last = list(parts) or [""]
    return f"{', '.join(most)} {joint} {last}" if most else last
