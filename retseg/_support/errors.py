"""The one exception that a user is meant to see."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class RetsegError(ValueError):
    """Bad input or usage. The message names the cause and, where there is one, the fix."""


@contextmanager
def prefixed(subject: str) -> Iterator[None]:
    """Say what an error is about."""
    try:
        yield
    except RetsegError as error:
        raise RetsegError(f"{subject} {error}") from None


def unknown(kind: str, name: str, choices: Iterable[str]) -> RetsegError:
    return RetsegError(f"unknown {kind} {name!r}; choose from {', '.join(choices)}")
