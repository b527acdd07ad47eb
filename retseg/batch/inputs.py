"""The photos that a command was given, and the name that each gets in the output."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from retseg._support.errors import RetsegError
from retseg._support.hashes import digest, status_digest
from retseg.analysis.pixel_size import PixelSize
from retseg.batch.record import is_output
from retseg.images.search import bare, find_images, folded, is_archive


@dataclass(slots=True, eq=False)
class Input:
    path: Path
    root: Path  # the folder that it was found below
    name: str  # its relative path, as in the table
    output: str  # likewise, without a suffix
    given_as: str = ""  # its name today, where the study knows it by a longer one
    pixel_size: PixelSize | None = None
    masks: dict[str, Path | None] | None = None  # another tool's, by class; None for one that they lack
    saved_as: Sequence[Path] = ()  # masks that the user saved beside retseg's, with another suffix

    def take_name(self, name: str, output: str) -> None:
        if name != self.name:
            self.given_as = self.given_as or self.name
        self.name = name
        self.output = output

    @property
    def place(self) -> str:
        return digest(str(self.path))

    @property
    def seen(self) -> str:
        return status_digest([self.path])


def absolute(file: object) -> Path:
    """With its folder's links resolved. A link to a photo keeps its own name."""
    path = Path(str(file))
    return path.parent.resolve() / path.name


def list_inputs(given: Sequence[Path], besides: Path | None = None) -> list[Input]:
    """Files, and the images below folders other than `besides`. No two share an output, whatever its letter case."""

    def skip(entry: object) -> bool:
        folder = Path(str(entry))
        return is_output(folder) or bool(besides and folder.resolve() == besides.resolve())

    found: dict[Path, Input] = {}
    for root in given:
        if not root.exists():
            raise RetsegError(f"{root} does not exist")
        images = find_images(root, skip=skip, also=is_archive) if root.is_dir() else {root.name: root}
        if not images:
            raise RetsegError(f"{root} holds no photos")
        folder = (root if root.is_dir() else root.parent).resolve()
        for name, file in images.items():
            path = absolute(file)
            found.setdefault(path, Input(path, folder, name, bare(name)))
    inputs = list(found.values())

    while strangers := [
        one for clash in _clashes(inputs) if len({one.path.parent for one in clash}) > 1 for one in clash
    ]:
        if not any([_keep_another_folder(one) for one in strangers]):  # noqa: C419 (each must be tried)
            break
    for clash in _clashes(inputs):
        for one in clash:
            one.output = one.name
    while clashes := list(_clashes(inputs)):
        for number, one in ((number, one) for clash in clashes for number, one in enumerate(clash[1:], 2)):
            one.output += f"~{number}"
    return inputs


def _keep_another_folder(one: Input) -> bool:
    depth = one.name.count("/") + 2
    if depth >= len(one.path.parts):
        return False
    one.name = f"{one.path.parts[-depth]}/{one.name}"
    one.output = bare(one.name)
    return True


def _clashes(inputs: list[Input]) -> Iterator[list[Input]]:
    by_output = defaultdict(list)
    for one in inputs:
        by_output[folded(one.output)].append(one)
    return (same for same in by_output.values() if len(same) > 1)
