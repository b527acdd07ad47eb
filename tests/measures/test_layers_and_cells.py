"""Layers and cells in one mask: each class is one or the other by itself."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from drawn_sections import CELLS, CLASSES, LAYERS, draw_section, write_drawn_sections
from scipy import ndimage
from support import ROOT, assignments, read_rows, rows_of, save

from retseg import RetsegError, read_dataset
from retseg.datasets import Scheme
from retseg.images.cells import fill_under, number
from retseg.measures import measure_section
from retseg.scoring.photo import read_truth

RECIPE = ROOT / "experiments/sections/layers-and-cells.toml"


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawn")
    return folder, write_drawn_sections(folder, range(2))


@pytest.fixture
def folder(drawn, tmp_path):
    return Path(shutil.copytree(drawn[0], tmp_path / "sections"))


def judged(folder, declared):
    (folder / "classes.toml").write_text(declared)
    return {name: kind.labels for name, kind in read_dataset(folder).scheme.cell_kinds.items()}


@pytest.mark.parametrize(
    ("declared", "kinds"),
    [
        (CLASSES, {CELLS: "outlines"}),
        ("", {"class_6": "outlines"}),
        (f'cells = "outlines"\n{CLASSES}', {CELLS: "outlines"}),
        (f'cells = "outlines"\ntask = "overlapping"\n{CLASSES}', {CELLS: "outlines"}),
        (f'cells = {{ {CELLS} = "dots" }}\n{CLASSES}', {CELLS: "dots"}),
        (f'cells = {{ OPL = "outlines" }}\n{CLASSES}', {"OPL": "outlines", CELLS: "outlines"}),
        (f"cells = {{ {CELLS} = false }}\n{CLASSES}", {}),
        (f"cells = false\n{CLASSES}", {}),
    ],
    ids=range(8),
)
def test_each_class_is_judged_from_the_masks_unless_it_is_named(folder, declared, kinds):
    assert judged(folder, declared) == kinds


@pytest.mark.parametrize("classes", [CLASSES, ""], ids=["declared", "undeclared"])
def test_a_misspelt_kind_of_cell_is_named(folder, classes):
    with pytest.raises(RetsegError, match="ganglia is given as a kind of cell, but the classes are"):
        judged(folder, f'cells = {{ ganglia = "dots" }}\n{classes}')


@pytest.mark.parametrize("labels", ["outlines", "dots"])
def test_labels_give_whole_layers_and_the_count_of_cells_alone(folder, drawn, labels):
    for name, section in drawn[1].items() if labels == "dots" else ():
        numbered, count = number(section.label == 6)
        centres = np.array(ndimage.center_of_mass(numbered, numbered, range(1, count + 1)), int)
        dotted = section.layers.astype(np.uint8)
        dotted[*centres.T] = 6
        save(folder / "masks" / name, dotted)
    data, section = read_dataset(folder), drawn[1]["0.png"]
    truth = read_truth(data.samples[0], data.scheme)
    assert data.scheme.cells_of(CELLS) == labels
    assert truth.cells == (0, 0, 0, 0, 0, sum(section.counts.values()))
    assert (truth.planes[0] != (section.layers == 1)).sum() < 0.005 * truth.planes[0].sum()


def test_a_layer_no_thicker_than_its_cells_keeps_its_edges():
    rows, columns = np.indices((40, 80))
    layers = np.stack([rows < 15, (rows >= 15) & (rows < 25)])
    cells = (np.hypot(rows - 19.5, columns - 20) < 7) | (np.hypot(rows - 24, columns - 50) < 6)
    assert np.array_equal(fill_under(layers & ~cells, cells), layers)


def test_measures_of_a_mask_whose_cells_leave_holes(drawn):
    section = drawn[1]["1.png"]
    masks = {name: section.label == index for index, name in enumerate([*LAYERS, CELLS], 1)}
    sheet = measure_section(masks, cells={CELLS: "outlines"}, pixel_um=0.5)
    for name in LAYERS:
        assert sheet.values[f"{name}_thickness_mean_px"] == pytest.approx(section.thickness[name], rel=0.015)
        assert sheet.values[f"{CELLS}_count_in_{name}"] == section.counts[name]
    millimetres = section.length / 2000
    assert sheet.values["section_length_um"] == pytest.approx(1000 * millimetres, rel=0.01)
    assert sheet.values[f"{CELLS}_count_per_mm"] == pytest.approx(sum(section.counts.values()) / millimetres, rel=0.01)
    assert sheet.values[f"{CELLS}_count_in_GCL_per_mm"] == pytest.approx(section.counts["GCL"] / millimetres, rel=0.01)
    assert [row["layer"] for row in sheet.tables["cell_tables"]].count("IPL") == section.counts["IPL"] > 0


def test_cells_without_a_layer_have_a_count_but_none_per_millimetre(drawn):
    cells = drawn[1]["1.png"].label == 6
    sheet = measure_section({"GCL": np.zeros_like(cells), "cells": cells}, cells={"cells": "outlines"}, pixel_um=1)
    assert (sheet.values["cell_count"], sheet.values["cell_count_in_GCL"]) == (number(cells)[1], 0)
    assert np.isnan(sheet.values["cell_count_per_mm"])
    assert "no layer" in str(sheet.reasons["cell_count_per_mm"])


def test_a_run_that_took_cells_for_a_layer_goes_on_as_it_began(folder):
    stored = Scheme.from_toml(folder / "classes.toml").but(fundus=False)
    assert read_dataset(folder).as_begun(stored).scheme == stored
    (folder / "classes.toml").write_text(f'cells = {{ {CELLS} = "outlines" }}\n{CLASSES}')
    assert read_dataset(folder).as_begun(stored).scheme != stored


def test_a_run_says_what_is_a_layer_and_its_model_counts_only_cells(cli, folder):
    trained = cli("train", RECIPE, "--data", folder, "--out", "run", *assignments("steps=1", "options.widths=[4,4]"))
    assert f"{CELLS} are outlines of cells about 1" in trained.err
    assert "Measured as layers: GCL, IPL, INL, OPL, ONL." in trained.err
    cli("measure", folder / "images/0.png", "--model", "run", "--out", "out")
    columns = set(rows_of("out")["0.png"])
    assert {"INL_thickness_mean_px", f"{CELLS}_count", f"{CELLS}_count_in_INL"} <= columns
    assert not {"INL_count", f"{CELLS}_thickness_mean_px"} & columns


@pytest.mark.full
@pytest.mark.parametrize("recipe", [RECIPE, RECIPE.with_stem("layers-and-cells-fpn")], ids=["light", "fpn"])
def test_from_five_labelled_sections_to_a_table(cli, recipe):
    """The worked example of docs/sections.md."""
    write_drawn_sections(Path("sections"), range(5))
    new = {f"{seed}.png": draw_section(seed) for seed in range(100, 110)}
    for name, section in new.items():
        save(Path("new-sections", name), section.photo)
    assert cli("train", recipe, "--data", "sections", "--out", "run").status == 0
    assert cli("measure", "new-sections", "--model", "run", "--pixel-size-um", "1", "--out", "study").status == 0
    for name, section in new.items():
        row, count = rows_of("study")[name], sum(section.counts.values())
        for layer in LAYERS:
            assert float(row[f"{layer}_thickness_mean_um"]) == pytest.approx(section.thickness[layer], rel=0.03)
            assert int(row[f"{CELLS}_count_in_{layer}"]) == pytest.approx(section.counts[layer], rel=0.05)
        assert int(row[f"{CELLS}_count"]) == pytest.approx(count, rel=0.05)
        assert float(row[f"{CELLS}_count_per_mm"]) == pytest.approx(1000 * count / section.length, rel=0.05)
        assert len(read_rows(Path("study/cell_tables", name).with_suffix(".csv"))) == int(row[f"{CELLS}_count"])
