"""Images of another kind than a model of sections was trained on."""

from pathlib import Path

import numpy as np
import pytest
from drawn_sections import draw_section, write_drawn_sections
from PIL import Image
from support import write_cells, write_sections

import retseg
from retseg.analysis.eye import analyse
from retseg.analysis.models import Models
from retseg.inference.card import Card
from retseg.inference.loading import with_steps


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    write_drawn_sections(folder := tmp_path_factory.mktemp("drawn"), range(3))
    return retseg.card_for(retseg.read_dataset(folder))


@pytest.fixture(scope="module")
def section():
    return draw_section(100).photo


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    return write_cells(tmp_path_factory.mktemp("cells"), "dots", count=3)


def models_with(card):
    """Whatever it is shown, it marks a band of its first class."""

    def predict(tiles):
        planes = np.zeros((*tiles.shape[:3], len(card.planes)), np.float32)
        planes[:, 10:25, :, 0] = 1
        return planes

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("retseg.analysis.models.load", lambda *_, **__: with_steps(predict, card))
        return Models(["frangi"])


def status(image, card):
    return analyse(image, models_with(card), measured=False).status


def test_another_kind_is_flagged_and_not_measured_until_it_is_accepted(card, photo):
    eye = analyse(photo, models := models_with(card.but(window={"size": photo.size})))
    assert eye.flags == ("other_kind",)
    assert eye.reasons[0] == "it is unlike the images that trained the model; it differs most in colour"
    assert eye.values["GCL_thickness_mean_px"] is eye.values["ganglion_cells_count"] is None
    assert not any(eye.sheet.tables.values())
    assert analyse(photo, models, accepted=True).values["GCL_thickness_mean_px"] == pytest.approx(15, abs=1)


def test_turning_margins_exposure_and_size_make_no_other_kind(card, section):
    margins = np.pad(section, ((150, 150), (0, 0), (0, 0)), mode="edge")
    for image in (section, np.rot90(section).copy(), margins, section // 2, np.tile(section, (2, 2, 1))):
        assert status(image, card) == "ok"


def test_texture_tells_grey_kinds_apart(cells):
    grey = retseg.card_for(retseg.read_dataset(cells))
    speckle = (60 * np.random.default_rng(0).gamma(4, 1 / 4, (96, 96))).clip(0, 255).astype(np.uint8)
    assert status(cells / "images/0.png", grey) == "ok"
    assert status(Image.fromarray(speckle), grey) == status(np.zeros((20, 20, 3), np.uint8), grey) == "flagged"


def test_a_fine_tuned_model_knows_its_parents_images_too(card, section, cells, photo):
    data = retseg.read_dataset(cells)
    tuned = Card.from_json(retseg.card_for(data, parent=card).to_json(), "the card")
    assert [status(image, tuned) for image in (section, cells / "images/0.png", photo)] == ["ok", "ok", "flagged"]
    assert status(section, retseg.card_for(data)) == "flagged"
    assert status(section, retseg.card_for(data, parent=card.but(appearance=()))) == "ok"
    assert status(photo, retseg.card_for(data, parent=retseg.load("vessels").card)) == "flagged"


def test_an_older_card_refuses_only_a_fundus_photo(card, photo, tmp_path):
    older = card.but(appearance=())
    assert analyse(photo, models_with(older)).reasons[0] == "it is a fundus photo, but the model is for sections"
    assert status(Path(write_sections(tmp_path, 1), "images/0.png"), older) == "ok"
