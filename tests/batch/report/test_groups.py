"""The table by group, the methods' sentences on people, and flipping between visits."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from browsing import arrive_at
from cohorts import Cohort
from drawn_eyes import moved, tracing
from playwright.sync_api import expect
from scipy.stats import ttest_ind

ODD = "=<b>DR</b>"
RATIOS = {"Control": [0.70, 0.74, 0.72, 0.80], ODD: [0.60, 0.66, 0.61]}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    cohort = Cohort(tmp_path_factory.mktemp("study"))
    for group, ratios in RATIOS.items():
        for ratio in ratios:
            told = {"person": ratio, "visit": 1, "site": "ab"[ratio > 0.65], "group": group}
            cohort.add(f"{ratio} left", told, avr=ratio - 0.1, vessel_density=0.1 if ratio > 0.6 else None)
            cohort.add(f"{ratio} right", told, eye="right", avr=ratio + 0.1)
            cohort.add(f"{ratio} later", told | {"visit": 2}, avr=5)
    cohort.add("first", {"person": "poor", "visit": 1, "group": "control"}, tracing(1), poor=True, avr=5)
    cohort.add("later", {"person": "poor", "visit": 2, "group": "control"}, moved(tracing(1), 20), avr=5)
    cohort.add("stray", {"person": "stray", "visit": 1, "group": "NA"}, avr=5)
    return cohort.run().out


@pytest.fixture(scope="module")
def study(out):
    return json.loads(re.search(r'id="study">(.*)</script>', (out / "report.html").read_text("utf-8"))[1])


def test_people_count_once_and_the_interval_is_welchs(study):
    table = study["groups"]["by"][0]
    control, ill = table["groups"]
    at = [one["name"] for one in study["groups"]["measures"]].index("avr")
    assert (table["title"], table["ungrouped"]) == ("group", [["no group given", 1]])
    assert (control["people"], control["excluded"]) == (5, [["a poor photo", 1]])
    assert control["samples"][at] == pytest.approx({"n": 4, "mean": 0.74, "sd": np.std(RATIOS["Control"], ddof=1)})
    found = ill["against"][0][at]
    interval = ttest_ind(RATIOS[ODD], RATIOS["Control"], equal_var=False).confidence_interval()
    assert (found["value"] - found["reach"], found["value"] + found["reach"]) == pytest.approx(interval)


def test_the_methods_give_each_measure_its_own_n(study):
    text = study["methods"]["text"]
    assert "The study comprised 16 eyes of 9 participants." in text
    assert "We excluded 1 participant from this comparison (a poor photo, n = 1)." in text
    assert "Among the 23 usable images, values were available for AVR (n = 23); vessel density (n = 6)." in text
    assert "Among the 8 participants, values were available for AVR (n = 8); vessel density (n = 6)." in text
    assert "succeeded in 1 of 1 pair." in text


def test_the_table_is_copied_and_its_figure_saved(out, visitor, tmp_path):
    page = visitor(out)
    row = page.locator("#group-table tr", has=page.get_by_text("AVR", exact=True)).locator("td")
    expect(row).to_have_text(["4", "0.740 (0.043)", "3", "0.623 (0.032)", "−0.117 (−0.190 to −0.043)"])
    page.select_option("#against", ODD)
    expect(row.last).to_have_text("0.117 (0.043 to 0.190)")
    with page.expect_download() as download:
        page.click("#save-forest")
    download.value.save_as(tmp_path / "figure.svg")
    figure = ElementTree.parse(tmp_path / "figure.svg").getroot()
    assert f"Control − {ODD}" in figure.itertext()
    assert len(figure.findall(".//{http://www.w3.org/2000/svg}circle")) == 2  # the key, and the one measure that varies
    page.click("#copy-groups")
    page.evaluate("addEventListener('paste', (event) => window.pasted = event.clipboardData.getData('text/plain'))")
    page.locator("#reviewer").press("ControlOrMeta+v")
    lines = [line.split("\t") for line in page.evaluate("pasted").splitlines()]
    assert (lines[0][3], lines[1][:4]) == (f"'{ODD}, n", ["People", "5", "", "3"])
    page.select_option("#group-by", "site")
    expect(page.locator("#group-table thead th").last).to_have_text("b − a (95% CI)")


def test_another_visit_is_laid_over_the_photo(out, visitor):
    page = visitor(out, "view=photo&photo=first")
    arrive_at(page, "first")
    page.keyboard.press("f")
    expect(page.locator("#flipped")).to_have_text("Visit 2 (later), aligned by its vessels")
    first, later = (one.points[20] * 1000 + 500 for one in (tracing(1), moved(tracing(1), 20)))
    lands_at = """(cells, [x, y]) => {
        const cell = cells[10 * Math.floor(y / 100) + Math.floor(x / 100)];
        const point = new DOMPoint(x, y).matrixTransform(cell.transform.baseVal[0].matrix);
        return [point.x, point.y];
    }"""
    assert page.locator("#other > g").evaluate_all(lands_at, later.tolist()) == pytest.approx(first, abs=1)
    page.keyboard.press("f")
    expect(page.locator("#flipped")).to_be_hidden()
    expect(page.locator("#picture image")).to_be_visible()
