"""Split by group, before any augmentation."""

import hashlib
from dataclasses import replace

from retseg._support.errors import RetsegError
from retseg.datasets.dataset import Sample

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


def cross_validation_fold(samples: list[Sample], fold: int, folds: int) -> list[Sample]:
    """Fold `fold` (from 1) over all photos with masks: its groups test, and a share of the others validates.

    Training photos without masks train in every fold that does not hold their group out.
    """
    maskless = [sample for sample in samples if not sample.labels and sample.split == "train"]
    samples = [sample for sample in samples if sample.labels]
    groups = _shuffled_groups(samples)
    if len(groups) < folds + 2:
        raise RetsegError(f"{folds} folds need at least {folds + 2} groups; there are {len(groups)}")
    tested = set(groups[fold - 1 :: folds])
    samples = complete_split([replace(one, split="test" if one.group in tested else "train") for one in samples])
    held_out = {sample.group for sample in samples if sample.split != "train"}
    return samples + [sample for sample in maskless if sample.group not in held_out]
