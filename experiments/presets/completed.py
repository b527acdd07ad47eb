"""Sets whose labels are completed by teachers, since no public set marks vessels, their kinds and lesions together.

They are written at the working scale, with soft masks. A class that nothing speaks for is left out, and so unknown.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import cv2
import numpy as np
from PIL import Image

from experiments.presets import rules
from experiments.presets.derived import Derived, Workshop
from experiments.presets.teachers import teacher
from retseg.anatomy import ARTERIES, EXUDATES, LESIONS, VEINS, VESSELS
from retseg.datasets import Dataset, Sample
from retseg.datasets.reading import list_dataset
from retseg.images.frame import Frame
from retseg.images.search import bare
from retseg.inference.findings import Findings
from retseg.inference.segmenter import find

_MARGIN_PX = 6  # inside the working range, so that the trainer takes the written photo as it is

Chances = dict[str, np.ndarray]  # (h, w) float32 by class


class Completed(Derived):
    kind: Literal["completed"] = "completed"
    # "joined" adds to the teacher's vessels those of the labels that it misses.
    vessels: Literal["labels", "teacher", "joined"] = "teacher"
    # A label's kinds are laid on the vessels above. They may come from another set of the same photos.
    kinds: Literal["labels", "teacher", "unknown"] = "teacher"
    kinds_from: str = ""
    # "cores" takes the bright part of generous outlines. "graded" is for eyes that are known to have retinopathy.
    lesions: Literal["labels", "absent", "cores", "graded", "unknown"] = "unknown"

    def scheme(self, shop: Workshop) -> dict[str, Any]:
        labelled = [name for name in LESIONS if name in self.source(shop).scheme.names]
        lesions = {"labels": labelled, "cores": [EXUDATES], "unknown": []}.get(self.lesions, LESIONS)
        kinds = () if self.kinds == "unknown" else (ARTERIES, VEINS)
        return {"classes": [VESSELS, *kinds, *lesions], "soft": True}

    def write_sample(self, sample: Sample, shop: Workshop) -> None:
        folder, name = self.folder(shop) / str(sample.split), f"{bare(sample.name)}.png"
        if (folder / "images" / name).exists():
            return
        eye = _Eye(self, sample, shop)
        for kind, chances in ({VESSELS: eye.vessels} | eye.kinds() | eye.lesions()).items():
            (folder / "masks" / kind).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(folder / "masks" / kind / name), cv2.convertScaleAbs(chances, alpha=255))
        (folder / "images").mkdir(exist_ok=True)
        Image.fromarray(eye.view).save(unfinished := folder / name, compress_level=1)
        unfinished.rename(folder / "images" / name)


@dataclass
class _Eye:
    recipe: Completed
    sample: Sample
    shop: Workshop

    @cached_property
    def frame(self) -> Frame:
        least, most = self.shop.scaling.field_px
        return Frame.of_file(self.sample.photo, self.shop.scaling.but(field_px=(least + _MARGIN_PX, most - _MARGIN_PX)))

    @cached_property
    def view(self) -> np.ndarray:
        return self.frame.view()

    @cached_property
    def labels(self) -> Chances:
        return self._read(self.recipe.source(self.shop))

    @cached_property
    def taught(self) -> Findings:
        return self._found("vessels", "kinds") if self.recipe.kinds == "teacher" else self._found("vessels")

    @cached_property
    def vessels(self) -> np.ndarray:
        if self.recipe.vessels == "labels":
            return self.labels[VESSELS]
        found = self.taught.probabilities[VESSELS]
        return found if self.recipe.vessels == "teacher" else rules.joined(np.max([*self.labels.values()], 0), found)

    def kinds(self) -> Chances:
        if self.recipe.kinds == "unknown":
            return {}
        if self.recipe.kinds == "teacher":
            chances = self.taught.probabilities
            told = {name: chances[name] / (chances[VESSELS] + 1e-6) for name in (ARTERIES, VEINS)}
            return rules.on_vessels(told, self.taught.masks[VESSELS], self.vessels)
        other = self.recipe.kinds_from
        labels = self._read(list_dataset(self.shop.data / other)) if other else self.labels
        told = {name: (labels[name] > 0.5).astype(np.float32) for name in (ARTERIES, VEINS)}
        return rules.on_vessels(told, told[ARTERIES] + told[VEINS] > 0, self.vessels)

    def lesions(self) -> Chances:
        match self.recipe.lesions:
            case "labels":
                return {name: self.labels[name] for name in LESIONS if name in self.labels}
            case "cores":
                return {EXUDATES: rules.exudate_cores(self.view[..., 1], self.labels[EXUDATES] > 0.5)}
            case "graded":
                return rules.graded(self._found("keen").probabilities, self._found("wary").probabilities)
        return {}

    def _found(self, *subjects: str) -> Findings:
        return find(self.view, [teacher(self.shop.teachers[one], self.shop.work) for one in subjects])

    def _read(self, data: Dataset) -> Chances:
        files = next(one.labels for one in data.samples if one.name == self.sample.name)
        assert files is not None
        planes, _ = data.scheme.read(files, self.frame.field.size)
        covers = (self.frame.coverage(plane) / np.float32(255) for plane in planes)
        return dict(zip(data.scheme.names, covers, strict=True))
