"""The one exception that a user is meant to see."""

from collections.abc import Iterable


class RetsegError(ValueError):
    """Bad input or usage. The message names the cause and, where there is one, the fix."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> RetsegError:
    return RetsegError(f"unknown {kind} {name!r}; choose from {', '.join(choices)}")
