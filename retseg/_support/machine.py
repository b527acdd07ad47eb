"""How much of the machine this process may use, within a container's or a scheduler's allowance."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_CONTROL_GROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_SCHEDULERS = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NSLOTS", "NCPUS", "LSB_DJOB_NUMPROC")


def cores() -> int:
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    limits += [int(text) for name in _SCHEDULERS if (text := os.environ.get(name, "")).isdecimal()]
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return max(1, min(limits + [math.ceil(quota / period) for quota, period in quotas if quota > 0]))


def memory_bytes() -> float:
    limits = [limit for (limit,) in (*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes"))]
    return min([psutil.virtual_memory().total, *limits])


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in those files, for this process's control group and each above it that sets them."""
    lines = _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []
    for _, names, path in (line.split(":", 2) for line in lines):
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents) if controller in names.split(",") else ():
            with suppress(OSError, ValueError):  # It is absent, or says "max".
                texts = ((_CONTROL_GROUPS / controller / folder / file).read_text() for file in files)
                yield [int(word) for text in texts for word in text.split()]
