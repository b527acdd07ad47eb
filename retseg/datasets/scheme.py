"""How label files encode classes: the content of `classes.toml`."""

from importlib.resources.abc import Traversable
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, StrictInt, StringConstraints, model_validator

from retseg._support.errors import RetsegError
from retseg._support.settings import Settings
from retseg.anatomy import ClassName, Task, foreground
from retseg.datasets.corrected import ResultMasks
from retseg.datasets.drawing import Drawing
from retseg.images.cells import CellKind, CellLabels, fill_under, grow_dots
from retseg.images.labels import BLACK, MAX_CLASSES, Code, Label, describe, read_label


def _listed(given: Any) -> list[Any]:
    """One value or several. A number may stand in quotes, as a colour does."""
    codes = given if isinstance(given, list) else [given]
    return [int(code) if isinstance(code, str) and code.isdecimal() else code for code in codes]


Colour = Annotated[str, StringConstraints(pattern="^#[0-9a-fA-F]{6}$", to_lower=True)]
Codes = Annotated[list[StrictInt | Colour], BeforeValidator(_listed)]
CellPx = Annotated[float, Field(ge=2, le=1000)]
LabelFiles = Traversable | dict[str, Traversable] | Drawing  # one mask, one for each class that is present, or shapes

_BLACK: list[Code] = [0, BLACK]


