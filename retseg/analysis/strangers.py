"""An image of another kind than those that trained a model of sections. The overview does this for fundus photos."""

from collections.abc import Collection, Iterator

from retseg._support.errors import RetsegError
from retseg.analysis.models import Models
from retseg.anatomy import ANATOMY
from retseg.images.appearance import appearance_of, difference_from
from retseg.images.field import find_field, looks_like_fundus
from retseg.images.photo import Photo
from retseg.inference.findings import Findings
from retseg.inference.segmenter import Segmenter
from retseg.reasons import Code, Reason


def doubts_about_kind(found: Findings, models: Models, own: Collection[str]) -> Iterator[Reason]:
    """Layers and cells are measured against each other, so the user's `own` masks count only if all are theirs."""
    flags = (_flag(found.photo, model, models) for model in models.segmenters if not set(model.names) <= set(own))
    if flag := next(filter(None, flags), ""):
        yield Reason(Code.OTHER_KIND, tuple(models.names), flag)


def _flag(photo: Photo, model: Segmenter, models: Models) -> str:
    if ranges := model.card.appearance:
        if difference := difference_from(ranges, appearance_of(photo.pixels)):
            return f"it is unlike the images that trained the model; it differs most in {difference}"
    elif ANATOMY.keys().isdisjoint(model.names) and is_fundus(photo, models):
        return "it is a fundus photo, but the model is for sections"
    return ""


def is_fundus(photo: Photo, models: Models) -> bool:
    """Few sections have a round field, so few pay for the network."""
    try:
        is_round = looks_like_fundus(photo.picture, find_field(photo.picture))
    except RetsegError:
        return False
    return is_round and models.overseer(photo.picture).values["kind"] == "fundus"
