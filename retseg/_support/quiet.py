"""Keep native libraries' start-up chatter, which no log level turns off, out of the user's terminal."""

import logging
import os
import sys
import threading
import warnings
from contextlib import AbstractContextManager, suppress
from pathlib import Path


def mute_readers() -> None:
    """They warn of photos that are within retseg's own limit, and quote metadata, which may name a patient."""
    for name in ("PIL", "pydicom", "tifffile"):
        warnings.filterwarnings("ignore", module=name)
        logging.getLogger(name).setLevel(logging.CRITICAL)


class _Muting:
    """All threads share one stderr, so the first to come mutes it and the last to leave brings it back."""

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0
        self._stderr: int | None = None

    def __enter__(self) -> None:
        with self._lock:
            # In a process that began without stderr, its number may belong to any file.
            if not self._inside and sys.__stderr__:
                _flush()
                with suppress(OSError):  # It has been closed since.
                    self._stderr = os.dup(2)
                    with Path(os.devnull).open("w") as nowhere:
                        os.dup2(nowhere.fileno(), 2)
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside and self._stderr is not None:
                _flush()
                os.dup2(self._stderr, 2)
                os.close(self._stderr)
                self._stderr = None


def _flush() -> None:
    with suppress(AttributeError, OSError, ValueError):  # There is none, or it is closed.
        sys.stderr.flush()


_MUTING = _Muting()


def native_logs_muted() -> AbstractContextManager[None]:
    return _MUTING
