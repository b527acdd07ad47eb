from pathlib import Path

import pytest

from retseg import RetsegError
from retseg.batch.inputs import Input
from retseg.batch.told import Telling


def sizes(folder, names, text, option=None, encoding="utf-8"):
    (folder / "sizes.csv").write_bytes(text.encode(encoding))
    inputs = [Input(Path(name), Path(), name, name) for name in names]
    Telling(option, folder / "sizes.csv").read(inputs, {})
    return [one.pixel_size.um[0] for one in inputs]


@pytest.mark.parametrize(
    ("names", "rows", "option", "cause"),
    [
        (["11.jpg", "12.jpg"], "11,5\nl2,6", "9", "match no photo: l2"),
        (["a.jpg"], "a.tif,5", "9", "match no photo: a.tif"),
        (["a.jpg", "a.tif"], "a.tif,5", None, "1 of 2 photos: a.jpg"),
        (["a.jpg", "a.tif"], "a,5", "9", "fits a.jpg, a.tif"),
        (["1.png", "later/1.png"], "1.png,30", None, "later/1.png"),
        (["a/1.png", "b/1.png"], "1.png,30", "9", "fits a/1.png, b/1.png"),
        (["1.png"], "1.png,5\n1.PNG,6", None, "two values"),
    ],
)
def test_a_doubtful_row_stops_the_command(tmp_path, names, rows, option, cause):
    with pytest.raises(RetsegError, match=cause):
        sizes(tmp_path, names, f"image,pixel_size_um\n{rows}", option)


def test_a_row_serves_one_photo_and_the_option_the_others(tmp_path):
    names = ["a.tif", "a.jpg", "clinic/b.png", "clinic/c.png"]
    assert sizes(tmp_path, names, "image,pixel_size_um\nA.TIF,5\nb,6\nclinic\\c,7", "9") == [5, 9, 6, 7]


def test_a_larger_studys_table_serves_a_part_of_it(tmp_path, capsys):
    assert sizes(tmp_path, ["1.jpg"], "image,pixel_size_um\n1,5\n2,6") == [5]
    assert "match no photo: 2" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("between", [",", ";", "\t"])
def test_tables_as_spreadsheets_save_them(tmp_path, encoding, between):
    lines = [
        "Study of 2026, by image",
        "",
        f"Image{between}Pixel size (µm){between}Name, first",
        f'é.jpg{between}"6,5"{between}',
    ]
    assert sizes(tmp_path, ["é.jpg"], "\r\n".join(lines), encoding=encoding) == [6.5]
