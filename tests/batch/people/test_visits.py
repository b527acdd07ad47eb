"""The order of visits, as users write them."""

import pytest

from retseg.batch.people.visits import Calendar


@pytest.mark.parametrize(
    "visits",
    [
        "1|2|10",
        "0|0,5|1.5",
        "V1|visit 2|Visit-10",
        "first|second visit|3rd",
        "T0|T2|T10",
        "Screening|Baseline|week 6|3 months|M12|Year 2|final",
        "day -7|day 0|day 30",
        "screening|day 0",
        "pre-op|post-op",
        "baseline|follow-up",
        "BL|FU1|FU2",
        "baseline|12-month follow-up|2-year follow-up",
        "2019|2021",
        "2023-11-30|2024-02-01 09:30:00|2024/3/5|2024-10-01T08:00:00Z",
        "20231130|20240201",
        "30112023|01022024",
        "1022024|30112024",
        "30/11/2023|01/02/2024|02/03/2024",
        "11/30/2023|1/3/2024|2/1/2024 9:30 AM",
        "30/11/23|01/02/24",
        "12/31/99|1/2/00",
        "05.01.2024|01.02.2024",
        "01/02/2023|01/02/2024",
        "30-Nov-23|1 February 2024|Mar 5th, 2024|05APR2024|September 2024",
        "11/2023|2024-02",
        "baseline|2024-02-01",
    ],
)
def test_visits_are_put_in_order(visits):
    labels = visits.split("|")
    assert Calendar(labels).order(labels[::-1]) == {label: place for place, label in enumerate(labels)}


@pytest.mark.parametrize(
    "visits",
    [
        "03/04/2024|04/03/2024",
        "25/03/2024|03/26/2024",
        "2024-02-30|2024-03-01",
        "spring|autumn",
        "1|",
        "1|2024-03-01",
        "visit 2|month 6",
        "baseline|day 0",
        "baseline|day -7",
        "follow-up|month 6",
        "2 weeks before|1 weeks before",
        "Mar-24|Jan-25",
    ],
)
def test_an_order_that_is_in_doubt_is_refused(visits):
    labels = visits.split("|")
    assert Calendar(labels).order(labels) is None


def test_another_persons_date_shows_how_to_read_them_all():
    mine = ["03/04/2024", "04/03/2024"]
    assert Calendar([*mine, "25/12/2024"]).order(mine) == {mine[1]: 0, mine[0]: 1}
    assert Calendar([*mine, "12/25/2024"]).order(mine) == {mine[0]: 0, mine[1]: 1}


@pytest.mark.parametrize("visits", ["1|01|V1", "Baseline|baseline", "2024-03-05 09:00|5 March 2024", "spring|Spring"])
def test_spellings_of_one_visit_are_one(visits):
    labels = visits.split("|")
    assert set(Calendar(labels).order(labels).values()) == {0}
