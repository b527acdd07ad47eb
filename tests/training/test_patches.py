import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from support import save, write_discs, write_sections

import retseg
from retseg.datasets import combine
from retseg.images.frame import Scaling
from retseg.inference.card import Card, masks_of
from retseg.inference.segmenter import Segmenter
from retseg.inference.steps import CloseUp
from retseg.training.augment import Flip, Paste, Warp
from retseg.training.augment.base import Patch, Pose
from retseg.training.experiment import read_experiment
from retseg.training.pipeline import PatchSampler


def sampler(folder, seed=0, parent=None, **settings):
    data = retseg.read_dataset(folder)
    card = retseg.card_for(data, scaling=Scaling(fundus=data.scheme.fundus, field_px=(64, 512)))
    return PatchSampler(data, read_experiment("light", {"patches": settings, "seed": seed}), card, parent)


def test_a_batch_depends_on_seed_and_step_alone(generated):
    first, again, other = (sampler(generated, seed, size=32, degrade=1, distract=1, frames=0.5) for seed in (0, 0, 1))
    photos, targets = next(iter(again.stream(start=7)))
    assert np.array_equal(first.batch(7)[0], photos)
    assert np.array_equal(first.batch(7)[1], targets)
    assert not np.array_equal(first.batch(8)[0], photos)
    assert not np.array_equal(other.batch(7)[0], photos)


@pytest.mark.parametrize("size", [(32, 32), (24, 40), (300, 300)])
def test_photo_and_label_move_together(fundus, size):
    # Slightly soft, as a label at working scale is: at a hard edge, bicubic and bilinear alone differ by more.
    levels = ndimage.gaussian_filter(fundus.mask[::2, ::2] * 255.0, 0.5).astype(np.uint8)
    pixels, rng = np.dstack([levels] * 4), np.random.default_rng(0)
    for number in range(10):
        pose = Pose(size)
        for move in (Flip(), Warp())[: 1 + number % 2]:
            move(pose, rng)
        photo, label = pose.cut(pixels, rng.integers(256, size=2))
        assert (photo.shape, label.shape) == ((*size, 3), (*size, 1))
        assert np.abs(photo[..., :1].astype(int) - label).max() < 70  # bicubic against bilinear


def test_only_training_photos_are_drawn(data):
    dataset = retseg.read_dataset(data)
    for sample in dataset.val + dataset.test:
        sample.photo.unlink()
    photos, targets = next(iter(retseg.patches(dataset, size=64, batch=5)))
    assert (photos.shape, targets.shape) == ((5, 64, 64, 3), (5, 64, 64, 1))


def test_layers_stay_upright_and_the_ignored_label_is_marked(tmp_path):
    _, targets = sampler(write_sections(tmp_path), size=48, batch=32).batch(0)
    known = targets[..., 0] >= 0
    assert 0 < (~known).mean() < 0.02
    np.testing.assert_allclose(targets.sum(axis=3)[known], 1, atol=0.01)
    assert (targets[:, -4, 24].argmax(axis=1) == 2).all()


def test_a_rare_tiny_class_is_seen(data):
    dot = np.zeros((192, 192), bool)
    dot[60:62, 90:92] = True
    for path in data.glob("masks/*"):
        save(path, dot)
    seen = [sampler(data, size=16, batch=100, focus=focus).batch(0)[1].any(axis=(1, 2, 3)).mean() for focus in (0, 0.5)]
    assert seen[0] < 0.05 < 0.35 < seen[1]


def test_a_narrowed_field_takes_its_labels_with_it(data):
    for path in data.glob("masks/*"):
        save(path, np.indices((192, 192)).sum(axis=0) % 3 == 0)
    photos, targets = sampler(data, size=48, batch=200, degrade=1, warp=0).batch(0)
    clean = sampler(data, size=48, batch=200, warp=0).batch(0)[0]
    unlit = photos.max(axis=3) == 0
    assert unlit.mean() > (clean.max(axis=3) == 0).mean() + 0.01
    assert targets[unlit].mean() < 0.02 < 0.25 < targets[~unlit].mean()


def test_only_whole_frames_bring_a_surround_that_is_not_black(data):
    for path in data.glob("images/*"):
        save(path, np.asarray(Image.open(path)).clip(14))
    cropped, whole = (sampler(data, size=192, batch=8, warp=0, frames=share).batch(0)[0] for share in (0, 1))
    assert not cropped[:, 8, 8].any()
    assert whole[:, 8, 8].all()


def test_a_pasted_lesion_keeps_its_contrast_and_takes_the_new_colour():
    lesions = np.zeros((64, 64, 1), np.float32)
    lesions[28:36, 28:36] = 1
    donor = Patch(0.8 - 0.4 * lesions.repeat(3, 2), lesions, {})
    patch = Patch(np.full((64, 64, 3), 0.3, np.float32), 0 * lesions, {}, lambda: donor)
    Paste()(patch, np.random.default_rng(0))
    assert patch.photo[32, 32] == pytest.approx(0.15, abs=0.04)
    assert patch.photo[:20] == pytest.approx(0.3, abs=1e-3)
    assert np.array_equal(patch.masks, lesions)


def test_a_class_that_one_set_lacks_is_unknown_there_not_absent(tmp_path):
    both = write_discs(tmp_path / "both", range(3))
    only = write_discs(tmp_path / "only", range(3, 6), cup=False)
    data = combine([retseg.read_dataset(only), retseg.read_dataset(both)])
    assert data.scheme.names == ("disc", "cup")
    card = retseg.card_for(data, scaling=Scaling(field_px=(96, 96)), steps=[CloseUp(side_px=48)])
    augment = {"haloes": {"chance": 0.5}, "reflections": {"chance": 0.5}}
    experiment = read_experiment("light", {"patches": {"size": 48, "batch": 300, "bright": 0.5}, "augment": augment})
    _, targets = PatchSampler(data, experiment, card).batch(0)
    unknown = (targets < 0).all(axis=(1, 2))
    assert not unknown[:, 0].any()
    assert 0.25 < unknown[:, 1].mean() < 0.75
    assert (targets[..., 0].mean(axis=(1, 2)) > 0.15).mean() > 0.2  # close-ups


def test_patches_are_drawn_to_what_the_first_model_marks_falsely(data):
    for path in data.glob("images/*"):
        pixels = np.array(Image.open(path))
        pixels[150:156, 93:99] = 255
        save(path, pixels)
        save(data / "masks" / path.name, np.pad(np.ones((40, 40), bool), ((40, 112), (76, 76))))
    parent = Segmenter(
        lambda batch: (batch[..., 2:] == 255).astype(np.float32), Card(outputs=masks_of(("foreground",)))
    )
    photos, _ = sampler(data, parent=parent, size=24, batch=20, mistakes=1, colour=0, warp=0).batch(0)
    assert (photos[..., 2].max(axis=(1, 2)) > 0.99).all()
