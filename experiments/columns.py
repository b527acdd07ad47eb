"""Make docs/columns.csv from the declared measures: python -m experiments.columns"""

from experiments.tables import ROOT
from retseg._support.csv_files import write_table
from retseg.analysis.models import Models
from retseg.analysis.row import dictionary
from retseg.measures.catalogue import columns
from retseg.presets import FOR_MEASURING

FILE = ROOT / "docs" / "columns.csv"


def rows() -> list[dict[str, object]]:
    """The presets' columns, then those of a layer named LAYER and of outlined cells."""
    declared = dictionary(Models(FOR_MEASURING), metric=True) | columns({"LAYER": "layer", "cells": "outlines"})
    return [{"column": name} | one.described() for name, one in declared.items()]


def write() -> None:
    write_table(FILE, rows())


if __name__ == "__main__":
    write()
