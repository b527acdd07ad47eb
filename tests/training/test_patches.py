from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import tensorflow as tf
from patches import finished
from PIL import Image
from scipy import ndimage
from support import save, write_discs, write_sections

import retseg
from retseg.datasets import combine
from retseg.images.frame import Scaling
from retseg.inference.card import Card, masks_of
from retseg.inference.outputs import Score
from retseg.inference.segmenter import Segmenter
from retseg.inference.steps import CloseUp
from retseg.training.augment import Flip, Paste, Warp
from retseg.training.augment.patch import Patch
from retseg.training.augment.pose import Poses
from retseg.training.cutting import PatchCutter
from retseg.training.experiment import read_experiment
from retseg.training.finishing import Finishing
from retseg.training.pipeline import cut_batches


def sampler(folder, seed=0, parent=None, chances=(), **settings):
    data = retseg.read_dataset(folder)
    card = retseg.card_for(data, scaling=Scaling(fundus=data.scheme.fundus, field_px=(64, 512)))
    augment = {name: {"chance": chance} for name, chance in dict(chances).items()}
    experiment = read_experiment("light", {"patches": settings, "augment": augment, "seed": seed})
    return PatchCutter(data, experiment, card, parent)


def test_a_batch_depends_on_seed_and_step_alone(generated, monkeypatch):
    monkeypatch.setattr("retseg.training.cutting.cores", lambda: 3)
    first, again, other = (
        sampler(generated, seed, size=32, chances={"degrade": 1, "distract": 1}, frames=0.5) for seed in (0, 0, 1)
    )
    for step, (batch,) in zip(range(7, 19), cut_batches(again, 7, 19), strict=True):
        np.testing.assert_equal({name: part.numpy() for name, part in batch.items()}, first.cut(step))
    photos = finished(first, 7)[0]
    assert np.array_equal(finished(again, 7)[0], photos)
    assert not np.array_equal(finished(first, 8)[0], photos)
    assert not np.array_equal(finished(other, 7)[0], photos)


def moved(levels, size, border=cv2.BORDER_CONSTANT, planes=1):
    """Ten patches of a picture that is its own label. Every other one is warped."""
    source = SimpleNamespace(photo=np.dstack([levels] * 3), marked=dict.fromkeys(range(planes), levels))
    poses, rng = Poses(10, size), np.random.default_rng(0)
    Warp(shear=0.2)(poses, np.arange(0, 10, 2), rng)
    Flip()(poses, np.arange(10), rng)
    return poses.cut([source] * 10, rng.integers(len(levels), size=(10, 2)), planes, border)


@pytest.mark.parametrize("size", [(32, 32), (24, 40), (300, 300)])
def test_photo_and_label_move_together(fundus, size):
    # Slightly soft, as a label at working scale is: at a hard edge, bicubic and bilinear alone differ by more.
    levels = ndimage.gaussian_filter(fundus.mask[::2, ::2] * 255.0, 0.5).astype(np.uint8)
    photos, labels = moved(levels, size)
    assert (photos.shape, labels.shape) == ((10, *size, 3), (10, 1, *size))
    assert labels.max() > 200
    assert np.abs(photos[..., 0].astype(int) - labels[:, 0]).max() < 70  # bicubic against bilinear
    assert np.array_equal(photos[1::2, ..., 0], labels[1::2, 0])


@pytest.mark.parametrize(("border", "planes"), [(cv2.BORDER_CONSTANT, 3), (cv2.BORDER_REFLECT, 6)])
def test_large_patches_are_cut_like_small_ones_and_as_sharply(eye, monkeypatch, border, planes):
    levels = np.asarray(eye.reduce(3))[100:400, 100:400, 1].copy()
    photos, labels = moved(levels, (256, 300), border, planes)
    monkeypatch.setattr("retseg.training.augment.pose._LARGE_PX", np.inf)
    bicubic, same_labels = moved(levels, (256, 300), border, planes)
    assert np.abs(labels.astype(int) - same_labels).mean() < 0.02
    inside = ndimage.minimum_filter(labels[::2, 0], (1, 11, 11)) > 30
    ours, theirs = (some[::2, ..., 0].astype(float) for some in (photos, bicubic))
    assert (ours - theirs)[inside].std() < 0.7
    details = [(some - ndimage.gaussian_filter(some, (0, 1, 1)))[inside].std() for some in (ours, theirs)]
    assert details[0] == pytest.approx(details[1], rel=0.05)


