"""From a folder of labelled sections to a table, as docs/sections.md walks through it."""

from pathlib import Path

import numpy as np
import pytest
from support import ROOT, assignments, pooled, read_mask, read_rows, rows_of, save, write_cells, write_sections

import retseg
from retseg.images.cells import number, separate
from retseg.scoring.photo import read_truth

QUICK = assignments(
    "steps=120", "options.widths=[8,8]", "optimiser.learning_rate=0.02", "patches.size=32", "window.size=[96,96]"
)


@pytest.mark.parametrize(("labels", "kind"), [("dots", "dots"), ("merged", "outlines"), ("numbered", "outlines")])
def test_cells_are_recognised_and_counted_in_their_labels(tmp_path, labels, kind):
    data = retseg.read_dataset(write_cells(tmp_path, labels))
    assert 9 < data.scheme.cell_px < (25 if kind == "dots" else 13)
    assert (data.scheme.cells, data.scheme.names) == (kind, ("cells",))
    assert {read_truth(one, data.scheme).cells for one in data.samples} == {(12,)}


@pytest.mark.parametrize(("numbers", "counts"), [(np.arange(1, 197), (196,)), (np.arange(196) % 2 + 1, (98, 98))])
def test_dots_with_their_own_numbers_or_of_two_kinds(tmp_path, numbers, counts):
    dots = np.zeros((96, 96), np.uint16)
    dots[6:90:6, 6:90:6] = numbers.reshape(14, 14)
    for path in write_cells(tmp_path, "dots").glob("masks/*"):
        save(path, dots)
    data = retseg.read_dataset(tmp_path)
    assert read_truth(data.val[0], data.scheme).cells == counts


def test_another_tools_numbered_cells_are_not_merged(cli):
    folder = write_cells(Path("cells"), "numbered")
    assert cli("evaluate", folder / "masks", "--data", folder, "--out", "scored").status == 0
    assert pooled(Path("scored"), "count_error", "image") == 0


def test_a_table_of_counts_overrules_the_labels(tmp_path):
    (write_cells(tmp_path, "merged") / "counts.csv").write_text(
        "image,count\n" + "".join(f"{n},20\n" for n in range(6))
    )
    data = retseg.read_dataset(tmp_path)
    assert read_truth(data.val[0], data.scheme).cells == (20,)


def test_separating_leaves_an_oblong_cell_whole():
    rows, columns = np.indices((60, 60)) - 30
    oblong = np.hypot(rows / 6, columns / 16) < 1
    assert np.array_equal(separate(oblong, 16), oblong)
    assert not separate(np.zeros((9, 9), bool), 16).any()


@pytest.mark.parametrize(("labels", "recipe"), [("dots", "cell-dots.toml"), ("merged", "cells.toml")])
def test_from_labelled_cells_to_counts(cli, labels, recipe):
    folder = write_cells(Path("cells"), labels)
    assert cli("train", ROOT / "experiments/sections" / recipe, "--data", folder, "--out", "run", *QUICK).status == 0
    assert pooled(Path("run/scores/cells-test"), "count_error", "image") < 0.1
    assert cli("measure", "cells/images", "--model", "run", "--pixel-size-um", "0.5", "--out", "out").status == 0
    row, cells = rows_of("out")["0.png"], read_rows(Path("out/cell_tables/0.csv"))
    assert int(row["cell_count"]) == len(cells) == number(read_mask("out/cells/0.png"))[1] == pytest.approx(12, abs=1)
    assert float(row["cell_density_per_mm2"]) == pytest.approx(len(cells) / 0.048**2, rel=1e-4)
    if labels == "dots":
        assert "area_um2" not in cells[0]
    else:
        assert float(row["cell_area_mean_um2"]) == pytest.approx(np.pi * 5.7**2 / 4, rel=0.15)


def test_from_labelled_layers_to_thickness(cli):
    folder = write_sections(Path("scans"), size=96)
    assert cli("train", ROOT / "experiments/sections/layers.toml", "--data", folder, "--out", "run", *QUICK).status == 0
    assert cli("measure", "scans/images", "--model", "run", "--pixel-size-um", "12x4", "--out", "out").status == 0
    row = rows_of("out")["0.png"]
    assert float(row["inner_thickness_mean_um"]) == pytest.approx(32 * 4, rel=0.05)
    assert (row["inner_thickness_mean_px"], "not square" in row["reason"]) == ("", True)
    assert {line["layer"] for line in read_rows(Path("out/thickness_profiles/0.csv"))} == {"inner"}
