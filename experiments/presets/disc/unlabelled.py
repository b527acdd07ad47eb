"""Checks of the disc preset on the vessel sets, which do not label it.

    python -m experiments.presets.disc.unlabelled DATA SHEET.png [SPLIT]

It draws each photo's disc on a contact sheet, and counts the discs found in crops that leave it out.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from PIL import Image, ImageDraw

from retseg.datasets.reading import list_dataset
from retseg.images.reading import read_photo
from retseg.inference.findings import Findings
from retseg.inference.loading import load
from retseg.measures import disc_shape

_SIDE_PX, _ACROSS = 160, 10


def crops_without_disc(photo: Image.Image, found: Findings) -> Iterator[Image.Image]:
    """The largest strip of the field beside the disc, and the largest above or below it."""
    disc, (left, top, right, bottom) = disc_shape(found.masks["disc"]), found.field.box
    (x, y), clear = disc.centre, 1.5 * disc.radius
    yield photo.crop((x + clear, top, right, bottom) if x - left < right - x else (left, top, x - clear, bottom))
    yield photo.crop((left, y + clear, right, bottom) if y - top < bottom - y else (left, top, right, y - clear))


def main(root: str, sheet_file: str, split: str = "test") -> None:
    sets = [list_dataset(Path(root) / name).split(split) for name in ("DRIVE", "STARE", "CHASE_DB1", "HRF")]
    samples, find_disc, none = [sample for some in sets for sample in some], load("disc"), []
    sheet = Image.new("RGB", (_SIDE_PX * _ACROSS, _SIDE_PX * -(-len(samples) // _ACROSS)))
    for number, sample in enumerate(samples):
        found = find_disc(sample.photo)
        picture = found.overlay()
        picture.thumbnail((_SIDE_PX, _SIDE_PX))
        if found.mask.any():
            disc, zoom = disc_shape(found.masks["disc"]), picture.width / found.field.size[0]
            ImageDraw.Draw(picture).circle((disc.centre * zoom).tolist(), disc.radius * zoom, outline="cyan")
            none += [not find_disc(crop).mask.any() for crop in crops_without_disc(read_photo(sample.photo), found)]
        else:
            print(f"No disc in {sample.source} {sample.name}")
        sheet.paste(picture, (number % _ACROSS * _SIDE_PX, number // _ACROSS * _SIDE_PX))
    sheet.save(sheet_file)
    print(f"{len(samples)} photos are on {sheet_file}. {sum(none)} of {len(none)} crops without the disc say so.")


if __name__ == "__main__":
    main(*sys.argv[1:])
