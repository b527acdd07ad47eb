"""What the report is made of, without a browser."""

import base64
import itertools
import json
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageColor, ImageDraw, ImageFont
from support import ROOT

from retseg.analysis.eye import analyse
from retseg.analysis.models import Models
from retseg.anatomy import ANATOMY
from retseg.batch.folder import PhotoFiles
from retseg.batch.record import Entry
from retseg.batch.report.cells import by_columns
from retseg.batch.report.methods import Counts, methods_of
from retseg.batch.report.photo_files import write_photo_files
from retseg.batch.review.places import place_of
from retseg.measures.zone_b import Vessel
from retseg.reasons import Code, Reason

# Machado, Oliveira and Fernandes (2009), for linear RGB
SIGHTS = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def written(eye, folder):
    """The picture, and the script's content."""
    write_photo_files(files := PhotoFiles(folder, "a", []), eye, "")
    return np.asarray(Image.open(files.picture)), json.loads(files.layers.read_text().partition("=")[2])


def test_the_picture_has_the_photos_own_pixels_but_no_lettering(eye, tmp_path):
    named = eye.copy()
    for place in ((10, 20), (600, 1100)):
        ImageDraw.Draw(named).text(place, "DOE JANE 1961", "white", ImageFont.load_default(36))
    found = analyse(named, Models(["disc"]))
    picture, content = written(found, tmp_path)
    left, top, width, height = content["box"]
    original, stamped = (np.asarray(one, int)[top : top + height, left : left + width] for one in (eye, named))
    assert picture[(stamped != original).any(axis=2)].max() < 40
    assert np.abs(picture - original)[400:1000, 400:1000].mean() < 2
    corners = re.fullmatch(r"M(\d+) (\d+)l(.*)z", content["masks"]["disc"])
    outline = np.cumsum(np.reshape(list(map(int, re.findall(r"-?\d+", " ".join(corners.groups())))), (-1, 2)), axis=0)
    drawn = cv2.fillPoly(np.zeros(found.masks["disc"].shape, np.uint8), [outline + np.array([left, top])], 1)
    assert (drawn != found.masks["disc"]).sum() < 0.02 * drawn.sum()

    photo = replace(found.findings.photo, field=replace(found.findings.field, private=True))
    assert written(replace(found, findings=replace(found.findings, photo=photo)), tmp_path)[0].max() == 0


def test_a_correction_names_a_point_away_from_a_crossing():
    line = np.linspace((0, 50), (100, 50), 101)
    both = [Vessel("vein", "vein", path, 5) for path in (line, line[:, ::-1])]
    (x, y), alone = place_of(both[0], both), place_of(both[0], both[:1])
    assert (abs(x - 50) > 30, y, alone[1]) == (True, 50, 50)


@pytest.mark.parametrize("sight", SIGHTS)
def test_the_colours_stay_apart(sight):
    colours = np.array([ImageColor.getrgb(known.colour) for known in ANATOMY.values()]) / 255
    linear = np.where(colours > 0.04045, ((colours + 0.055) / 1.055) ** 2.4, colours / 12.92)
    (seen,) = cv2.cvtColor(np.float32(linear @ np.transpose(SIGHTS[sight])).clip(0, 1)[None], cv2.COLOR_LRGB2Lab)
    assert min(np.linalg.norm(one - other) for one, other in itertools.combinations(seen, 2)) > 20


def test_the_scripts_name_no_class():
    names = {word for name, known in ANATOMY.items() for word in (name, known.singular, known.equivalent) if word}
    for script in (ROOT / "retseg/batch/report/scripts").iterdir():
        assert names.isdisjoint(re.findall(r"[\"'`](\w+)[\"'`]", script.read_text("utf-8").lower())), script


def test_words_sort_as_people_do_and_as_numbers_if_all_are():
    rows = [(None, None)] * 2000 + [("b 10", "+2"), ("É", "-1,5"), ("B 9", "010"), ("f", "")]
    names, ages = (column.encoded() for column in by_columns(rows, 2))
    assert (names["words"], ages["words"], ages["numbers"]) == (
        ["B 9", "b 10", "É", "f"],
        ["-1,5", "+2", "010"],
        [-1.5, 2, 10],
    )
    assert np.array_equal(np.frombuffer(base64.b64decode(ages["values"]), "<f4")[-5:], [np.nan, 1, 0, 2, np.nan], True)


@pytest.mark.parametrize("missing", ["NA", "#N/A", ".", "unknown", "<5"])
def test_a_word_among_numbers_stands_last(missing):
    (column,) = by_columns([(word,) for word in ("10.5", missing, "-1.5e-3", "10.25", "−2", ".5")], 1)
    encoded = column.encoded()
    assert (encoded["words"][-1], encoded["numbers"]) == (missing, [-2, -0.0015, 0.5, 10.25, 10.5])


def test_the_methods_tell_of_this_study_and_cite_only_what_it_used():
    counts = Counts()
    for status, reasons, values in (
        ("ok", [], {"pixel_size_source": "dicom"}),
        ("accepted", [], {"review": "accepted", "reviewer": "Al"}),
        ("rejected", [], {"review": "rejected", "reviewer": "Bo; al"}),
        ("flagged", [Reason(Code.HIDDEN, (), "mostly hidden: vessels show in only 31% of the field")], {}),
        ("flagged", [Reason(Code.HIDDEN, (), "mostly hidden")], {}),
    ):
        counts.add(Entry(image="a", status=status, reasons=reasons, values=values))
    methods = methods_of(Models(["vessels"]), counts, {})
    assert [reference.split()[0] for reference in methods["references"]] == ["Grisan", "Hart"]
    assert "micrometres for 1 of the usable images" in methods["text"]
    assert methods["text"].endswith(
        "2 were inspected by 2 reviewers. We excluded 2 images flagged by automatic checks (mostly hidden, n = 2) "
        "and 1 image rejected by a reviewer. This left 2 usable images, including 1 that a reviewer accepted in spite "
        "of a flag."
    )


def test_the_methods_blame_no_check_for_a_dispute_and_count_no_unnamed_reviewers():
    counts = Counts()
    counts.add(Entry(image="a", status="flagged", values={"review": "disputed", "reviewer": "Al"}))
    counts.add(Entry(image="b", status="ok", values={"review": "accepted", "reviewer": ""}))
    text = methods_of(Models(["vessels"]), counts, {})["text"]
    assert "2 were inspected. We excluded 1 image in which reviewers disagreed on a vessel." in text
