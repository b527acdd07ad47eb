"""The columns of a section that has both layers and cells."""

from collections.abc import Iterator, Mapping

from retseg.measures.declared import FIELD, LENGTH, Column, Measure, Unit

_PER_MM = [Unit("1/mm", "_per_mm", metric=True)]
_NO_LENGTH = "no layer shows how long the section is"


def cell_in_layer_columns(kinds: Mapping[str, str]) -> dict[str, Column]:
    layers = [name for name, kind in kinds.items() if kind == "layer"]
    cells = [name for name, kind in kinds.items() if kind in ("dots", "outlines")]
    if not layers or not cells:
        return {}
    meaning = "The section's length along its layers"
    length = Measure("section_length", lambda found: found.section.length, {}, LENGTH[:2], meaning, why=_NO_LENGTH)
    measures = [(cells[0], length)] + [(name, one) for name in cells for one in _counts(name, layers)]
    return {
        one.name + unit.suffix: Column(one.meaning, unit, bool(one.headline), one, (name, FIELD), "Layers and cells")
        for name, one in measures
        for unit in one.units
    }


def _counts(name: str, layers: list[str]) -> Iterator[Measure]:
    stem = "cell" if name == "cells" else name
    meaning = f"The number of {name.replace('_', ' ')}"
    yield Measure(
        f"{stem}_count",
        lambda cells: cells.section.per_mm(len(cells.shapes)),
        {},
        _PER_MM,
        f"{meaning} per mm of section",
        why=_NO_LENGTH,
        headline=[name],
    )
    for layer in layers:
        yield from _counts_in(layer, f"{stem}_count_in_{layer}", f"{meaning} that lie in {layer.replace('_', ' ')}")


def _counts_in(layer: str, column: str, meaning: str) -> Iterator[Measure]:
    yield Measure(column, lambda cells: cells.homes.count(layer), {}, meaning=meaning)
    yield Measure(
        column,
        lambda cells: cells.section.per_mm(cells.homes.count(layer)),
        {},
        _PER_MM,
        f"{meaning}, per mm of section",
        why=_NO_LENGTH,
    )
