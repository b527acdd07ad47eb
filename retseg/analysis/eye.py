"""The way of one photo: file → photo → networks → steps → findings → checks → measures → row."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from retseg._support.errors import RetsegError, unknown
from retseg.analysis.checks import doubts_about, doubts_about_lettering
from retseg.analysis.exudates import cleared_from_the_disc
from retseg.analysis.field_angle import wide_angle
from retseg.analysis.lining_up import lined_up
from retseg.analysis.misfits import check_own_mask
from retseg.analysis.models import Models, hash_of, open_models, portable_names
from retseg.analysis.pixel_size import PixelSize, believed_size, check_against_the_eye, parse_pixel_um
from retseg.analysis.sense import doubts_about_anatomy
from retseg.analysis.strangers import doubts_about_kind
from retseg.anatomy import PIXEL_SIZE, SOFT_EXUDATES, Correction
from retseg.images.reading import PhotoSource
from retseg.inference.findings import Findings
from retseg.inference.loading import ModelName
from retseg.inference.segmenter import find
from retseg.presets import FOR_MEASURING
from retseg.reasons import Code, Reason, Weight, flags_in, to_be_said, withheld_by, without_echoes

if TYPE_CHECKING:
    from retseg.measures.sheet import Sheet
    from retseg.measures.zone_b import Vessel

Status = Literal["ok", "flagged", "failed"]


@dataclass(frozen=True, repr=False)
class Eye:
    """One photo's row. An empty cell is None in `values`, and one of the `reasons` says why."""

    doubts: Sequence[Reason]
    values: dict[str, int | float | str | None] = field(default_factory=dict)
    findings: Findings | None = None  # A photo that failed has none.
    sheet: "Sheet | None" = None
    changes: tuple[str, ...] = ()  # what a review made different

    @property
    def status(self) -> Status:
        if not self.findings:
            return "failed"
        return "flagged" if self.flags else "ok"

    @property
    def flags(self) -> tuple[str, ...]:
        """The codes of the column `flags`."""
        return tuple(code.value for code in flags_in(self.doubts))

    @property
    def withheld(self) -> dict[str, str]:
        """Why a class was not measured."""
        return withheld_by(self.doubts)

    @property
    def empty(self) -> list[str]:
        """Which cells are empty, and why."""
        return self.sheet.notes() if self.sheet else []

    @property
    def reasons(self) -> list[str]:
        """The sentences of the column `reason`."""
        return [reason.text for reason in to_be_said(self.doubts)] + self.empty

    def __repr__(self) -> str:
        return f"Eye(status={self.status!r}, reasons={self.reasons!r}, values={self.values!r})"

    @property
    def masks(self) -> Mapping[str, np.ndarray]:
        return self.findings.masks if self.findings else {}

    @property
    def details(self) -> dict[str, list[dict[str, object]]]:
        """Its rows in the study's other tables, by their file's name."""
        return self.sheet.details if self.sheet else {}


def analyse(
    source: PhotoSource,
    models: Models,
    *,
    measured: bool = True,
    pixel_size: PixelSize | None = None,
    own: Mapping[str, np.ndarray] | None = None,
    doubts: Iterable[Reason] = (),
    accepted: bool = False,
    was_shown: Callable[[Code], bool] = lambda flag: True,
    corrections: Sequence[Correction] = (),
) -> Eye:
    """`own` masks stand in for the models'. `doubts` are those that the photo itself cannot show.

    A reviewer may have `accepted` the masks, and made `corrections` to single vessels.
    An acceptance settles nothing unless each flag that a look can settle `was_shown` to them.
    """
    own = own or {}
    try:
        for name, mask in own.items():
            check_own_mask(name, mask, models)
        found = find(source, models.segmenters, lined_up(own, source, models))
    except RetsegError as error:
        return Eye([Reason(Code.BAD_FILE, (), str(error))])
    if models.fundus and SOFT_EXUDATES in found.marks and SOFT_EXUDATES not in own:
        found = cleared_from_the_disc(found, models)
    checked = list(_checks(found, models, own))
    changes = []
    suspicions = [reason for reason in without_echoes(checked) if reason.code.weight is Weight.SUSPICION]
    if accepted and suspicions and all(was_shown(reason.code) for reason in suspicions):
        # A doubt that these had hidden is not settled with them.
        checked = [reason._replace(classes=()) if reason in suspicions else reason for reason in checked]
        changes.append("measured in spite of its flag")
    reasons = [*without_echoes(checked), *doubts]
    if not measured:
        return Eye(reasons, findings=found, changes=tuple(changes))

    from retseg.analysis.measured import doubts_about_measures  # slow to import
    from retseg.analysis.row import row_of, sheet_of, uncertainties

    try:
        pixel_size = believed_size(source, pixel_size, found.field.diameter if models.fundus else None)
        if pixel_size and models.fundus:
            check_against_the_eye(pixel_size, found, unsure={*own, *withheld_by(reasons)})
    except RetsegError as error:
        pixel_size = None
        reasons.append(Reason(Code.PIXEL_SIZE, (PIXEL_SIZE,), str(error)))
    sheet = sheet_of(found, models, pixel_size, withheld_by(reasons), corrections)
    reasons += list(doubts_about_measures(sheet, own, flags_in(reasons)))
    sheet.withhold(withheld_by(reasons))
    changes += [_change(vessel) for vessel in sheet.zone_b if vessel.corrected]
    values = row_of(sheet, pixel_size, list(own)) | uncertainties(found, own)
    return Eye(reasons, values, found, sheet, tuple(changes))


def _checks(found: Findings, models: Models, own: Collection[str]) -> Iterator[Reason]:
    """The gravest first."""
    if models.fundus:
        yield from doubts_about(found, own, wide_angle=wide_angle(found, models.overseer))
    else:
        yield from doubts_about_kind(found, models, own)
    yield from doubts_about_lettering(found, own, fundus=models.fundus)
    if models.fundus:
        yield from doubts_about_anatomy(found, own)


def _change(vessel: "Vessel") -> str:
    outcome = "left out" if vessel.left_out else f"counted as {vessel.kind}"
    return f"{vessel.found_as} at {round(vessel.place[0])}, {round(vessel.place[1])} {outcome}"


def measure(
    photo: PhotoSource,
    *,
    model: ModelName | Sequence[ModelName] = FOR_MEASURING,
    pixel_size_um: float | tuple[float, float] | str | None = None,
    masks: Mapping[str, np.ndarray] | None = None,
) -> Eye:
    """The row that `retseg measure` gives a path, a Pillow image or an array. `masks` are (H, W) booleans by class."""
    if isinstance(photo, str | os.PathLike) and not Path(photo).is_file():
        raise RetsegError(f"{photo} is not a file")
    names = portable_names([str(one) for one in ([model] if isinstance(model, str | os.PathLike) else model)])
    models, size = open_models(names, hash_of(names)), None
    if strangers := [name for name in masks or () if name not in models.names]:
        raise unknown("class", strangers[0], models.names)
    if pixel_size_um is not None:
        size = PixelSize(parse_pixel_um("x".join(map(str, np.ravel(pixel_size_um))), "pixel_size_um"), "option")
    return analyse(
        photo, models, pixel_size=size, own={name: np.asarray(one) > 0 for name, one in (masks or {}).items()}
    )
