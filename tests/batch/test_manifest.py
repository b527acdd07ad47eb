from pathlib import Path

import pytest
from support import read_rows, rows_of, save

DISC = ("measure", "in", "--out", "out", "--model", "disc", "--manifest", "people.csv")


def test_its_columns_join_the_results_and_what_does_not_match_is_named(cli, photo):
    for name, picture in {"1.png": photo, "copy.png": photo, "later/2.png": photo.rotate(180)}.items():
        save(Path("in", name), picture)
    table = "Person ID;Image;status;Refraction (D)\n007;1;=1+1;-1.5\nZoë;2.png;case;+2\n9;3.png;;0"
    Path("people.csv").write_text(table, encoding="cp1252")
    said = cli(*DISC).err
    joined = [
        [row[name] for name in ("Person ID", "manifest_status", "Refraction (D)")] for row in rows_of("out").values()
    ]
    assert joined == [["007", "'=1+1", "-1.5"], ["", "", ""], ["Zoë", "case", "+2"]]
    assert all(part in said for part in ("1 photos: copy.png", "match no photo: 3.png", "1.png = copy.png"))
    assert [line["column"] for line in read_rows(Path("out/columns.csv"))] == list(rows_of("out")["1.png"])


def test_a_doubtful_manifest_stops_the_command_at_the_start(cli, photo):
    save(Path("in/1.png"), photo)
    for table, cause in (
        ("image,age\n1,50\n1,60", "two values"),
        ("photo,age\n1,50", "needs a header"),
        ("image,a,A\n1,2,3", "two columns"),
    ):
        Path("people.csv").write_text(table)
        outcome = cli(*DISC)
        assert (outcome.status, cause in outcome.err, Path("out").exists()) == (2, True, False)


@pytest.fixture
def told(cli, photo):
    """Measures two photos called 1.png, and gives each one's `columns`."""
    save(Path("in/1.png"), photo)
    save(Path("in/sub/1.png"), photo.rotate(180))

    def run(columns, photos, *more):
        assert cli("measure", photos, "--out", "out", "--model", "disc", *more).status == 0
        return {name: [row.get(column) for column in columns] for name, row in rows_of("out").items()}

    return run


def test_a_table_that_is_given_with_a_subfolder_leaves_the_namesake_above_alone(told):
    columns = ["person", "pixel_width_um"]
    tables = ["--manifest", "people.csv", "--pixel-sizes", "people.csv"]
    Path("people.csv").write_text("image,person,pixel_size_um\n1.png,top,30\nsub/1.png,below,31")
    for photos in ("in", "in/sub"):
        assert told(columns, photos, *tables) == {"1.png": ["top", "30"], "sub/1.png": ["below", "31"]}
    Path("people.csv").write_text("image,person,pixel_size_um\n1.png,other,32")
    assert told(columns, "in/sub", *tables) == {"1.png": ["top", "30"], "sub/1.png": ["other", "32"]}


def test_the_manifest_and_pixel_size_are_remembered_until_they_are_taken_back(told, photo):
    columns = ["person", "pixel_width_um"]
    Path("people.csv").write_text("image,person\n1.png,007\nsub/1.png,008")
    told(columns, "in", "--manifest", "people.csv", "--pixel-size-um", "30")
    Path("people.csv").unlink()
    Path("in/sub/1.png").rename("in/2.png")
    save(Path("in/3.png"), photo.rotate(5))
    assert told(columns, "in") == {"1.png": ["007", "30"], "2.png": ["008", "30"], "3.png": ["", "30"]}
    assert told(columns, "in", "--manifest", "none")["1.png"] == [None, "30"]
    told(columns, "in/3.png", "--pixel-size-um", "none")
    save(Path("in/4.png"), photo.rotate(10))  # The study no longer has one size for all.
    assert [size for _, size in told(columns, "in").values()] == ["30", "30", "", ""]
