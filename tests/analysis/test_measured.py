import numpy as np
import pytest
from shapes import ellipse

from retseg.analysis.measured import doubts_about_measures
from retseg.measures import measure_fundus
from retseg.reasons import Code, withheld_by

NOTHING = np.zeros((400, 400), bool)
LESIONS = {"microaneurysms": NOTHING, "haemorrhages": NOTHING, "hard_exudates": ellipse(9, 9)}


@pytest.mark.parametrize(("avr", "count"), [(0.2, 1), (0.45, 0), (0.95, 0), (1.3, 1), (np.nan, 0)])
def test_an_avr_that_no_eye_has(avr, count):
    sheet = measure_fundus({"disc": ellipse(56, 60)})
    sheet.values["avr"] = avr
    assert [doubt.code for doubt in doubts_about_measures(sheet, (), ())] == [Code.ODD_AVR] * count


@pytest.mark.parametrize(("avr", "codes"), [(np.nan, [Code.ODD_AVR]), (0.9, [])])
def test_without_an_avr_the_arcades_tell_of_confused_kinds(avr, codes):
    sheet = measure_fundus({"disc": ellipse(56, 60)})
    sheet.values |= {"avr": avr, "arcade_avr": 1.25}
    assert [doubt.code for doubt in doubts_about_measures(sheet, (), ())] == codes


@pytest.mark.parametrize(
    ("soft", "flags", "own", "counts"),
    [
        (False, [], [], [0, 0, 1]),
        (True, [], [], [None, 0, 1]),
        (False, [Code.POOR], [], [None, None, 1]),
        (False, [Code.POOR], ["haemorrhages"], [None, 0, 1]),
    ],
    ids=["clear", "soft", "poor but accepted", "on the user's mask"],
)
def test_a_count_of_zero_needs_a_photo_that_could_show_them(soft, flags, own, counts):
    sheet = measure_fundus(LESIONS)
    sheet.too_soft = soft
    sheet.withhold(withheld_by(doubts_about_measures(sheet, own, flags)))
    assert [sheet.cells()[f"{name}_count"] for name in LESIONS] == counts
