import numpy as np
import pytest
from PIL import Image, ImageDraw
from support import ROOT, dice, save

from retseg import RetsegError
from retseg.images.field import find_field
from retseg.images.frame import Frame, Scaling
from retseg.images.photo import Photo

VIEWS = {
    "round": lambda a: a,
    "clipped": lambda a: a[90:-90],
    "off-centre": lambda a: np.pad(a, [(10, 150), (300, 20)] + [(0, 0)] * (a.ndim - 2))[:, :700],
    "absent": lambda a: a[130:380, 130:380],
}


@pytest.mark.parametrize("surround", [0, 12, 128, 255, (30, 5, 5)], ids=str)
@pytest.mark.parametrize("view", VIEWS)
def test_the_field_is_found(fundus, view, surround):
    photo, field = VIEWS[view](fundus.photo), VIEWS[view](fundus.field)
    photo = np.where(field[..., None], photo, surround).astype(np.uint8)
    assert dice(find_field(Image.fromarray(photo)).mask(), field) > 0.99


@pytest.mark.parametrize("mount", [None, 0, 12, 240])
@pytest.mark.parametrize("reach", [(0.95, 0.9), (0.85, 0.65)], ids=str)
def test_a_slide_whose_rim_shows_only_in_the_corners(eye, reach, mount):
    eye = eye.reduce(2)
    whole = find_field(eye)
    x, y, radius, _ = whole.ellipse
    cut = tuple(
        slice(int(at - far * radius), int(at + far * radius)) for at, far in zip((y, x), reach[::-1], strict=True)
    )
    field, border = whole.mask()[cut], ((31, 45), (52, 38)) if mount is not None else ((0, 0), (0, 0))
    slide = np.pad(np.where(field[..., None], np.asarray(eye)[cut], 20), (*border, (0, 0)), constant_values=mount or 0)
    grain = np.random.default_rng(0).normal(0, 3, slide.shape[:2])[..., None]
    found = find_field(Image.fromarray((slide + grain).clip(0, 255).astype(np.uint8)))
    assert found.diameter == pytest.approx(whole.diameter, rel=0.02)
    assert dice(found.mask(), np.pad(field, border)) > 0.98


def test_burnt_in_text_is_not_field(fundus):
    photo = Image.fromarray(fundus.photo)
    ImageDraw.Draw(photo).text((4, 4), "OD 2026-01-01", "white")
    assert not find_field(photo).mask()[:20, :90].any()


@pytest.mark.parametrize("level", [0, 200])
def test_a_blank_photo_is_refused(level):
    with pytest.raises(RetsegError, match="blank"):
        find_field(Image.new("RGB", (90, 80), (level,) * 3))


def test_a_label_comes_back_from_working_scale_in_its_place(fundus):
    frame = Frame.of_file(fundus.photo, Scaling(field_px=(800, 900)))
    assert max(frame.size) == pytest.approx(800, abs=8)
    assert dice(frame.restore(frame.coverage(fundus.mask) / 255) > 0.5, fundus.mask) > 0.99


def test_the_disc_in_a_grey_crop_is_no_field():
    crop = Image.open(ROOT / "assets/retina.jpg").crop((90, 480, 400, 800)).getchannel("G").convert("RGB")
    assert find_field(crop).mask().mean() > 0.95


@pytest.mark.parametrize(
    ("orientation", "side", "border", "reduction"),
    [(1, 1301, 0, 4), (6, 1304, 8, 4), (3, 1302, 0, 4), (6, 1301, 0, 4), (1, 1301, 601, 4)],
    ids=["odd", "turned", "turned and even", "turned and odd", "a field too small for an eighth"],
)
def test_a_large_jpeg_is_decoded_reduced_and_lines_up(
    fundus, tmp_path, monkeypatch, orientation, side, border, reduction
):
    monkeypatch.setattr("retseg.images.frame._DECODED_FIELD_PX", 0)
    exif = Image.Exif()
    exif[274] = orientation
    photo = Image.fromarray(fundus.photo // 2).resize((side, side))
    ImageDraw.Draw(photo).ellipse((400, 500, 470, 570), "white")
    pixels = np.pad(np.asarray(photo), ((0, 0), (border, border), (0, 0)))
    path, scaling = save(tmp_path / "a.jpg", pixels, exif=exif, quality=95), Scaling(field_px=(64, 280))
    reduced, whole = Frame.of_file(path, scaling), Frame.of(Photo.read(path), scaling)
    assert (reduced.reduction, whole.reduction, reduced.field.size) == (reduction, 1, whole.field.size)
    ours, theirs = (
        np.argwhere(frame.restore(frame.view()[..., 2] / 255) > 0.6).mean(axis=0) for frame in (reduced, whole)
    )
    np.testing.assert_allclose(ours, theirs, atol=0.5)


@pytest.mark.parametrize("shape", [(256, 48), (48, 256), (256, 64)])
def test_thin_lines_survive_when_only_one_axis_shrinks(shape):
    lines = np.zeros(shape, bool)
    lines[(slice(None),) * int(np.argmax(shape)) + (slice(3, None, 13),)] = True
    frame = Frame.of_file(lines * np.uint8(255), Scaling(fundus=False, resize=(64, 64)))
    for shrunk in (frame.coverage(lines), frame.view()):
        assert shrunk.mean() / 255 == pytest.approx(lines.mean(), rel=0.03)


@pytest.mark.parametrize("size", [(64, 64), (9, 9), (100, 150)])
@pytest.mark.parametrize("shape", [(256, 256), (259, 193), (65, 130)])
def test_a_soft_label_covers_as_much_as_it_is_sure(shape, size):
    marked = np.random.default_rng(0).random(shape) > np.linspace(0, 2, shape[0])[:, None]
    frame = Frame.of_file(marked * np.uint8(255), Scaling(fundus=False, resize=size))
    assert frame.coverage(marked).mean() == pytest.approx(255 * marked.mean(), rel=0.04)
    np.testing.assert_allclose(frame.coverage(marked * np.float32(0.5)), frame.coverage(marked) / 2, atol=1)
