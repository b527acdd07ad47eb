"""Version 2 showed a DICOM photo as it is stored. What people did on that view turns with the photo."""

from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from support import read_rows, rows_of, save, write_dicom

from retseg.batch.record import open_journal
from retseg.batch.review.decisions import fingerprint_of
from retseg.images.orientation import turned, turned_point


@contextmanager
def as_version_2():
    with mock.patch.dict("retseg.images.dicom_header._ORIENTATIONS", clear=True):
        yield
    with open_journal(Path("out")) as journal:
        journal.update("1", picture="", stamp="")


def fingerprint():
    with open_journal(Path("out")) as journal:
        entry = journal.get("1")
    return fingerprint_of(entry.content, entry.masks)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_point_turns_as_its_pixel_does(orientation):
    stored = np.arange(35).reshape(5, 7)
    shown = turned(stored, orientation)
    x, y = turned_point((4, 1), orientation, shown.shape[::-1])
    assert shown[y, x] == stored[1, 4]


def test_a_correction_stays_on_its_vessel(cli, eye):
    write_dicom(Path("in/1.dcm"), np.fliplr(eye.resize((700, 700))), PatientOrientation="R\\F")

    def measure(*row):
        if row:
            Path("out/review.csv").write_text("image,decision,x_px,y_px,fingerprint\n1.dcm,vein,{},{},{}".format(*row))
        said = cli("measure", "in", "--out", "out", "--model", "artery-vein", "--model", "disc").err
        assert "warning" not in said
        return rows_of("out")["1.dcm"]

    with as_version_2():
        measure()
    artery = read_rows(Path("out/vessels.csv"))[0]
    x, y = (round(float(artery[column])) for column in ("x_px", "y_px"))
    row = measure(x, y, fingerprint())
    assert row["review"] == "corrected" and "to be corrected" not in row["reason"]
    assert measure() == row
    assert measure(699 - x, y, fingerprint()) == row  # as the page makes it today


def test_an_edit_turns_with_its_photo_though_it_is_nowhere_near_the_models_mask(cli, photo):
    write_dicom(Path("in/1.dcm"), np.fliplr(photo), PatientOrientation="R\\F")
    measure = ("measure", "in", "--out", "out", "--model", "disc", "--model", "overview")
    with as_version_2():
        cli(*measure)
    save(Path("out/disc/1.png"), np.hypot(*(np.indices((400, 400)) - np.reshape([100, 250], (2, 1, 1)))) < 25)
    for more in ([], ["--pixel-size-um", "35"]):
        cli(*measure, *more)
        assert float(rows_of("out")["1.dcm"]["disc_x_px"]) == pytest.approx(149, abs=1)
