import re

import numpy as np

from experiments.columns import FILE, rows
from retseg._support.csv_files import table_lines
from retseg.analysis.models import Models
from retseg.analysis.row import detail_columns
from retseg.measures import catalogue, measure_fundus, repeatability
from retseg.measures.declared import FIELD, LENGTH, Measure
from retseg.measures.repeatability import Repeatability
from retseg.measures.retired import RENAMED, RETIRED
from retseg.presets import FOR_MEASURING


def test_the_manuals_columns_are_current():
    current = "".join(table_lines(rows())).splitlines()
    assert FILE.read_text(encoding="utf-8-sig").splitlines() == current, "run python -m experiments.columns"


def test_every_name_fits_stata():
    details = detail_columns(Models(FOR_MEASURING), metric=True)
    names = [row["column"] for row in rows()] + [name for table in details.values() for name in table]
    assert [name for name in names if not re.fullmatch(r"[A-Za-z]\w{0,31}", name)] == []


def test_retired_columns_are_gone_and_every_vessel_measure_has_its_smallest_change():
    current = {row["column"]: row for row in rows()}
    assert not set(RETIRED) & set(current)
    assert set(RENAMED.values()) | set(repeatability.repeatabilities()) <= set(current)
    groups = ("Vessels", "Arteries", "Veins", "Arcades", "Disc and cup")
    assert all(row["smallest_detectable_share"] > 0 for row in current.values() if row["group"] in groups)


def test_a_change_is_judged_in_its_unit_or_else_as_a_share(monkeypatch):
    known = {"avr": Repeatability(0.8, 0.05, 0.5), "crae_px": Repeatability(0.8, None, 0.1)}
    monkeypatch.setattr(repeatability, "repeatabilities", lambda: known)
    changes = [("avr", 0.7, 0.64), ("avr", 0.7, 0.74), ("crae_px", 10, 12), ("crae_px", 40, 42), ("drusen_count", 0, 9)]
    assert [repeatability.exceeds_noise(*change) for change in changes] == [True, False, True, False, None]


def test_a_declared_measure_gets_its_columns_units_and_reasons(monkeypatch):
    height = Measure("{name}_height", lambda part: part.mask.any(axis=1).sum() * 3, {"lesion": [FIELD]}, LENGTH)
    monkeypatch.setattr(catalogue, "MEASURES", {"Heights": [height]})
    sheet = measure_fundus({"drusen": np.eye(8, dtype=bool), "disc": np.zeros((8, 8), bool)}, pixel_um=3)
    assert list(sheet.values.items())[:2] == [("drusen_height_um", 24), ("drusen_height_px", 8)]
    assert sheet.reasons == {"drusen_height_dd": "no optic disc was found"}


def test_repeatability_is_published_for_fundus_columns_alone(monkeypatch):
    monkeypatch.setattr(catalogue, "repeatabilities", lambda: {"disc_area_px2": Repeatability(0.5, None, 0.1)})
    for fundus, expected in ((True, 0.5), (False, None)):
        column = catalogue.columns(catalogue.kinds_of(["disc"], fundus=fundus))["disc_area_px2"]
        assert column.described()["repeatability"] == expected


def test_columns_follow_the_classes_that_are_there():
    def names(*classes):
        return catalogue.columns(catalogue.kinds_of(classes, fundus=True))

    assert not [name for name in names("arteries", "veins", "cup") if "zone" in name or name.startswith(("c", "avr"))]
    assert "crve_px" not in names("veins", "disc")
    assert [name for name, column in names("disc", "veins", "arteries").items() if column.headline] == [
        *("crae_um", "crae_px", "crve_um", "crve_px", "avr", "disc_diameter_um", "disc_diameter_px")
    ]