class Scheme(Settings):
    """Each class with its indices or colours. A class with none is whatever is not background in its file."""

    classes: dict[ClassName, Codes] = {}
    task: Task = "binary"
    background: Codes = []  # in place of 0 and black. An exclusive task has it as its first class instead.
    ignore: Codes = []
    ignore_others: bool = False  # rather than refuse a value that is not declared
    soft: bool = False  # A mask's grey levels are the chances of its class.
    credit: str = ""  # the data's source and terms, for the card
    fundus: bool | None = None  # None: judged from the photos
    # For all classes, or by name. False is a layer, and what is not given is judged from the labels.
    cells: CellLabels | Literal[False] | dict[str, CellLabels | Literal[False]] | None = None
    cell_px: CellPx | dict[str, CellPx] | None = None  # a typical cell's diameter; likewise

    @model_validator(mode="before")
    @classmethod
    def _completed(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        classes = given.get("classes", {})
        if isinstance(classes, list):
            classes = {str(name): [] for name in classes}
        if not isinstance(classes, dict):
            return given
        classes = {name: _listed(codes) for name, codes in classes.items()}
        background = _listed(given.get("background", []))
        if not _is_black(classes.get("background", [])):
            background = background or classes["background"]
        task = given.get("task") or _task_of(classes, background)
        if task != "exclusive":
            classes.pop("background", None)
            return given | {"classes": classes, "task": task, "background": background}
        black = [name for name, codes in classes.items() if codes in ([0], [BLACK])]
        first = "background" if background or "background" in classes or not black else black[0]
        classes = {first: [0]} | classes | ({first: background} if background else {})
        cells = given.get("cells")
        if any(cells.values()) if isinstance(cells, dict) else cells:  # A cell lies in its layer.
            return given | _without_background(classes)
        return given | {"classes": classes, "task": task, "background": []}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.task == "binary" and len(self.classes) > 1:
            raise ValueError("a binary task has one class")
        named = [name for table in (self.cells, self.cell_px) if isinstance(table, dict) for name in table]
        names = foreground(self.names, self.task)
        if names and (strangers := [name for name in named if name not in names]):
            raise ValueError(f"{strangers[0]} is given as a kind of cell, but the classes are {', '.join(names)}")
        if self.soft and (not self.classes or any(self.classes.values()) or self.cells):
            raise ValueError("soft masks need their classes listed by name alone, and cannot be cells")
        if len(self.classes) > MAX_CLASSES:
            raise ValueError(f"there can be at most {MAX_CLASSES} classes")
        if len({name.lower() for name in self.classes}) < len(self.classes):
            raise ValueError("class names must differ in more than letter case")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.classes)

    def cells_of(self, name: str) -> CellLabels | None:
        return (self.cells.get(name) if isinstance(self.cells, dict) else self.cells) or None

    def cell_px_of(self, name: str) -> float | None:
        return self.cell_px.get(name) if isinstance(self.cell_px, dict) else self.cell_px

    @property
    def cell_kinds(self) -> dict[str, CellKind]:
        """The classes that are cells, once their size is known."""
        return {
            name: CellKind(labels, size)
            for name in self.names
            if (labels := self.cells_of(name)) and (size := self.cell_px_of(name))
        }

    def overlapping(self) -> "Scheme":
        """The same classes, but for an exclusive task's background."""
        return self.but(**_without_background(self.classes)) if self.task == "exclusive" else self

    def read(
        self, files: LabelFiles, size: tuple[int, int], turn: int = 1, *, graded: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """(classes, H, W) booleans, or if `graded` shares, and (H, W) ignored pixels. `size` is width and height."""
        if isinstance(files, Drawing):
            return self._draw(files, size, turn)
        if isinstance(files, ResultMasks):
            self._settle_cells(planes := files.planes(self, size))
            return planes, np.zeros(size[::-1], bool)
        if isinstance(files, dict):
            planes, ignored = self.decode({name: read_label(file, turn) for name, file in files.items()}, size)
        else:
            planes, ignored = self.decode(read_label(files, turn), size)
        return planes > 0.5 if self.soft and not graded else planes, ignored

    def _draw(self, drawing: Drawing, size: tuple[int, int], turn: int) -> tuple[np.ndarray, np.ndarray]:
        names = foreground(self.names, self.task)
        cells = [name for name in names if self.cells_of(name)]
        # In a fundus photo a cup lies on its disc, and an artery crosses a vein.
        covers = self.task == "exclusive" or (drawing.ordered and self.fundus is False)
        layers = [name for name in names if name not in cells]
        planes, ignored = drawing.draw(names, size, turn, apart=cells, covering=layers if covers else ())
        if self.task == "exclusive":
            planes = np.concatenate([~planes.any(axis=0, keepdims=True), planes & (planes.cumsum(axis=0) == 1)])
        self._settle_cells(planes)
        return planes & ~ignored, ignored

    def decode(self, labels: Label | dict[str, Label], size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        planes = np.zeros((len(self.classes), *size[::-1]), np.float32 if self.soft else bool)
        ignored = np.zeros(size[::-1], bool)
        for label in labels.values() if isinstance(labels, dict) else [labels]:
            label.require_size(size)
            if self.ignore:
                ignored |= label.where(self.ignore)
        if isinstance(labels, dict):
            for plane, name in zip(planes, self.classes, strict=True):
                if name in labels:
                    plane[:] = self._one_class(labels[name], name)
            if self.task == "exclusive":
                if (planes.sum(axis=0, dtype=np.uint8) > 1).any():
                    raise RetsegError("gives a pixel two classes, but the task is exclusive")
                planes[0] = ~planes[1:].any(axis=0)
        elif any(self.classes.values()):
            declared = [code for codes in (*self.classes.values(), self.background) for code in codes if code != 0]
            if any(isinstance(code, str) for code in declared):
                labels = labels.by_colour(keep=[*declared, *self.ignore])
            ignored |= self._undeclared(labels)
            planes[:] = [labels.where(codes) for codes in self.classes.values()]
        elif len(self.classes) > 1:
            raise RetsegError("holds all classes, so each needs its index or colour in classes.toml")
        else:
            planes[0] = self._one_class(labels, self.names[0])
        self._settle_cells(planes)
        return planes * ~ignored, ignored

    def _settle_cells(self, planes: np.ndarray) -> None:
        """Layers go on under their cells, and dots grow."""
        kinds = self.cell_kinds
        are_cells = np.array([name in kinds for name in self.names])
        if kinds and not are_cells.all():
            planes[~are_cells] = fill_under(planes[~are_cells], planes[are_cells].any(axis=0))
        for plane, name in zip(planes, self.names, strict=True):
            if name in kinds and kinds[name].labels == "dots":
                plane[:] = grow_dots(plane, kinds[name].diameter_px)

    def on_black(self, label: Label) -> Label:
        """With the background and all that is ignored turned to 0."""
        background = self.classes.get("background", self.background)
        if not _is_black(background) or self.background == [0]:  # In a palette, 0 need not be black.
            return label.against([*background, *self.ignore])
        return label.without(self.ignore) if self.ignore else label

    def _one_class(self, label: Label, name: str) -> np.ndarray:
        label = self.on_black(label)
        return as_probabilities(label) if self.soft else label.foreground(cells=bool(self.cells_of(name)))

    def _undeclared(self, label: Label) -> np.ndarray | bool:
        declared = [*self.ignore, *self.background, *(code for codes in self.classes.values() for code in codes)]
        known = label.known(declared if self.task == "exclusive" or self.background else [*declared, 0])
        if not known.all() and not self.ignore_others:
            found = [code for code, listed in zip(label.codes, known, strict=True) if not listed]
            raise RetsegError(
                f"has undeclared values {describe(found)}; expected {', '.join(map(str, declared))}. "
                "In classes.toml, give each to a class, to `background` or to `ignore`"
            )
        return not known.all() and ~known[label.values]


def _is_black(codes: list[Code]) -> bool:
    return all(code in _BLACK for code in codes)


def _without_background(exclusive: dict[str, Any]) -> dict[str, Any]:
    """The settings that make these classes overlap."""
    (_, background), *others = exclusive.items()
    task = "overlapping" if len(others) > 1 else "binary"
    return {"task": task, "classes": dict(others), "background": [] if _is_black(background) else background}


def _task_of(classes: dict[str, list[Code]], background: list[Code]) -> Task:
    if background and not any(codes for name, codes in classes.items() if name != "background"):
        classes = {name: codes for name, codes in classes.items() if name != "background"}
    if len(classes) < 2:
        return "binary"
    listed = [str(code) for codes in classes.values() for code in codes]
    return "exclusive" if listed and len(set(listed)) == len(listed) else "overlapping"


def as_probabilities(label: Label) -> np.ndarray:
    return (label.colours.max(axis=1) / label.white).astype(np.float32)[label.values]
