"""SavedModel: (N, H, W, 3) bytes in, (N, H, W, classes) probabilities out, with the card beside it."""

import contextlib
import io
import tempfile
from collections.abc import Sequence
from pathlib import Path

import keras
import tensorflow as tf

from retseg._support.errors import RetsegError
from retseg.export.agreement import Agreement, compare, sample_tiles
from retseg.export.serving import in_float32, keras_predict, serving
from retseg.images.reading import PhotoSource
from retseg.inference.card import Card


def export_savedmodel(
    model: keras.Model, card: Card, path: str | Path, *, photos: Sequence[PhotoSource] = ()
) -> Agreement:
    """Write a new folder, whose `serve` takes windows of the card's size. The result is checked on `photos`."""
    path, model = Path(path), in_float32(model)
    if path.is_file() or (path.exists() and any(path.iterdir())):
        raise RetsegError(f"{path} already exists; a SavedModel needs a new or empty folder")
    archive = keras.export.ExportArchive()
    archive.track(model)
    signature = tf.TensorSpec((None, *card.window.size, 3), tf.uint8, name="photo")
    archive.add_endpoint("serve", serving(model, card.task), [signature])
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        partial = Path(scratch) / "model"
        with contextlib.redirect_stdout(io.StringIO()):
            archive.write_out(str(partial))
        card.but(precision="float32").save(partial / "assets.extra" / "card.json")
        written, tiles = tf.saved_model.load(str(partial)), sample_tiles(photos, card, 2**18)
        agreement = compare(keras_predict(model, card.task)(tiles), written.serve(tiles).numpy(), card)
        agreement.require_float()
        partial.replace(path)
    return agreement
