"""Take a few of many things."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

_Thing = TypeVar("_Thing")


def spread(some: Sequence[_Thing], count: int | None) -> list[_Thing]:
    """At most that many, evenly through the list, since neighbours are often one person's eyes."""
    if count is None or count >= len(some):
        return list(some)
    return [some[index] for index in np.linspace(0, len(some) - 1, count).round().astype(int)]
