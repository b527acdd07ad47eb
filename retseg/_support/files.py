"""Files that are whole or absent, in a folder that has one writer."""

import errno
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.resources.abc import Traversable
from pathlib import Path

from retseg._support.errors import RetsegError

_PARTIAL = ".partial-"
# All but the tab and the line break, with those that reverse the direction of writing.
_CONTROL_CODES = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class InUse(RetsegError):
    """Windows does not let a file be replaced while a viewer has it open."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling to write, and move it onto `path` only if that succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Keras and Pillow choose the format by suffix, so it stays.
    partial = path.with_name(f"{_PARTIAL}{uuid.uuid4().hex[:8]}{''.join(path.suffixes[-2:])[-16:]}")
    try:
        yield partial
        with partial.open("r+b") as file:  # After a power cut, a renamed file could otherwise be empty.
            os.fsync(file.fileno())
        try:
            partial.replace(path)
        except PermissionError:
            raise InUse(f"{path.parent.name}/{path.name} is open in another program, or read-only") from None
    finally:
        partial.unlink(missing_ok=True)


def printable(text: str) -> str:
    """A file's name may hold bytes that are not text; these are spelled out."""
    return text.encode(errors="backslashreplace").decode()


def for_terminal(text: str) -> str:
    """A terminal would obey the control codes in a name or a note, so these are spelled out too."""
    return _CONTROL_CODES.sub(lambda code: ascii(code[0])[1:-1], printable(text))


def from_printable(text: str) -> str:
    return re.sub(r"\\u(dc[0-9a-f]{2})", lambda match: chr(int(match[1], 16)), text)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_bytes(printable(text).encode())


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Refuse to work where another run does. The system lifts the lock when a run is killed."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(folder / ".retseg.lock").acquire(blocking=False))
        except Timeout:
            raise RetsegError(f"another run is writing to {folder}; wait for it, or choose another --out") from None
        except OSError as error:
            if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP):  # Some clusters' file systems give no locks.
                raise
        yield


def remove_partial_files(folder: Path, *, below: bool = True) -> None:
    """Those that a killed run left."""
    for path in folder.glob(f"**/{_PARTIAL}*" if below else f"{_PARTIAL}*"):
        if path.is_file():
            path.unlink()


def read_text(path: Traversable) -> str:
    """UTF-8, or what Windows and Excel save: UTF-16 and Windows-1252."""
    from ftfy import guess_bytes

    try:
        return guess_bytes(path.read_bytes())[0].removeprefix("\ufeff")
    except UnicodeDecodeError:
        raise RetsegError(f"{path} is not text; save it as UTF-8 (in Excel, 'CSV UTF-8')") from None
