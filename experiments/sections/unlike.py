"""How often a model flags its own kind of image, and other kinds: python -m experiments.sections.unlike DATA [val]

No network is trained, since the check needs only the card. A model of fundus photos relies on the overview.
"""

import sys
from dataclasses import replace
from pathlib import Path

import retseg
from retseg.analysis.checks import doubts_about
from retseg.analysis.models import Models
from retseg.analysis.strangers import is_fundus
from retseg.datasets import Dataset, Scheme
from retseg.datasets.reading import list_dataset
from retseg.images.appearance import appearance_of, difference_from
from retseg.images.photo import Photo
from retseg.reasons import Code

SECTIONS = ("OCT_LAYERS", "MoNuSeg", "RGC")
FUNDUS = ("DRIVE", "STARE", "CHASE_DB1", "ARIA", "AVRDB", "HEI-MED", "ORVS", "ORDS-small")


def cards_of(data: Dataset) -> dict[str, tuple]:
    """The appearance of all its training images, and of the first four."""
    data = replace(data, samples=[replace(one, fingerprint="0" * 64) for one in data.train])
    data.scheme = Scheme.parse({"classes": ["any"], "fundus": False}, data.name)
    some = {data.name: data, f"{data.name}, four images": replace(data, samples=data.samples[:4])}
    return {name: retseg.card_for(one).appearance for name, one in some.items()}


def is_refused_as_fundus(path: Path, models: Models) -> bool:
    try:
        found = models.overseer(path)
    except retseg.RetsegError:
        return True
    return any(doubt.code in (Code.NOT_FUNDUS, Code.ANGIOGRAM) for doubt in doubts_about(found))


def main(root: str, split: str = "test") -> None:
    sets = {name: list_dataset(Path(root, name)) for name in (*SECTIONS, *FUNDUS)}
    kinds = {name: sets[name].split(split) for name in SECTIONS}
    kinds["fundus"] = [sample for name in FUNDUS for sample in sets[name].split(split)]
    cards = {name: ranges for kind in SECTIONS for name, ranges in cards_of(sets[kind]).items()}
    models = Models(["overview"])
    for kind, samples in kinds.items():
        flagged = dict.fromkeys([*cards, "fundus", "sections, older card"], 0)
        for sample in samples:
            photo = Photo.read(sample.photo, fundus=False)
            appearance = appearance_of(photo.pixels)
            for name, ranges in cards.items():
                flagged[name] += bool(difference_from(ranges, appearance))
            flagged["fundus"] += is_refused_as_fundus(Path(str(sample.photo)), models)
            flagged["sections, older card"] += is_fundus(photo, models)
        print(f"Of {len(samples)} {split} images of {kind}, each model flags: {flagged}")


if __name__ == "__main__":
    main(*sys.argv[1:])