@pytest.mark.parametrize("xla", [False, True])
def test_the_step_changes_the_chosen_patches_and_keeps_their_surround_black(generated, xla):
    cutter = sampler(generated, size=96, batch=24, chances={"colour": 0.3, "blur": 0.3, "noise": 0.3, "grey": 0.3})
    batch = cutter.cut(0)
    photos = tf.function(Finishing(cutter).photos, jit_compile=xla, autograph=False)(batch).numpy()
    chosen = np.any([batch[name][:, 0] < 1 for name in ("colour", "blur", "noise", "grey")], axis=0)
    changed = np.abs(photos - batch["photos"] / 255).max(axis=(1, 2, 3)) > 1e-4
    assert changed.tolist() == chosen.tolist() != [True] * 24
    surround = ~batch["photos"].any(axis=3)
    assert surround.any() and not photos[surround].any()


def test_a_poor_cameras_faults_come_together_each_by_its_own_chance(generated):
    cutter = sampler(generated, size=8, batch=1000, chances={"degrade": 0.5})
    blurred, noisy = (cutter.cut(0)[name][:, 0] < 1 for name in ("blur", "noise"))
    assert blurred.mean() == pytest.approx(0.5 * 0.35, abs=0.04)
    assert noisy[blurred].mean() == pytest.approx(0.35, abs=0.1)


def test_patches_for_a_plain_fit_are_finished(generated):
    data, still = retseg.read_dataset(generated), {"warp": {"chance": 0}}
    photos, _ = next(iter(retseg.patches(data, size=32, augment=still)))
    assert np.abs(photos * 255 - np.rint(photos * 255)).mean() > 0.1  # Only a change of colour leaves the 256 levels.


def test_only_training_photos_are_drawn(data):
    dataset = retseg.read_dataset(data)
    for sample in dataset.val + dataset.test:
        sample.photo.unlink()
    photos, targets = next(iter(retseg.patches(dataset, size=64, batch=5)))
    assert (photos.shape, targets.shape) == ((5, 64, 64, 3), (5, 64, 64, 1))


def test_layers_stay_upright_and_the_ignored_label_is_marked(tmp_path):
    _, targets = finished(sampler(write_sections(tmp_path), size=48, batch=32))
    known = targets[..., 0] >= 0
    assert 0 < (~known).mean() < 0.02
    np.testing.assert_allclose(targets.sum(axis=3)[known], 1, atol=0.01)
    assert (targets[:, -4, 24].argmax(axis=1) == 2).all()


def test_a_rare_tiny_class_is_seen(data):
    dot = np.zeros((192, 192), bool)
    dot[60:62, 90:92] = True
    for path in data.glob("masks/*"):
        save(path, dot)
    seen = [
        finished(sampler(data, size=16, batch=100, focus=focus))[1].any(axis=(1, 2, 3)).mean() for focus in (0, 0.5)
    ]
    assert seen[0] < 0.05 < 0.35 < seen[1]


def test_a_narrowed_field_takes_its_labels_with_it(data):
    for path in data.glob("masks/*"):
        save(path, np.indices((192, 192)).sum(axis=0) % 3 == 0)
    photos, targets = finished(sampler(data, size=48, batch=200, chances={"degrade": 1, "warp": 0}))
    clean = finished(sampler(data, size=48, batch=200, chances={"warp": 0}))[0]
    unlit = photos.max(axis=3) == 0
    assert unlit.mean() > (clean.max(axis=3) == 0).mean() + 0.01
    assert targets[unlit].mean() < 0.02 < 0.25 < targets[~unlit].mean()


def test_only_whole_frames_bring_a_surround_that_is_not_black(data):
    for path in data.glob("images/*"):
        save(path, np.asarray(Image.open(path)).clip(14))
    cropped, whole = (
        finished(sampler(data, size=192, batch=8, chances={"warp": 0}, frames=share))[0] for share in (0, 1)
    )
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
    _, targets = finished(PatchCutter(data, experiment, card))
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
    parent = Segmenter(  # Its first class is not among the data's.
        lambda batch: np.stack([batch[..., 2] < 255, batch[..., 2] == 255], axis=3).astype(np.float32),
        Card(outputs=masks_of(("other", "foreground")), task="overlapping"),
    )
    photos, _ = finished(sampler(data, parent=parent, size=24, batch=20, mistakes=1, chances={"colour": 0, "warp": 0}))
    assert (photos[..., 2].max(axis=(1, 2)) > 0.99).all()


def test_a_photo_with_a_score_lies_in_its_patch_as_in_prediction(data):
    for path in data.glob("*/*.png"):
        Image.open(path).crop((0, 40, 192, 150)).save(path)
    dataset = retseg.read_dataset(data)
    card = retseg.card_for(dataset, outputs=[Score(name="quality")], scaling=Scaling(longest_px=64))
    settings = {"patches": {"size": 64, "upright": True}, "augment": {"warp": {"chance": 0}}}
    photos = PatchCutter(dataset, read_experiment("light", settings), card).cut(0)["photos"]
    assert photos[:, 2].any(axis=(1, 2)).all() and not photos[:, 48:].any()
