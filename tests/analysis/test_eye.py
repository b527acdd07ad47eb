from pathlib import Path

import numpy as np
import pytest
from shapes import band
from support import read_mask, rows_of, save

import retseg
from retseg.analysis.checks import doubts_about
from retseg.images.photo import Photo
from retseg.inference.findings import Findings


def test_python_gives_the_commands_row_flags_included(cli, photo):
    save(Path("in/good.png"), photo)
    save(Path("in/dark.png"), np.asarray(photo) // 12)
    Path("in/broken.png").write_text("no photo")
    cli("measure", "in", "--out", "out", "--model", "vessels,disc", "--pixel-size-um", "30")
    rows = rows_of("out")
    assert [row["status"] for row in rows.values()] == ["failed", "flagged", "ok"]
    assert [row["flags"] for row in rows.values()] == ["bad_file", "poor", ""]
    for name, row in rows.items():
        eye = retseg.measure(Path("in", name), model=["vessels", "disc"], pixel_size_um=30)
        assert (row.pop("image"), row.pop("status"), row.pop("reason")) == (name, eye.status, "; ".join(eye.reasons))
        assert row.pop("flags").split() == list(eye.flags)
        filled = {column: value for column, value in eye.values.items() if value is not None}
        assert {column: type(filled[column])(text) for column, text in row.items() if text} == filled
        assert all(np.array_equal(mask, read_mask(Path("out", kind, name))) for kind, mask in eye.masks.items())


def test_wrong_usage_is_an_error_and_no_row(photo):
    for arguments, cause in (
        ({"masks": {"cup": np.zeros((400, 400))}}, "unknown class"),
        ({"pixel_size_um": 0.006}, "not mm"),
    ):
        with pytest.raises(retseg.RetsegError, match=cause):
            retseg.measure(photo, model="vessels", **arguments)
    with pytest.raises(retseg.RetsegError, match="not a file"):
        retseg.measure("nowhere.jpg")


@pytest.mark.parametrize(("doubled", "status"), [(False, "ok"), (True, "flagged")])
def test_own_arteries_and_veins_may_cross_but_not_run_together(photo, doubled, status):
    model = ["vessels", "artery-vein"]
    artery, vein = band(5, 10, 260, (400, 400)), band(7, 60, 260, (400, 400))
    eye = retseg.measure(photo, model=model, masks={"arteries": artery | vein & doubled, "veins": vein})
    assert (eye.status, eye.values["artery_density"] is None) == (status, doubled)
    assert ("overlap along a vessel" in " ".join(eye.reasons)) == doubled


def test_the_models_own_overlap_is_not_held_against_an_edit(photo):
    both = np.zeros((400, 400), bool)
    both[200:204, 100:300] = True
    for overruled, flagged in ((both, False), (both & False, True)):
        found = (
            Findings(Photo.read(photo)).with_own({"arteries": overruled}).with_own({"arteries": both, "veins": both})
        )
        assert any(doubt.code == "kinds_overlap" for doubt in doubts_about(found, ["arteries"])) == flagged


def test_a_large_crop_of_the_disc_gives_no_widths(eye):
    crop = retseg.measure(eye.crop((90, 440, 490, 840)).resize((820, 820)), model=["vessels", "disc"])
    assert (crop.status, crop.values["calibre_px"]) == ("flagged", None)
