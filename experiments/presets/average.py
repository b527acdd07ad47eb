"""Average a run's weights with those that it started from: python -m experiments.presets.average RUN PARENT SHARE OUT

SHARE is the run's part. OUT is a copy of the run with the averaged weights.
"""

import shutil
import sys
from pathlib import Path

from retseg._support.extras import start_tensorflow


def main(run: str, parent: str, share: str, out: str) -> None:
    start_tensorflow("averaging weights")
    from retseg.export.public import export_tflite
    from retseg.training.folder import RunFolder
    from retseg.training.saved import open_keras

    (model, card), earlier, folder = open_keras(run), open_keras(parent)[0], RunFolder(Path(out))
    pairs = zip(earlier.get_weights(), model.get_weights(), strict=True)
    model.set_weights([old + float(share) * (new - old) for old, new in pairs])
    shutil.copytree(run, out)
    model.save(folder.model)
    card.but(scores={}).save(folder.card)
    export_tflite(model, card.but(scores={}), folder.tflite)


if __name__ == "__main__":
    main(*sys.argv[1:])
