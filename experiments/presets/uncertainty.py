"""Whether `uncertainty` finds the worst masks: python -m experiments.presets.uncertainty PRESET DATA"""

import sys
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

import retseg
from retseg.evaluation.selection import select
from retseg.scoring.counts import scores
from retseg.scoring.photo import read_truth


def main(preset: str, path: str) -> None:
    model = retseg.load(preset)
    data, samples = select(Path(path), None, "test", model.card)
    first = model.names[0]
    unsure = []
    dice = []
    for sample in samples:
        found = model(sample.photo)
        counts = read_truth(sample, data.scheme).count({data.scheme.names[0]: found.masks[first]}, {}, "field")
        dice.append(scores(counts)["dice"][0])
        unsure.append(found.uncertainty[first])
    quarter = len(samples) // 4
    hits = len(set(np.argsort(dice)[:quarter]) & set(np.argsort(unsure)[-quarter:]))
    by_chance = quarter**2 / len(samples)
    rank = spearmanr(unsure, dice)
    print(
        f"Of {len(samples)} test photos, the {quarter} least sure hold {hits} of the {quarter} worst masks of {first}."
    )
    print(f"Chance gives {by_chance:.1f}. Rank correlation with Dice: {rank.statistic:.2f} (p = {rank.pvalue:.1g}).")


if __name__ == "__main__":
    main(*sys.argv[1:])
