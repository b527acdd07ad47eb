"""Make a preset from its recipe: python -m experiments.presets NAME [--data DIR] [--runs DIR]

It labels the derived sets, trains each stage by `retseg train`, ships the last one and scores it. Repeat the command to
go on after a stop.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from experiments.presets.recipe import Recipe, stage_name
from experiments.presets.scores import score
from experiments.presets.ship import ship
from retseg._support.errors import RetsegError

RECIPES = {file.parent.name: file for file in sorted(Path(__file__).parent.glob("*/recipe.toml"))}


def make(name: str, data: Path, runs: Path) -> None:
    recipe = Recipe.from_toml(RECIPES[name])
    shop = recipe.workshop(data, runs / name)
    shop.work.mkdir(parents=True, exist_ok=True)
    for stage in range(1, len(recipe.stages) + 1):
        recipe.derive(stage, shop)
        run = shop.work / stage_name(stage)
        command = ["retseg", "train", str(recipe.write_stage(stage, shop)), "--out", str(run), "--no-test"]
        if subprocess.run([sys.executable, "-m", *command]).returncode:
            raise RetsegError(f"stage {stage} did not finish")
    ship(run, name, recipe.ship, recipe.originals(shop))
    score(name, data, runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=RECIPES)
    parser.add_argument("--data", type=Path, default=Path("data"), help="holds the public sets")
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    given = parser.parse_args()
    try:
        make(given.name, given.data, given.runs)
    except RetsegError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
