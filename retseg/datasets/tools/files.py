"""The files of an export that are not images."""

import json
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

from retseg._support.errors import RetsegError
from retseg._support.files import read_text
from retseg.images.search import children, is_image

_FAULTS = (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError, EOFError)


def other_files(
    folder: Traversable, prefix: str = "", above: tuple[Path, ...] = ()
) -> Iterator[tuple[str, Traversable]]:
    """Each with its path below `folder`."""
    if (place := Path(str(folder)).resolve()) in above:  # a link to an enclosing folder
        return
    for entry in children(folder):
        if not entry.is_dir():
            if not is_image(entry.name) and entry.is_file():
                yield prefix + entry.name, entry
        else:
            with suppress(OSError):  # The search for photos names a folder that cannot be listed.
                yield from other_files(entry, f"{prefix}{entry.name}/", (*above, place))


def read_json(file: Traversable) -> Any:
    """None if it is not JSON."""
    try:
        return json.loads(read_text(file))
    except (ValueError, RecursionError):
        return None


@contextmanager
def reading(file: Traversable, form: str) -> Iterator[None]:
    """A file that lacks a key, or has text for a number, is named."""
    try:
        yield
    except RetsegError as error:
        raise RetsegError(f"{file} {error}") from None
    except (*_FAULTS, struct.error, zipfile.BadZipFile, zlib.error) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0][:160]
        raise RetsegError(f"{file} cannot be read as {form}: {cause}") from None
