"""The same eye again, on RIDB's five photos each of 20 eyes."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from experiments.agreement.icc import icc_of_repeats, interval, variance_within
from experiments.agreement.store import HEADLINES, Store, Values, values_of
from experiments.presets.overview.sets import photos_of
from experiments.tables import write_scores
from retseg._support.csv_files import write_table
from retseg.analysis.eye import analyse
from retseg.measures.declared import DD, PX, PX2, UM, UM2, Column
from retseg.measures.repeatability import FILE

_SPLITS = {"validation": "val", "test": "test"}
_DETECTABLE = 1.96 * 2**0.5  # standard deviations within an eye
# One camera took all photos, so a length in µm repeats as it does in pixels.
_IN_PIXELS = {UM: PX, UM2: PX2, PX: PX, PX2: PX2}


def run(data: Path, store: Store) -> None:
    splits = {title: _eyes(data, split, store) for title, split in _SPLITS.items()}
    eyes = [eye for some in splits.values() for eye in some]
    known = ((name, column) for name, column in store.columns.items() if _should_repeat(name, column))
    write_table(FILE, [_repeatability(name, column, eyes) for name, column in known])
    photos = [photo for eye in eyes for photo in eye if photo]
    rows = []
    for name in HEADLINES:
        low, high = interval(filled := _filled(name, eyes))
        rows.append(
            {"measure": name, "filled": f"{sum(name in photo for photo in photos)} of {len(photos)}"}
            | {title: icc_of_repeats(_filled(name, some)) for title, some in splits.items()}
            | {"metric": "icc", "value": icc_of_repeats(filled), "low": low, "high": high}
            | {"detectable": f"{_smallest_change(filled) / np.concatenate(filled).mean():.1%}"}
        )
    write_scores("agreement/repeats", rows)


def _eyes(data: Path, split: str, store: Store) -> list[list[Values]]:
    eyes = defaultdict(list)
    for photo in (Path(str(photo)) for photo in photos_of(data, "RIDB", split)):
        values = store.values(f"RIDB/{photo.name}", lambda: values_of(analyse(photo, store.models)))  # noqa: B023
        eyes[photo.stem.partition("_")[2]].append(values)
    return list(eyes.values())


def _should_repeat(name: str, column: Column) -> bool:
    """Not what describes the photo. Nor lesions: these eyes are healthy, and say nothing of the noise in disease."""
    if not column.measure or column.group in ("Zones", "Lesions") or name.endswith("_vessels"):
        return False
    return column.group != "Photo" or column.unit == DD


def _repeatability(name: str, column: Column, eyes: list[list[Values]]) -> dict[str, object]:
    unit = column.unit
    filled = _filled(name.removesuffix(unit.suffix) + _IN_PIXELS.get(unit, unit).suffix, eyes)
    change = _smallest_change(filled)
    return {
        "column": name,
        "icc": f"{icc_of_repeats(filled):z.2f}",
        "change": "" if unit in _IN_PIXELS else f"{change:.3g}",
        "share": f"{change / np.concatenate(filled).mean():.3g}",
        "photos": sum(map(len, filled)),
    }


def _filled(name: str, eyes: Iterable[list[Values]]) -> list[np.ndarray]:
    """The values of each eye that has two or more."""
    values = (np.array([photo[name] for photo in eye if name in photo]) for eye in eyes)
    return [some for some in values if len(some) > 1]


def _smallest_change(eyes: list[np.ndarray]) -> float:
    return _DETECTABLE * variance_within(eyes) ** 0.5
