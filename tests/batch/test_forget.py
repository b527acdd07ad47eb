"""`retseg forget`, for a person who has withdrawn."""

import errno
import shutil
from pathlib import Path

import pytest
from conftest import run_command
from shapes import ellipse
from support import files, read_rows, rows_of, save

MEASURE = ("measure", "in", "--out", "out", "--model", "disc")


@pytest.fixture(scope="module")
def measured(photo, tmp_path_factory):
    """Jane's and John's photos, each with an edit in use, one set aside, a decision and a manifest row."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("study"))
        save(Path("in/jane/1.png"), photo)
        save(Path("in/john/1.png"), photo.rotate(180))
        Path("people.csv").write_text("image,Name\njane/1.png,Janet\njohn/1.png,Jöhn")
        run_command(*MEASURE)
        for more in (["--overwrite", "--probabilities", "--manifest", "people.csv"], []):
            for name in ("jane", "john"):
                save(Path(f"out/disc/{name}/1.tif"), ellipse(20, 20, 400))
            Path("out/review.csv").write_text("image,decision,note\njane/1.png,undecided,janes note\njohn/1,accept,\n")
            run_command(*MEASURE, *more)
    return folder


@pytest.fixture
def study(cli, measured):
    shutil.copytree(measured, ".", dirs_exist_ok=True)


def holding(word):
    paths = (path for path in Path("out").rglob("*"))
    return sorted(
        str(one) for one in paths if word in str(one) or (one.is_file() and word.encode() in one.read_bytes().lower())
    )


@pytest.mark.parametrize("photo_as", ["jane/1.png", "jane", "JANE/1", "moved/jane/1.png", "moved/jane"])
def test_all_of_one_person_goes_wherever_the_photos_lie_and_the_rest_stays(cli, study, photo_as):
    Path("in").rename("moved")
    johns = {name: Path("out", name).read_bytes() for name in files("out") if "john" in name}
    row = rows_of("out")["john/1.png"]
    outcome = cli("forget", "out", photo_as)
    assert (outcome.status, "Forgotten: jane/1.png\n" in outcome.err) == (0, True)
    assert holding("jane") == ["out/review.csv"] and "review.csv is yours, and names jane/1.png" in outcome.err
    assert "people.csv" in outcome.err
    assert {name: Path("out", name).read_bytes() for name in johns} == johns
    assert (rows_of("out"), len(files("out/report")), Path("out/report.html").exists()) == (
        {"john/1.png": row},
        2,
        True,
    )


def test_without_the_models_the_tables_lose_the_rows_and_the_next_run_brings_the_report_back(cli, study):
    record = Path("out/retseg.json")
    record.write_text(record.read_text().replace('"name": "disc"', '"name": "mine"'))
    rows = {name: read_rows(Path("out", name)) for name in ("results.csv", "regions.csv") if Path("out", name).exists()}
    assert "report.html has been removed" in cli("forget", "out", "in/jane/1.png").err
    assert holding("jane") == ["out/review.csv"]
    for name, before in rows.items():
        assert read_rows(Path("out", name)) == [row for row in before if row["image"] == "john/1.png"]
    record.write_text(record.read_text().replace('"name": "mine"', '"name": "disc"'))
    shutil.rmtree("in/jane")
    assert "(1 were done before)" in cli(*MEASURE).err
    assert Path("out/report.html").exists() and not list(Path("out").glob("*-edited-*"))


def test_what_is_left_is_listed(cli, study, monkeypatch):
    Path("out/disc/jane/1 copy.psd").write_text("an editor's own file")
    Path("out/results.csv").write_text("jane/1.png was blurred")
    unlink = Path.unlink

    def as_on_windows(path, **options):
        if path.match("overlays/jane/1.jpg"):
            raise PermissionError(errno.EACCES, "Access is denied")
        unlink(path, **options)

    with monkeypatch.context() as windows:
        windows.setattr(Path, "unlink", as_on_windows)
        outcome = cli("forget", "out", "jane")
    left = [name for name in holding("jane") if Path(name).is_file()]
    assert (outcome.status, len(left), [name for name in left if name not in outcome.err]) == (1, 4, [])
    assert "in/jane/1.png is the photo itself" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["in", "jane"], "not a folder of retseg's results"),
        (["out", "jane", "joan"], "has no photo joan"),
        (["out", ""], "has no photo"),
        (["out", "1.png"], "fits jane/1.png, john/1.png"),
        (["out", "john/1.png"], "the name of john/1.png, and the file of jane/1.png"),
    ],
)
def test_a_doubtful_name_removes_nothing(cli, study, arguments, cause):
    shutil.copytree("in/jane", "john")
    before = {name: Path(name).read_bytes() for name in files(".")}
    outcome = cli("forget", *arguments)
    assert (outcome.status, cause in outcome.err) == (2, True)
    assert {name: Path(name).read_bytes() for name in files(".")} == before
