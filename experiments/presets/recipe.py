"""A preset's `recipe.toml`: its teachers, its derived sets, at most two stages, and how the last one is shipped."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import tomli_w
from pydantic import Field

from experiments.presets.completed import Completed
from experiments.presets.derived import Workshop
from experiments.presets.overview.glimpses import DrawnEyes, Eyes, Strangers, Twins
from experiments.presets.ship import Shipping
from experiments.presets.teachers import teacher_path
from retseg._support.machine import cores
from retseg._support.progress import say
from retseg._support.settings import Settings, merged
from retseg.images.frame import Scaling


class Recipe(Settings):
    teachers: dict[str, str] = {}
    derived: tuple[Annotated[Completed | Eyes | DrawnEyes | Twins | Strangers, Field(discriminator="kind")], ...] = ()
    experiment: dict[str, Any]  # what the stages share
    stages: tuple[dict[str, Any], ...] = Field(min_length=1, max_length=2)  # each over `experiment`
    ship: Shipping = Shipping()

    def workshop(self, data: Path, work: Path) -> Workshop:
        return Workshop(data, work, self.teachers, Scaling.parse(self.experiment.get("scaling", {}), "scaling"))

    def derive(self, stage: int, shop: Workshop) -> None:
        """Write the sets that this stage needs, as far as they are not there."""
        for name in self.teachers.values():  # here, so that no two workers write one file
            teacher_path(name, shop.work)
        with ProcessPoolExecutor(cores()) as workers:
            for one in (one for one in self.derived if one.weights[stage - 1] and not one.is_written(shop)):
                say(f"Labelling {one.name}")
                shares = [slice(first, None, cores()) for first in range(cores())]
                list(workers.map(partial(one.write, shop), shares))
                one.finish(shop)

    def originals(self, shop: Workshop) -> set[str]:
        return {fingerprint for one in self.derived for fingerprint in one.originals(shop)}

    def write_stage(self, stage: int, shop: Workshop) -> Path:
        """The experiment's file that `retseg train` takes. Stages count from 1."""
        settings = merged(self.experiment, self.stages[stage - 1])
        sets = [self._placed(one, shop) for one in settings.get("data", [])]
        for one in (one for one in self.derived if one.weights[stage - 1]):
            sets.append({"path": str(one.folder(shop).relative_to(shop.work)), "weight": one.weights[stage - 1]})
        if stage > 1:
            settings["start_from"] = stage_name(stage - 1)
        elif "start_from" in settings:
            settings["start_from"] = str(teacher_path(settings["start_from"], shop.work).relative_to(shop.work))
        file = shop.work / f"{stage_name(stage)}.toml"
        file.write_text(tomli_w.dumps(settings | {"data": sets}), encoding="utf-8")
        return file

    def _placed(self, source: dict[str, Any], shop: Workshop) -> dict[str, Any]:
        """A recipe names a public set by its folder, and a teacher by what it teaches."""
        source = source | {"path": str(shop.data.absolute() / source["path"])}
        if "teacher" in source:
            source["teacher"] = str(teacher_path(self.teachers[source["teacher"]], shop.work).absolute())
        return source


def stage_name(stage: int) -> str:
    return f"stage-{stage}"
