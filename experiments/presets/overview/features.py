"""Random views of the training photos, stored as the features that the network's frozen first blocks give."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np

from experiments.presets.overview import views
from experiments.presets.overview.labels import Case
from experiments.presets.overview.views import PX, View
from retseg.datasets.generated import generate_fundus

_T = TypeVar("_T")
_AT_ONCE = 16

Encoded = list[tuple[View, list[np.ndarray]]]


class Parts(NamedTuple):
    """The overview's network as three Keras models that share its weights. Each takes what the one before gives."""

    stem: Any  # stays as ImageNet left it
    middle: Any
    top: Any

    @classmethod
    def of(cls, model: Any) -> "Parts":
        import keras

        encoder = model.get_layer("encoder")
        fine, coarse, texture, deep_texture = encoder.outputs
        cut = encoder.get_layer("block_3_project_BN").output
        mean, deep_mean = (keras.ops.mean(x, (1, 2), keepdims=True) for x in (texture, deep_texture))
        passed_on = keras.Input(mean.shape[1:])
        middle = keras.Model([cut, passed_on], [fine, coarse, keras.layers.Identity()(passed_on), deep_mean])
        return cls(keras.Model(encoder.input, [cut, mean]), middle, model.get_layer("top"))


def stored(path: Path, make: Callable[[], _T]) -> _T:
    if not path.exists():
        path.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


def generated(count: int) -> Iterator[Case]:
    """retseg's own drawn photos, which people try it out on. They have no fovea."""
    for seed in range(1000, 1000 + count):
        size = (192, 256, 512)[seed % 3]
        drawn, margin = generate_fundus(seed, size), round(0.03 * size)
        view = cv2.resize(drawn.photo[margin:-margin, margin:-margin], (512, 512), interpolation=cv2.INTER_CUBIC)
        disc = np.array(cv2.minMaxLoc(cv2.GaussianBlur(view[..., 1], (0, 0), 20))[3]) + 0.5
        yield Case("generated", str(seed), "train", "", view, np.full(4, 256.0), disc=disc)


def random_views(train: list[Case], others: list[np.ndarray], count: int, seed: int) -> Iterator[View]:
    """Half of the eyes are DeepDRiD's, whose poorest count double. Small sets come up more often than by their size."""
    rng, sizes = np.random.default_rng(seed), Counter(case.source for case in train)
    weights = np.array(
        [sizes[case.source] ** -0.5 * (1 + (int(case.grades.get("clarity", 10)) <= 4)) for case in train]
    )
    graded = np.array([case.source == "DeepDRiD" for case in train])
    weights /= 2 * np.where(graded, weights[graded].sum(), weights[~graded].sum())
    for (one, other), chance in zip(rng.choice(len(train), (count, 2), p=weights), rng.random(count), strict=True):
        if chance < 0.09:
            yield views.of_stranger(others, rng)
        elif chance < 0.12:
            yield views.of_two(train[one], train[other], rng)
        else:
            yield views.of_eye(train[one], one, rng)


def encoded(encode: Callable[[np.ndarray], list[np.ndarray]], some: Iterator[View]) -> Encoded:
    found = []
    for view in some:
        found.append((view, [one.astype(np.float16) for one in encode(view.pixels)]))
        view.pixels = np.zeros(0)
    return found


def encoder_of(stem: Any) -> Callable[[np.ndarray], list[np.ndarray]]:
    """In LiteRT, which is several times as fast on one image as TensorFlow."""
    import tensorflow as tf
    from ai_edge_litert.interpreter import Interpreter

    from retseg.models.common import standardise

    @tf.function(input_signature=[tf.TensorSpec((1, PX, PX, 3), tf.uint8)], autograph=False)
    def features(photo: Any) -> Any:
        return stem(standardise(tf.cast(photo, tf.float32) / 255))

    graph = tf.lite.TFLiteConverter.from_concrete_functions([features.get_concrete_function()]).convert()
    runtime = Interpreter(model_content=graph, num_threads=1)
    runtime.allocate_tensors()
    outputs = sorted(runtime.get_output_details(), key=lambda output: output["shape"][-1])

    def encode(pixels: np.ndarray) -> list[np.ndarray]:
        runtime.set_tensor(runtime.get_input_details()[0]["index"], pixels[None])
        runtime.invoke()
        return [runtime.get_tensor(output["index"])[0] for output in outputs]

    return encode


def stacked(features: list[list[np.ndarray]]) -> list[np.ndarray]:
    return [np.stack(same, dtype=np.float32) for same in zip(*features, strict=True)]


def through(middle: Any, data: Encoded) -> Encoded:
    """With the features that the top takes."""
    found: Encoded = []
    for first in range(0, len(data), _AT_ONCE):
        some, features = zip(*data[first : first + _AT_ONCE], strict=True)
        outputs = [one.astype(np.float16) for one in middle.predict_on_batch(stacked(list(features)))]
        found += [(view, list(own)) for view, *own in zip(some, *outputs, strict=True)]
    return found
