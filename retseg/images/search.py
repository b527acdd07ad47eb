"""Which files in a folder are images, and what they are called."""

import unicodedata
from collections.abc import Callable, Iterator
from importlib.resources.abc import Traversable
from pathlib import Path

from retseg.images.kinds import SUFFIXES, begins_as_image, start_of, suffix_of, without_gz

# What operating systems and network drives keep among a user's files, such as deleted and earlier ones.
_SYSTEM_FOLDERS = {
    "__macosx",
    "$recycle.bin",
    "recycler",
    "system volume information",
    "lost+found",
    "network trash folder",
    "@eadir",
    "#recycle",
    "@recycle",
    "#snapshot",
    "~snapshot",
    "@recently-snapshot",
}
_ARCHIVES = {".zip", ".7z", ".rar", ".tar", ".tgz", ".bz2", ".xz", ".zst"}


def is_archive(name: str) -> bool:
    return suffix_of(name) in _ARCHIVES


def is_image(name: str) -> bool:
    return suffix_of(name) in SUFFIXES


def bare(name: str) -> str:
    """`a/im01.ppm.gz` gives `a/im01`."""
    name = without_gz(name)
    return name.rpartition(".")[0] if is_image(name) else name


def pairing_key(name: str) -> str:
    """The same for a photo and its mask, whatever their suffixes and letter case."""
    return folded(bare(name))


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()  # macOS stores accents as separate characters.


def children(folder: Traversable) -> list[Traversable]:
    """Sorted, and without what operating systems leave behind."""
    entries = folder.iterdir() if folder.is_dir() else ()
    return sorted(
        (entry for entry in entries if not entry.name.startswith(".") and folded(entry.name) not in _SYSTEM_FOLDERS),
        key=lambda e: e.name,
    )


def child(folder: Traversable, *names: str) -> Traversable:
    """The entry called one of `names` in any letter case. With none, the first name, which does not exist."""
    return next((entry for entry in children(folder) if entry.name.lower() in names), folder / names[0])


def _is_misnamed_image(entry: Traversable) -> bool:
    """Archives name their files by number, with no suffix or one of their own."""
    if entry.name.lower().endswith(("dicomdir", "~", ".bak", ".tmp", ".part")) or not entry.is_file():
        return False
    with entry.open("rb") as file:
        return begins_as_image(start_of(file))


def find_images(
    folder: Traversable,
    *,
    skip: Callable[[Traversable], bool] = lambda _: False,
    also: Callable[[str], bool] = lambda _: False,
) -> dict[str, Traversable]:
    """Every image below `folder` by its relative path, leaving out subfolders for which `skip` is true.

    Files for whose name `also` is true are listed with them.
    A subfolder that cannot be listed stands in for its images, so that it fails by name.
    """

    def walk(parent: Traversable, prefix: str, above: tuple[Path, ...]) -> Iterator[tuple[str, Traversable]]:
        if isinstance(parent, Path):
            if parent.resolve() in above:  # a link to an enclosing folder
                return
            above = (*above, parent.resolve())
        for entry in children(parent):
            try:
                if entry.is_dir():
                    if not skip(entry):
                        yield from walk(entry, f"{prefix}{entry.name}/", above)
                elif is_image(entry.name) or also(entry.name) or _is_misnamed_image(entry):
                    yield prefix + entry.name, entry
            except OSError:
                yield prefix + entry.name, entry

    return dict(walk(folder, "", ()))
