"""What one input costs in a written file. Each file runs in a process of its own, so that its memory is its own."""

import json
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

from retseg._support.errors import RetsegError
from retseg._support.machine import cores
from retseg.export import timed

THREADS = min(cores(), 2)
LITERT = (sys.executable, "-P", timed.__file__)
_SPINNING_S = 0.15  # for which a runtime's threads stay busy after a pass


@dataclass(frozen=True)
class Cost:
    size: Sequence[int]  # of the input
    seconds: float
    cpu_seconds: float
    peak_bytes: int | None  # with Python's own; only Linux tells it

    def __str__(self) -> str:
        taken = f"{1000 * self.seconds:,.1f} ms on {'one thread' if THREADS == 1 else 'two threads'}"
        return f"{taken}, and {self.peak_bytes / 1e6:,.0f} MB with Python's own" if self.peak_bytes else taken


def costs(
    paths: Sequence[Path], rounds: int = 1, runner: Callable[[Path], Sequence[str]] = lambda _: LITERT
) -> list[Cost]:
    """Medians. The files take turns, so that the machine's moods hit all alike. A `runner` is a script like `timed`."""
    turns: list[list[Cost]] = [[] for _ in paths]
    with ExitStack() as stack:
        commands = ([*runner(path), str(path), str(THREADS)] for path in paths)
        processes = [stack.enter_context(Popen(one, 0, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)) for one in commands]
        for _ in range(rounds):
            for path, process, some in zip(paths, processes, turns, strict=True):
                time.sleep(_SPINNING_S)
                some.append(_turn(path, process))
    return [_median(some) for some in turns]


def _turn(path: Path, process: Popen[bytes]) -> Cost:
    assert process.stdin and process.stdout
    with suppress(BrokenPipeError):
        process.stdin.write(b"\n")
    if not (line := process.stdout.readline()):
        raise RetsegError(f"{path} does not run in a process of its own; it may need too much memory")
    return Cost(*json.loads(line))


def _median(turns: Sequence[Cost]) -> Cost:
    seconds = statistics.median(one.seconds for one in turns)
    cpu_seconds = statistics.median(one.cpu_seconds for one in turns)
    return Cost(turns[-1].size, seconds, cpu_seconds, turns[-1].peak_bytes)
