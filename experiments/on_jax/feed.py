"""Batches in order, cut on several threads as tf.data cuts them."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from retseg.training.cutting import PatchCutter
from retseg.training.step import Batch


def batches(cutter: PatchCutter, steps: int, threads: int) -> Iterator[Batch]:
    rounds = -(-steps // cutter.round)
    with ThreadPoolExecutor(threads) as pool:
        under_way: deque[Future[list[np.ndarray]]] = deque()
        for number in range(rounds):
            for ahead in range(number + len(under_way), min(rounds, number + 2 * threads)):
                under_way.append(pool.submit(cutter.cut_round, ahead))
            parts = under_way.popleft().result()
            for index in range(min(cutter.round, steps - number * cutter.round)):
                yield Batch(*(part[index] for part in parts))
