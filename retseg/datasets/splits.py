"""Split by group, before any augmentation."""

import hashlib
from dataclasses import replace

from retseg._support.errors import RetsegError
from retseg.datasets.corrected import is_only_accepted
from retseg.datasets.dataset import Sample, among

_HELD_OUT_SHARE = 0.15


def _shuffled_groups(samples: list[Sample]) -> list[str]:
    # Ordered by a hash, not by the run's seed: runs to be compared must be scored on the same photos.
    return sorted(
        {sample.group for sample in samples}, key=lambda group: hashlib.sha256(ascii(group).encode()).digest()
    )


def _hold_out(samples: list[Sample], source: str | None, target: str) -> list[Sample]:
    groups = _shuffled_groups([sample for sample in samples if sample.split == source])
    held = set(groups[: max(1, round(_HELD_OUT_SHARE * len(groups)))]) if len(groups) > 1 else set()
    return [replace(s, split=target) if s.split == source and s.group in held else s for s in samples]


def complete_split(samples: list[Sample]) -> list[Sample]:
    """Hold out test groups from an unsplit folder of six groups or more, and validation groups where there are none."""
    if len({sample.group for sample in samples if sample.split is None}) >= 6:
        samples = _hold_out(samples, None, "test")
    samples = [replace(sample, split=sample.split or "train") for sample in samples]
    return samples if any(sample.split == "val" for sample in samples) else _hold_out(samples, "train", "val")


def split_results(samples: list[Sample], trained_on: tuple[str, ...]) -> list[Sample]:
    """Hold out only edited photos, and if possible only those whose groups the model to start from has not seen.

    The other photos train, unless their group is held out.
    """
    edited = [sample for sample in samples if not is_only_accepted(sample.labels)]
    seen = {sample.group for sample in among(samples, trained_on)}
    fresh = [sample for sample in edited if sample.group not in seen] or edited
    split = complete_split(fresh)
    if len({sample.group for sample in fresh}) == 1 < len({sample.group for sample in edited}):
        split = [replace(sample, split="val") for sample in fresh]
    held_out = [sample for sample in split if sample.split != "train"]
    groups = {sample.group for sample in held_out}
    return [replace(sample, split="train") for sample in samples if sample.group not in groups] + held_out


def cross_validation_fold(samples: list[Sample], fold: int, folds: int) -> list[Sample]:
    """Fold `fold` (from 1) over all photos with masks: its groups test, and a share of the others validates.

    Training photos without masks, or with only accepted ones, train in every fold that does not hold their group out.
    """
    unscored = [sample for sample in samples if not _is_reference(sample) and sample.split == "train"]
    samples = list(filter(_is_reference, samples))
    groups = _shuffled_groups(samples)
    if len(groups) < folds + 2:
        raise RetsegError(f"{folds} folds need at least {folds + 2} groups; there are {len(groups)}")
    tested = set(groups[fold - 1 :: folds])
    samples = complete_split([replace(one, split="test" if one.group in tested else "train") for one in samples])
    held_out = {sample.group for sample in samples if sample.split != "train"}
    return samples + [sample for sample in unscored if sample.group not in held_out]


def _is_reference(sample: Sample) -> bool:
    return bool(sample.labels) and not is_only_accepted(sample.labels)
