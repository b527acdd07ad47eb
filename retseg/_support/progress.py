"""Messages and progress, on stderr."""

import sys
import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from retseg._support.files import for_terminal

_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_LOG_SECONDS = 30


def say(message: str) -> None:
    _console.print(for_terminal(message))


def show(result: str) -> None:
    """A line on stdout that may hold a user's names."""
    print(for_terminal(result))


class Bar:
    """A bar with the time left, on a terminal. In a log, a line now and then."""

    def __init__(self, title: str, total: int, done: int = 0) -> None:
        self.total, self.done, self._first, self._began = total, done, done, time.monotonic()
        self._title, self._logged = title, self._began
        columns = (TextColumn(title, markup=False), BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}"))
        self._display = Progress(*columns, console=_console, transient=True, disable=not sys.stderr.isatty())
        self._task = self._display.add_task("", total=total, completed=done)

    def __enter__(self) -> Self:
        self._display.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._display.stop()

    def advance(self) -> None:
        self.done += 1
        self.note(self.time_left())

    def note(self, text: str) -> None:
        self._display.update(self._task, completed=self.done, description=text)
        if self._display.disable and time.monotonic() - self._logged >= _LOG_SECONDS:
            self._logged = time.monotonic()
            say(f"{self._title} {self.done:,}/{self.total:,}  {text}")

    def time_left(self) -> str:
        seconds = round((time.monotonic() - self._began) * (self.total - self.done) / max(1, self.done - self._first))
        return f"{seconds // 60}:{seconds % 60:02} left"
