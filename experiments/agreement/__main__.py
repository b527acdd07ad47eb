"""How far the measures hold: python -m experiments.agreement DATA STORE [--only TRIAL...] [--model NAME...]

It writes each column's repeatability into the package, the trials' tables to this folder, and the manual anew.
STORE keeps each photo's values, so a run resumes and no photo meets the networks twice. Empty it after changing code.
"""

import argparse
from pathlib import Path

from experiments import columns, tables
from experiments.agreement import counts, observers, repeats, steadiness
from experiments.agreement.store import Store
from retseg.analysis.models import Models
from retseg.measures.repeatability import repeatabilities
from retseg.presets import FOR_MEASURING

TRIALS = {"repeats": repeats.run, "observers": observers.run, "steadiness": steadiness.run, "counts": counts.run}
_HOLDS = 0.6


def weak_columns() -> list[str]:
    """Those that neither agree with the observers nor repeat."""
    rows = [row for table in observers.TABLES.values() for row in tables.read_scores(table)]
    agreeing = {row["measure"] for row in rows if float(row["icc"]) >= _HOLDS}
    repeating = {name for name, known in repeatabilities().items() if known.icc >= _HOLDS}
    return [row["measure"] for row in rows if row["measure"] not in agreeing | repeating]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=Path)
    parser.add_argument("--only", nargs="+", choices=TRIALS, default=list(TRIALS))
    parser.add_argument("--model", nargs="+", default=list(FOR_MEASURING))
    given = parser.parse_args()
    store = Store(given.store, Models(given.model))
    for trial in given.only:
        TRIALS[trial](given.data, store)
    repeatabilities.cache_clear()
    columns.write()
    page = tables.ROOT / "docs" / "measures.md"
    page.write_text(tables.with_tables(page.read_text(encoding="utf-8")), encoding="utf-8")
    print(f"Under {_HOLDS} both ways: {', '.join(weak_columns()) or 'none'}")


if __name__ == "__main__":
    main()
