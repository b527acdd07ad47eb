"""Keep native libraries' start-up chatter, which no log level turns off, out of the user's terminal."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def mute_readers() -> None:
    """They warn of photos that are within retseg's own limit, and quote metadata, which may name a patient."""
    for name in ("PIL", "pydicom", "tifffile"):
        warnings.filterwarnings("ignore", module=name)
        logging.getLogger(name).setLevel(logging.CRITICAL)


@contextmanager
def native_logs_muted() -> Iterator[None]:
    sys.stderr.flush()
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        sys.stderr.flush()
        os.dup2(stderr, 2)
        os.close(stderr)
