"""The card of a model that is about to be trained."""

from typing import Any

from retseg.datasets import Dataset
from retseg.images.frame import Scaling
from retseg.inference.card import Card, Window, masks_of
from retseg.training.experiment import Patches


def card_for(data: Dataset, *, size: int | tuple[int, int] = 128, parent: Card | None = None, **fields: Any) -> Card:
    """The card for training on patches of `size`. It inherits a fine-tuned `parent`'s photos and credits."""
    trained, validated = (tuple(sample.fingerprint for sample in split) for split in (data.train, data.val))
    credits = data.credits
    if parent:
        trained, validated, credits = (
            parent.trained_on + trained,
            parent.validated_on + validated,
            parent.credits + credits,
        )
    known = {
        "outputs": masks_of(data.scheme.names),
        "task": data.scheme.task,
        "scaling": Scaling(fundus=bool(data.scheme.fundus)),
        "window": Window(size=Patches.parse({"size": size}, "the card").size),
        "steps": [{"kind": "separate-cells", "labels": data.scheme.cells, "diameter_px": data.scheme.cell_px}]
        * bool(data.scheme.cells),
        "trained_on": sorted(set(trained)),
        "validated_on": sorted(set(validated)),
        "credits": tuple(dict.fromkeys(credits)),
    }
    return Card.parse(known | fields, "the card")
