from datetime import datetime

import openpyxl
import pytest

from retseg import RetsegError
from retseg._support.csv_files import table_lines
from retseg._support.progress import say, show
from retseg._support.tables import PhotoTable, read_records
from retseg.cli.tables import print_table


def as_titled(path):
    titles, records = read_records(path, ())
    return [[record["image"], {title: record[key] for key, title in titles.items()}] for record in records if record]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the study"])
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def test_a_workbook_gives_what_excel_shows(tmp_path):
    rows = [
        ["Clinic A"],
        [],
        [None, "Image", "person", "visit", "Pixel size (µm)", "treated"],
        [None, 7, "Zoë", datetime(2026, 3, 1), 0.1 + 6.2, True],
        [None, "b.jpg", None, datetime(2026, 3, 1, 9, 30), 12.0, "#N/A"],
    ]
    book = workbook(people=rows)
    book["people"]["B4"].number_format = "000"
    book["people"]["XFD1048576"].number_format = "0.0"
    book["people"].merge_cells("C4:C5")
    book.save(path := tmp_path / "People.XLSX")
    assert as_titled(path) == [
        ["007", {"person": "Zoë", "visit": "2026-03-01", "Pixel size (µm)": "6.3", "treated": "TRUE"}],
        ["b.jpg", {"person": "Zoë", "visit": "2026-03-01 09:30:00", "Pixel size (µm)": "12", "treated": "#N/A"}],
    ]
    assert PhotoTable(path, ["pixel_size_um"]).row("007.png") == {"pixel_size_um": "6.3"}


def test_a_doubtful_workbook_is_refused_with_its_cause(tmp_path):
    path = tmp_path / "a.xlsx"
    book = workbook(old=[["image", "age"], ["a", 50]], new=[["image", "age"], ["a", 51]])
    book.save(path)
    with pytest.raises(RetsegError, match="sheets old and new"):
        as_titled(path)
    book["old"].sheet_state = "hidden"
    book.save(path)
    assert as_titled(path) == [["a", {"age": "51"}]]
    book["new"]["B2"] = "=50+1"
    book.save(path)
    with pytest.raises(RetsegError, match="formula in B2 has no result"):
        as_titled(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(RetsegError, match="damaged"):
        as_titled(path)
    with pytest.raises(RetsegError, match=r"save it as \.xlsx"):
        as_titled(path.with_suffix(".xls"))


def test_titles_that_differ_only_in_their_signs_are_all_kept(tmp_path):
    titles = ["#", "%", "CD4+", "CD4-", "IOP<21", "IOP>21", "Image #"]
    (path := tmp_path / "a.csv").write_text(f"Image,{','.join(titles)}\na,1,2,3,4,5,6,7")
    assert as_titled(path) == [["a", dict(zip(titles, "1234567", strict=True))]]


@pytest.mark.parametrize("number", ["-1.5e-3", "+2E5", "-,5", "-3.", "-12%", "-1,234.5"])
def test_a_signed_number_is_written_as_it_was_given(number):
    guarded = [f"{number}+A1", f"{number};=A1"]
    lines = list(table_lines({"a": text} for text in (number, *guarded)))
    assert [line.strip('"\r\n') for line in lines[1:]] == [number, f"'{number}+A1", f"'{number};'=A1"]


@pytest.mark.parametrize(
    "rows",
    [
        'b.png,"blurred\nc.png,fine\n',
        'b.png,"blurred',
        'b.png,"blurred\nc.png,"dark\nd.png,fine\n',
        'b.png,"blurred\nc.png,"dark, too"\n',
        'b.png,"blurred\nc.png,fine\nd.png,a print of 5"\n',
        'b.png,"blurred\n' + "c.png,fine\n" * 20_000,
    ],
    ids=range(6),
)
def test_an_unclosed_quote_is_named_by_its_line(tmp_path, rows):
    (path := tmp_path / "a.csv").write_text(f"Clinic A\nimage,note\na.png,fine\n{rows}")
    with pytest.raises(RetsegError, match=r'line 4 opens a quote .*b\.png,"blurred'):
        as_titled(path)


def test_closed_quotes_and_inches_are_text(tmp_path):
    (path := tmp_path / "a.csv").write_text('image,note\na.png,"one\ntwo, ""three"""\nb.png,5" print\nc.png,"x" \n')
    assert [row["note"] for _, row in as_titled(path)] == ['one\ntwo, "three"', '5" print', "x"]


@pytest.mark.parametrize("write", [say, show, lambda text: print_table([text], [[text]])])
def test_control_codes_are_spelled_out_for_the_terminal(capsys, write):
    write("Zoë\x1b]0;title\x07\x9b2J\r\u202e.png")
    written = "".join(capsys.readouterr())
    assert set(written.split()) == {r"Zoë\x1b]0;title\x07\x9b2J\r\u202e.png"}
