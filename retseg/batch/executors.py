"""Who does the photos: threads, processes or a Dask cluster. The loop over them is the same."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from concurrent import futures
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from retseg._support.errors import RetsegError
from retseg._support.machine import cores, memory_bytes
from retseg._support.progress import say

Task = TypeVar("Task", bound=tuple[Any, ...])

_BYTES_PER_WORKER = 1.5e9  # enough for the largest JPEG that is read
_FEW_PHOTOS = 64  # Threads start sooner. Processes share no interpreter lock, and one that crashes is replaced.
_MOST_ON_WINDOWS = 60  # It cannot wait on more processes at once.
_PATIENCE_S = 20


def photos_at_once() -> int:
    return max(1, int(min(cores(), memory_bytes() / _BYTES_PER_WORKER)))


@dataclass(frozen=True)
class Workers:
    count: int
    threads: int  # for each
    processes: bool = False
    scheduler: str | None = None

    @classmethod
    def choose(cls, photos: int, count: int | None, scheduler: str | None, *, cut_short: bool = False) -> "Workers":
        """A photo for each core keeps all busy while they decode and write, which threads within a network cannot.

        If the last run was `cut_short`, one of the photos may have crashed it.
        """
        if scheduler:
            return cls(count or 256, 1, scheduler=scheduler)
        count = min(count or photos_at_once(), photos)
        count = min(count, _MOST_ON_WINDOWS) if sys.platform == "win32" else count
        return cls(count, min(8, max(1, cores() // count)), processes=cut_short or photos > _FEW_PHOTOS)

    @property
    def can_die(self) -> bool:
        """Without the run ending too."""
        return self.processes or bool(self.scheduler)

    def check(self) -> None:
        if self.scheduler:
            with self._start(1):
                pass

    def map(self, work: Callable[..., Any], tasks: Iterable[Task]) -> Generator[tuple[Task, Any], None, None]:
        """Each task with its result as it ends, or with None if it kills every worker that tries it."""
        tasks = iter(tasks)
        while suspects := (yield from self._until_a_crash(work, tasks, self.count)):
            for task in suspects:
                if (yield from self._until_a_crash(work, iter([task]), 1)):
                    yield task, None

    def _until_a_crash(self, work: Callable[..., Any], tasks: Iterator[Task], count: int) -> Any:
        """Yields as `map` does, and returns the tasks that were under way when a worker died."""
        running: dict[futures.Future[Any], Task] = {}
        with self._start(count) as executor:
            while True:
                for task in islice(tasks, 2 * count - len(running)):
                    try:
                        running[executor.submit(work, *task)] = task
                    except futures.BrokenExecutor:
                        return [task, *running.values()]
                if not running:
                    return []
                for future in self._next_done(running):
                    error = RetsegError("the cluster has gone") if future.cancelled() else future.exception()
                    if isinstance(error, futures.BrokenExecutor) or type(error).__name__ == "KilledWorker":
                        return list(running.values())
                    if error:
                        raise error
                    yield running.pop(future), future.result()

    def _next_done(self, running: Collection[futures.Future[Any]]) -> set[futures.Future[Any]]:
        patience = _PATIENCE_S if self.scheduler else None
        while not (done := futures.wait(running, patience, futures.FIRST_COMPLETED).done):
            say(f"Waiting for the workers of {self.scheduler}. Ctrl-C stops the job, and loses nothing.")
            patience = None
        return done

    def _start(self, count: int) -> AbstractContextManager[futures.Executor]:
        return _cluster(self.scheduler) if self.scheduler else _local(count, processes=self.processes)


@contextmanager
def _local(count: int, *, processes: bool) -> Iterator[futures.Executor]:
    if processes:
        from loky import ProcessPoolExecutor

        pool = ProcessPoolExecutor(count, timeout=60, initializer=_follow, initargs=[os.getpid()])
    else:
        pool = futures.ThreadPoolExecutor(count)
    try:
        yield pool
    finally:
        pool.shutdown(**{"kill_workers" if processes else "cancel_futures": True})


def _follow(parent: int) -> None:
    """Leave Ctrl-C to it, and end when it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":  # There a parent's number outlives it, and an idle worker ends by itself.
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[futures.Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise RetsegError("--scheduler needs the 'cluster' extra (Dask is missing): pip install '.[cluster]'") from None
    try:
        client = Client(address, timeout=_PATIENCE_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RetsegError(f"cannot reach the Dask scheduler at {address}: {error}") from None
    with client:
        yield client.get_executor(pure=False)
