"""Checks of the paths that commands are given."""

import re
from pathlib import Path

from typer import BadParameter

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:[/\\]")  # A drive on Windows has one letter.


def local(path: Path | None) -> Path | None:
    """`Path` would take `s3://bucket` for a folder called `s3:`."""
    if path and _SCHEME.match(str(path)):
        raise BadParameter("retseg writes only to folders, not to an address; mount it, or copy the results afterwards")
    return path
