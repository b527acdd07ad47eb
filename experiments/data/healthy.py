"""Gather eyes without lesions from other cameras than IDRiD's: python -m experiments.data.healthy DATA OUT

DATA holds DRIVE, CHASE_DB1 and HRF. Only their training and validation photos are taken, each with a black mask.
"""

import json
import re
import sys
from pathlib import Path

from PIL import Image

from retseg.anatomy import LESIONS
from retseg.datasets.reading import list_dataset

# HRF's healthy and glaucomatous eyes; CHASE_DB1's schoolchildren; and DRIVE but for those that it calls diseased.
_WITHOUT_LESIONS = {"HRF": r"\d\d_[hg]\.", "CHASE_DB1": "", "DRIVE": "(?!25|26|32)"}


def gather(data: Path, out: Path) -> None:
    credits: list[str] = []
    for name, pattern in _WITHOUT_LESIONS.items():
        dataset = list_dataset(data / name)
        credits += dataset.credits
        for sample in dataset.train + dataset.val:
            if re.match(pattern, sample.name):
                photo = out / str(sample.split) / "images" / sample.name
                mask = out / str(sample.split) / "masks" / LESIONS[0] / f"{photo.stem}.png"
                for path in (photo, mask):
                    path.parent.mkdir(parents=True, exist_ok=True)
                photo.write_bytes(sample.photo.read_bytes())
                Image.new("1", Image.open(photo).size).save(mask)
    settings = {"credit": ". ".join(credits), "fundus": True, "classes": list(LESIONS)}
    (out / "classes.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))


if __name__ == "__main__":
    gather(Path(sys.argv[1]), Path(sys.argv[2]))
