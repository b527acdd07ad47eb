"""Each test photo of the four vessel sets, measured on retseg's masks and on its observer's."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from experiments.agreement.icc import icc
from experiments.agreement.store import HEADLINES, Store, Values, numbers_in, pairs_of, values_of
from experiments.tables import write_scores
from retseg.analysis.eye import Eye, analyse
from retseg.analysis.row import sheet_of
from retseg.anatomy import ARTERIES, TREES, VEINS
from retseg.datasets import Sample, Scheme
from retseg.datasets.reading import list_dataset
from retseg.images.reading import read_photo
from retseg.measures.declared import PX, UM, UM_ESTIMATED

TABLES = {True: "agreement/observers:headlines", False: "agreement/observers:others"}
_LABELS = {"DRIVE": ["RITE"], "STARE": [], "CHASE_DB1": [], "HRF": ["HRF_AV_GT"]}


def run(data: Path, store: Store) -> None:
    sets = [list(_measured(data, name, store)) for name in _LABELS]
    rows = [
        {"measure": name} | _agreement([pairs_of(name, pairs) for pairs in sets])
        for name, column in store.columns.items()
        if column.part[0] in TREES and column.unit not in (UM, UM_ESTIMATED, PX) and not name.endswith("_vessels")
    ]
    for headline, table in TABLES.items():
        write_scores(table, [row for row in rows if (row["measure"] in HEADLINES) == headline])


def _measured(data: Path, name: str, store: Store) -> Iterator[tuple[Values, Values]]:
    datasets = [list_dataset(data / folder) for folder in (name, *_LABELS[name])]
    for samples in zip(*(dataset.split("test") for dataset in datasets), strict=True):
        yield _both(name, samples, [dataset.scheme for dataset in datasets], store)


def _both(name: str, samples: Sequence[Sample], schemes: Sequence[Scheme], store: Store) -> tuple[Values, Values]:
    @cache
    def eye() -> Eye:
        return analyse(read_photo(samples[0].photo), store.models)

    def theirs() -> Values:
        """With the model's disc, and without running a network again."""
        found = eye().findings
        assert found
        labels: dict[str, np.ndarray] = {}
        for sample, scheme in zip(samples, schemes, strict=True):
            assert sample.labels
            labels |= zip(scheme.names, scheme.read(sample.labels, found.field.size)[0], strict=True)
        lacking = dict.fromkeys({ARTERIES, VEINS} - set(labels), "it is not labelled")
        return numbers_in(sheet_of(found.with_own(labels), store.models, None, lacking).cells())

    key = f"{name}/{samples[0].name}"
    ours = store.values(key, lambda: values_of(eye()))
    return ours, store.values(f"{key}-observer", theirs) if ours else {}


def _agreement(sets: list[np.ndarray]) -> dict[str, object]:
    """Within sets, so that differences between cameras do not count as agreement."""
    sets = [pairs for pairs in sets if len(pairs) > 2]
    biases = [f"{pairs[:, 0].mean() / pairs[:, 1].mean() - 1:z.0%}" for pairs in sets]
    return {
        "photos": sum(map(len, sets)),
        "icc": icc(np.vstack([pairs - pairs.mean() for pairs in sets]), absolute=True),
        "icc_without_bias": icc(np.vstack([pairs - pairs.mean(axis=0) for pairs in sets]), absolute=False),
        "bias": " / ".join(biases).replace("-", "−"),
    }
