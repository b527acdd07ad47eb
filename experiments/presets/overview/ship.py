"""Make the `overview` preset of a finished run: python -m experiments.presets.overview.ship DATA RUN"""

import sys
from pathlib import Path

from experiments.presets.overview.card import CARD
from experiments.presets.overview.features import stored
from experiments.presets.overview.labels import cases
from experiments.presets.overview.sets import LEFT_OUT
from experiments.presets.overview.train import BATCH, THAWED, TOP, VIEWS_PER_SEED
from retseg._support.extras import start_tensorflow
from retseg.inference.loading import TFLITE_FILE
from retseg.presets import WEIGHTS_FILE, preset_folder


def main(data: Path, run: Path) -> None:
    start_tensorflow("shipping a preset")
    from retseg.export.public import export_tflite
    from retseg.training.saved import rebuild

    train = stored(run / "train.pk", lambda: list(cases(data, "train")))
    val = stored(run / "val.pk", lambda: list(cases(data, "val")))
    views, steps = VIEWS_PER_SEED * (len(TOP.seeds) + len(THAWED.seeds)), TOP.steps + THAWED.steps
    card = CARD.but(
        trained_on=sorted(case.fingerprint for case in train if case.source != LEFT_OUT),
        validated_on=sorted(case.fingerprint for case in val),
        training={"backend": "tensorflow", "device": "CPU (1 core)", "views": views, "steps": steps, "batch": BATCH},
    )
    model, folder = rebuild(card, run / WEIGHTS_FILE), preset_folder("overview")
    folder.mkdir(exist_ok=True)
    photos = [case.view for case in train[::20]]
    print(export_tflite(model, card, folder / TFLITE_FILE, precision="float16", photos=photos, bare=True))
    model.save_weights(folder / WEIGHTS_FILE)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
