"""The way of one photo: file → photo → networks → steps → findings → checks → measures → row."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from retseg._support.errors import RetsegError, unknown
from retseg.analysis.checks import Doubt, Suspicion, doubts_about, doubts_about_lettering
from retseg.analysis.exudates import cleared_from_the_disc
from retseg.analysis.field_angle import wide_angle
from retseg.analysis.lining_up import lined_up
from retseg.analysis.misfits import check_own_mask
from retseg.analysis.models import Models, hash_of, open_models, portable_names
from retseg.analysis.pixel_size import PixelSize, believed_size, check_against_the_eye, parse_pixel_um
from retseg.analysis.sense import doubts_about_anatomy, doubts_about_measures, doubts_left_by_corrections
from retseg.analysis.strangers import doubts_about_kind
from retseg.anatomy import SOFT_EXUDATES, Correction
from retseg.images.reading import PhotoSource
from retseg.inference.findings import Findings
from retseg.inference.loading import ModelName
from retseg.inference.segmenter import find
from retseg.presets import PRESETS

if TYPE_CHECKING:
    from retseg.measures.sheet import Sheet
    from retseg.measures.zone_b import Vessel

Status = Literal["ok", "flagged", "failed"]


@dataclass(frozen=True)
class Eye:
    """One photo's row. An empty cell is None in `values`, and one of the `reasons` says why."""

    status: Status
    reasons: list[str]
    values: dict[str, int | float | str | None] = field(default_factory=dict)
    findings: Findings | None = field(default=None, repr=False)
    sheet: "Sheet | None" = field(default=None, repr=False)
    withheld: Mapping[str, str] = field(default_factory=dict, repr=False)  # why a class was not measured
    changes: tuple[str, ...] = field(default=(), repr=False)  # what a review made different
    flags: tuple[str, ...] = field(default=(), repr=False)  # those of the reasons that make it flagged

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
    doubts: Iterable[Doubt] = (),
    accepted: bool = False,
    was_shown: Callable[[str], bool] = lambda flag: True,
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
        return Eye("failed", [str(error)])
    if models.fundus and SOFT_EXUDATES in found.marks and SOFT_EXUDATES not in own:
        found = cleared_from_the_disc(found, models)
    angle = wide_angle(found, models.overseer) if models.fundus else None
    doubts = [
        *(doubts_about(found, own, wide_angle=angle) if models.fundus else doubts_about_kind(found, models, own)),
        *doubts_about_lettering(found, own, fundus=models.fundus),
        *doubts,
    ]
    if models.fundus:
        doubts += _further(doubts_about_anatomy(found, own), doubts)
    values: dict[str, int | float | str | None] = {}
    notes, sheet, changes = [], None, []
    suspicions = [doubt.flag for doubt in doubts if _is_settled_by_a_look(doubt)]
    if accepted and suspicions and all(map(was_shown, suspicions)):
        doubts = _settled(doubts, _hidden(found, own, angle) if models.fundus else ())
        changes = ["measured in spite of its flag"]
    if measured:
        from retseg.analysis.row import dictionary, row_of, sheet_of, uncertainties  # slow to import
        from retseg.measures.catalogue import EQUIVALENTS

        try:
            pixel_size = believed_size(source, pixel_size, found.field.diameter if models.fundus else None)
            if pixel_size and models.fundus:
                check_against_the_eye(pixel_size, found, unsure={*own, *_withheld(doubts)})
        except RetsegError as error:
            pixel_size = None
            doubts.append(Doubt(str(error)))
            values = {name: None for name, column in dictionary(models, metric=True).items() if column.unit.metric}
        sheet = sheet_of(found, models, pixel_size, _withheld(doubts), corrections)
        doubts += [Doubt(f"no vessel of zone B lies at {one.x:g}, {one.y:g} to be corrected") for one in sheet.missed]
        changes += [_change(vessel) for vessel in sheet.zone_b if vessel.corrected]
        for doubt in doubts_about_measures(sheet.values, own):
            sheet.withhold(doubt.withheld, doubt.why)
            doubts.append(doubt)
        if any(vessel.corrected for vessel in sheet.zone_b):
            as_found = sheet_of(found, models, pixel_size, _withheld(doubts))
            for doubt in doubts_left_by_corrections([*doubts, *doubts_about_measures(as_found.values, own)]):
                sheet.withhold(doubt.withheld, doubt.why, sparing=[EQUIVALENTS])
                doubts.append(doubt)
        values |= row_of(sheet, pixel_size, list(own)) | uncertainties(found, own)
        notes = sheet.notes()
    flags = [doubt.flag for doubt in doubts if doubt.flag]
    remarks = [doubt.note for doubt in doubts if doubt.note]
    status: Status = "flagged" if flags else "ok"
    return Eye(status, flags + remarks + notes, values, found, sheet, _withheld(doubts), tuple(changes), tuple(flags))


def _withheld(doubts: Sequence[Doubt]) -> dict[str, str]:
    return {name: doubt.why for doubt in reversed(doubts) for name in doubt.withheld}


def _further(more: Iterable[Doubt], doubts: Sequence[Doubt]) -> list[Doubt]:
    """What is withheld already needs no second reason."""
    withheld = set(_withheld(doubts))
    return [doubt for doubt in more if not (doubt.withheld and withheld >= set(doubt.withheld))]


def _is_settled_by_a_look(doubt: Doubt) -> bool:
    """Without a flag, nobody was asked to look."""
    return isinstance(doubt, Suspicion) and bool(doubt.flag)


def _hidden(found: Findings, own: Collection[str], angle: float | None) -> list[Doubt]:
    """The doubts about a fundus photo that is not called poor."""
    return [*doubts_about(found, own, wide_angle=angle, accepted=True), *doubts_about_anatomy(found, own)]


def _settled(shown: Sequence[Doubt], hidden: Iterable[Doubt]) -> list[Doubt]:
    """A reviewer settles the suspicions that they were `shown`, but no doubt that those had hidden."""
    doubts = [replace(doubt, withheld=()) if _is_settled_by_a_look(doubt) else doubt for doubt in shown]
    return doubts + _further((doubt for doubt in hidden if doubt not in shown), doubts)


def _change(vessel: "Vessel") -> str:
    outcome = "left out" if vessel.left_out else f"counted as {vessel.kind}"
    return f"{vessel.found_as} at {round(vessel.place[0])}, {round(vessel.place[1])} {outcome}"


def measure(
    photo: PhotoSource,
    *,
    model: ModelName | Sequence[ModelName] = tuple(PRESETS),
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
