"""Give each input the pixel size from the user's table, or else from their option."""

from collections import defaultdict
from pathlib import Path

from retseg._support.errors import RetsegError
from retseg._support.progress import say
from retseg._support.tables import PhotoTable
from retseg.analysis.pixel_size import PixelSize, parse_pixel_um
from retseg.batch.inputs import Input
from retseg.images.labels import describe
from retseg.images.search import folded

_COLUMNS = ("pixel_size_um", "pixel_width_um", "pixel_height_um")


class _SizeTable(PhotoTable):
    @staticmethod
    def keys_of(image: str) -> set[str]:
        """`a.jpg` may well be a smaller copy of `a.tif`, so a suffix must match."""
        return {folded(image)}


def assign_pixel_sizes(inputs: list[Input], option: str | None, table: Path | None) -> None:
    """A table must list every photo, unless the option gives a size for the others."""
    fallback = PixelSize(parse_pixel_um(option, "--pixel-size-um"), "option") if option else None
    for one in inputs:
        one.pixel_size = fallback
    if not table:
        return
    sizes, served = _SizeTable(table, _COLUMNS), defaultdict(list)
    for one in inputs:
        served[sizes.key(one.name, one.path.name)].append(one)
    missing = [one.name for one in served.pop(None, [])]
    for key, photos in served.items():
        # A row without folders is for the photo that has none.
        named = [one for one in photos if sizes.key(one.name)] or photos
        if len(named) > 1:
            raise RetsegError(f"{table}: the row {key} fits {describe([one.name for one in named])}; give each its own")
        missing += [one.name for one in photos if one is not named[0]]
        row = sizes.row(str(key))
        text = row.get(_COLUMNS[0]) or "x".join(row.get(column, "") for column in _COLUMNS[1:])
        named[0].pixel_size = PixelSize(parse_pixel_um(text, f"{table}, for {named[0].name}"), "table")
    strays = [key for key in sizes.rows if key not in served]
    unmatched = f"{table} has rows that match no photo: {describe(strays)}"
    lacking = f"no pixel size for {len(missing)} of {len(inputs)} photos: {describe(missing)}"
    if missing and strays:  # One may be a slip of the pen for the other.
        raise RetsegError(f"{unmatched}. It has {lacking}. Correct those rows, or remove them")
    if missing and not fallback:
        raise RetsegError(f"{table} gives {lacking}; add them, or give the others' size with --pixel-size-um")
    if strays:
        say(f"warning: {unmatched}")
