"""The overview's derived sets: small pictures, each with a row of what the network is to say of it.

`visibility` needs no grader. It is the share of a photo's vessels that a teacher still finds in the harmed copy, times
the share that the photo itself shows of what is usual in the clear photos of its set.
"""

import json
import zlib
from collections.abc import Iterable
from typing import Any, Literal

import cv2
import numpy as np
from PIL import Image

from experiments.data.sets import facts_of
from experiments.presets.derived import Derived, Workshop
from experiments.presets.overview.harms import recoloured
from experiments.presets.overview.original import Glimpse, Original, Teachers, halved
from experiments.presets.overview.poses import PX, Outline
from experiments.presets.overview.strangers import stranger, strangers
from experiments.presets.teachers import teacher
from retseg._support.csv_files import write_table
from retseg._support.errors import RetsegError
from retseg.datasets import Sample
from retseg.datasets.generated import generate_fundus
from retseg.images.field import find_field
from retseg.images.frame import Frame, Scaling
from retseg.images.photo import Photo
from retseg.images.search import bare
from retseg.inference.steps.hide_lettering import LETTERING

# Of a set's densities: a photo that reaches this share of the upper quartile is clear, since eyes differ too.
_CLEAR = 0.7
_FIRST_SEED = 1000  # of the drawn eyes, clear of those that tests use


class _Glimpses(Derived):
    copies: int = 3  # of each photo

    def scheme(self, shop: Workshop) -> dict[str, Any]:
        return {"classes": [LETTERING]}  # The trainer draws it.

    def originals(self, shop: Workshop) -> set[str]:
        return {row["original"] for row in self._rows(shop) if row["split"] == "train" and "original" in row}

    def finish(self, shop: Workshop) -> None:
        rows = self._rows(shop)
        densities = [row["density"] for row in rows if "density" in row]
        for row in (row for row in rows if "kept" in row):
            row["visibility"] = row["kept"] * min(1, row["density"] / (_CLEAR * np.percentile(densities, 75)))
        columns = dict.fromkeys((column for row in rows for column in row), "")
        write_table(self.folder(shop) / "labels.csv", [columns | row for row in rows])
        super().finish(shop)

    def _rows(self, shop: Workshop) -> list[dict[str, Any]]:
        return [row for file in sorted(self.folder(shop).glob(".rows/*")) for row in json.loads(file.read_bytes())]

    def _has(self, name: str, shop: Workshop) -> bool:
        return (self.folder(shop) / ".rows" / name).exists()

    def _save(self, name: str, split: str, glimpses: Iterable[Glimpse], shop: Workshop, **about: Any) -> None:
        folder, rows = self.folder(shop), []
        for part in (f"{split}/images", f"{split}/masks", ".rows"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        for number, (pixels, cells) in enumerate(glimpses):
            picture, file = Image.fromarray(halved(pixels)), f"{name}-{number}.png"
            if _has_field(picture):
                picture.save(folder / split / "images" / file, compress_level=1)
                Image.new("1", picture.size).save(folder / split / "masks" / file)
                rows.append({"image": file, "split": split} | cells | about)
        (folder / ".rows" / name).write_text(json.dumps(rows), encoding="utf-8")

    def _save_eye(self, name: str, split: str, photo: Photo, facts: dict[str, str], shop: Workshop) -> None:
        teachers = Teachers(*(teacher(shop.teachers[one], shop.work) for one in Teachers._fields))
        original = Original.of(photo, facts, teachers)
        glimpses = original.glimpses(self.copies if split == "train" else 1, teachers, self._rng(name))
        self._save(name, split, glimpses, shop, original=original.fingerprint, density=original.density)

    def _rng(self, name: str) -> np.random.Generator:
        return np.random.default_rng(zlib.crc32(f"{self.name}/{name}".encode()))


class Eyes(_Glimpses):
    """Of a public set. Sides and points come from its labels.csv, as far as that has them."""

    kind: Literal["eyes"] = "eyes"

    def write_sample(self, sample: Sample, shop: Workshop) -> None:
        if self._has(name := bare(sample.name), shop):
            return
        folder, photo = shop.data / (self.photos or self.name), Photo.read(sample.photo, field_px=PX)
        facts = facts_of(folder)[sample.name] if (folder / "labels.csv").is_file() else {}
        if photo.field.ellipse:
            self._save_eye(name, str(sample.split), photo, facts, shop)


class DrawnEyes(_Glimpses):
    """retseg's own drawn photos, which people try it out on."""

    kind: Literal["drawn-eyes"] = "drawn-eyes"
    most: int

    def write(self, shop: Workshop, share: slice) -> None:
        for number in range(self.most + 1)[share]:
            photo = Photo.read(generate_fundus(_FIRST_SEED + number, (192, 256, 512)[number % 3]).photo)
            self._save_eye(str(number), "train" if number else "val", photo, {}, shop)


class Twins(_Glimpses):
    """A part of a photo beside its own mirror image. They meet without a seam, so only the anatomy is doubled."""

    kind: Literal["twins"] = "twins"

    def write_sample(self, sample: Sample, shop: Workshop) -> None:
        name, photo = bare(sample.name), Photo.read(sample.photo, field_px=PX)
        rng, view = self._rng(name), Frame.of(photo, Scaling(longest_px=PX)).view()
        height, width = (rng.uniform((0.5, 0.35), (0.7, 0.55)) * view.shape[:2]).astype(int)
        top, left = ((view.shape[:2] - np.array((height, width))) * rng.uniform(0.35, 0.65, 2)).astype(int)
        half = view[top : top + height, left : left + width]
        sheet = np.hstack([half, half[:, ::-1]][:: rng.choice([-1, 1])])
        sheet = cv2.resize(sheet, None, fx=(zoom := PX / max(sheet.shape)), fy=zoom)
        self._save(name, str(sample.split), [Glimpse(recoloured(sheet, rng), {"kind": "two"})], shop)


class Strangers(_Glimpses):
    """Pictures that are no fundus photo, half of them in a fundus photo's outline."""

    kind: Literal["strangers"] = "strangers"
    most: int
    posts: int = 0  # drawn across each, since a straight edge alone does not make two photos

    def write(self, shop: Workshop, share: slice) -> None:
        pictures = strangers(shop.data, learnt=True)
        cells = {"kind": "other"} | {f"{point}_{axis}_px": "none" for point in ("disc", "fovea") for axis in "xy"}
        for number in range(self.most + 1)[share]:
            rng = self._rng(str(number))
            inside = Outline.any(rng, rimless=0.45).inside
            pixels = cv2.resize(stranger(pictures, PX // 2, rng), (PX, PX), interpolation=cv2.INTER_NEAREST)
            for _ in range(self.posts):
                ends = rng.normal(PX / 2, PX / 6) + rng.normal(0, 4, 2), rng.uniform((0, 0.6), (0.4, 1)) * PX
                start, end = np.transpose(ends)[:, :: rng.choice([1, 1, 1, -1])].astype(int).tolist()
                cv2.line(pixels, start, end, rng.uniform(0, 255, 3).tolist(), int(rng.integers(3, 30)))
            pixels = pixels[: len(inside), : inside.shape[1]] * inside[..., None]
            self._save(str(number), "train" if number else "val", [Glimpse(pixels, cells)], shop)


def _has_field(picture: Image.Image) -> bool:
    """One that is all but black is refused before any network sees it."""
    try:
        find_field(picture)
    except RetsegError:
        return False
    return True
