from pathlib import Path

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
