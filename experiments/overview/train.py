"""Train the `overview` preset: python -m experiments.overview.train DATA RUN

The encoder stays as ImageNet left it, so its features of all views are stored once, in RUN, and only the top learns.
Halfway, the top labels the discs and foveas that had no label. HRF is left out, to score on.
"""

import pickle
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np

from experiments.overview import views
from experiments.overview.card import CARD
from experiments.overview.labels import Case, cases, pits
from experiments.overview.steady import steady
from experiments.overview.strangers import strangers
from experiments.overview.views import PX, View
from retseg._support.extras import start_tensorflow
from retseg.datasets.generated import generate_fundus

LEFT_OUT = "HRF"
VIEWS, STEPS, BATCH = 16_000, 4_000, 32
_MAPS, _CELLS, _SIGMA_PX, _PART = 3, PX // 8, 7, 1000
_NUMBERS = CARD.planes[_MAPS:]
_T = TypeVar("_T")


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


def encoded(
    encode: Callable[[np.ndarray], list[np.ndarray]], some: Iterator[View]
) -> list[tuple[View, list[np.ndarray]]]:
    found = []
    for view in some:
        found.append((view, [one.astype(np.float16) for one in encode(view.pixels)]))
        view.pixels = np.zeros(0)
    return found


def encoder_of(model: Any) -> Callable[[np.ndarray], list[np.ndarray]]:
    """In LiteRT, which is several times as fast on one image as TensorFlow."""
    import tensorflow as tf
    from ai_edge_litert.interpreter import Interpreter

    from retseg.models.common import standardise

    @tf.function(input_signature=[tf.TensorSpec((1, PX, PX, 3), tf.uint8)], autograph=False)
    def features(photo: Any) -> Any:
        fine, coarse, *textures = model.get_layer("encoder")(standardise(tf.cast(photo, tf.float32) / 255))
        return fine, coarse, *(tf.reduce_mean(x, (1, 2), keepdims=True) for x in textures)

    graph = tf.lite.TFLiteConverter.from_concrete_functions([features.get_concrete_function()]).convert()
    runtime = Interpreter(model_content=graph, num_threads=1)
    runtime.allocate_tensors()
    outputs = sorted(runtime.get_output_details(), key=lambda output: output["shape"][-1])

    def encode(pixels: np.ndarray) -> list[np.ndarray]:
        runtime.set_tensor(runtime.get_input_details()[0]["index"], pixels[None])
        runtime.invoke()
        return [runtime.get_tensor(output["index"])[0] for output in outputs]

    return encode


def targets(view: View, train: list[Case]) -> tuple[np.ndarray, np.ndarray]:
    """For the maps and the numbers; −1 where nothing is known."""
    maps, known = np.full((_CELLS, _CELLS, _MAPS), -1, np.float32), dict(view.known)
    maps[..., 0] = view.lettering
    if known.get("kind=other"):
        maps[..., 1:] = 0
    if view.case >= 0:
        case, middles = train[view.case], np.arange(_CELLS) * 8 + 4
        for plane, point in enumerate((case.disc, case.fovea), 1):
            if point is not None:
                x, y = view.transform @ [*point, 1]
                bell = np.exp(-((middles - x) ** 2 + (middles[:, None] - y) ** 2) / (2 * _SIGMA_PX**2))
                maps[..., plane] = bell * view.visible
        side = {"left": 1, "right": -1}.get(case.grades.get("eye", ""), 0)
        if not side and case.disc is not None and case.fovea is not None:
            side = np.sign(case.fovea[0] - case.disc[0])
        temporal = side * view.transform[0, 0] / np.hypot(*view.transform[:, 0])  # In a left eye it is to the right.
        if side or case.source == "generated":
            left = 0.5 if abs(temporal) < 0.6 else float(temporal > 0)
            known |= {"eye=left": left, "eye=right": 1 - left}
        if case.source == "generated":
            maps[..., 2] = 0
    return maps, np.array([known.get(name, -1) for name in _NUMBERS], np.float32)


def stacked(features: list[list[np.ndarray]]) -> list[np.ndarray]:
    return [np.stack(same) for same in zip(*features, strict=True)]


def relabel(top: Any, train: list[Case], plain: list[tuple[View, list[np.ndarray]]]) -> None:
    """Where the top is sure, it fills in labels and removes those far from its own. A fovea moves to a pit nearby."""
    for first in range(0, len(train), 128):
        maps = top(stacked([features for _, features in plain[first : first + 128]]))[0].numpy()
        for case, logits in zip(train[first : first + 128], maps, strict=True):
            for plane, name in enumerate(("disc", "fovea") * (case.source != "generated"), 1):
                _, peak, _, at = cv2.minMaxLoc(cv2.resize(logits[..., plane], (PX, PX), interpolation=cv2.INTER_CUBIC))
                point, old = (np.array(at) + 0.5) * 2, getattr(case, name)
                if peak < -0.7 or (old is not None and np.linalg.norm(old - point) < 25):
                    continue
                if name == "fovea":
                    depth = pits(case)
                    _, clear, _, pit = cv2.minMaxLoc(depth * cv2.circle(np.zeros_like(depth), at, 6, 1, -1))
                    point = (np.array(pit) + 0.5) * 2 if clear > 1.2 else point
                setattr(case, name, point)


def fit(top: Any, data: list[tuple[View, list[np.ndarray]]], train: list[Case], halfway: Callable[[], None]) -> None:
    import keras
    import tensorflow as tf

    rate = keras.optimizers.schedules.CosineDecay(1e-4, STEPS - 100, warmup_target=5e-3, warmup_steps=100)
    optimiser, rng = keras.optimizers.AdamW(rate, weight_decay=0.05), np.random.default_rng(0)
    emphasis = [{"quality": 2, "clarity": 2}.get(name, 0.3 if "fault" in name else 0.6) for name in _NUMBERS]
    # A map has no number added to it, and a number no map.
    for name, unused in (("head_maps", np.s_[..., _MAPS:]), ("head_numbers", np.s_[..., :_MAPS])):
        for weight in top.get_layer(name).weights:
            weight.assign(
                weight * np.isin(np.arange(len(CARD.planes)), np.arange(len(CARD.planes))[unused], invert=True)
            )

    def losses(logits: Any, true: Any) -> Any:
        return tf.nn.sigmoid_cross_entropy_with_logits(tf.maximum(true, 0), logits) * tf.cast(true >= 0, tf.float32)

    @tf.function(autograph=False)
    def step(features: Any, true_maps: Any, true_numbers: Any) -> Any:
        with tf.GradientTape() as tape:
            maps, numbers = top([tf.cast(x, tf.float32) for x in features], training=True)
            of_maps = tf.reduce_mean(losses(maps[..., :_MAPS], true_maps), (0, 1, 2)) * [40, 60, 120]
            parts = tf.concat(
                [of_maps, tf.reduce_mean(losses(numbers[:, 0, 0, _MAPS:], true_numbers), 0) * emphasis], 0
            )
            loss = tf.reduce_sum(parts)
        optimiser.apply(tape.gradient(loss, top.trainable_weights), top.trainable_weights)
        return parts

    order = np.concatenate([rng.permutation(len(data)) for _ in range(STEPS * BATCH // len(data) + 1)])
    wanted, recent = [targets(view, train) for view, _ in data], []
    for number in range(1, STEPS + 1):
        batch = order[number * BATCH - BATCH : number * BATCH]
        recent.append(step(stacked([data[i][1] for i in batch]), *stacked([list(wanted[i]) for i in batch])))
        if number % (STEPS // 20) == 0:
            print(number, f"{time.process_time():.0f} s", np.mean(recent[-100:], axis=0).round(2), flush=True)
        if number == STEPS // 2:
            halfway()
            wanted = [targets(view, train) for view, _ in data]


def main(data: Path, run: Path) -> None:
    start_tensorflow("training the overview", batches=True)
    import keras

    from retseg.training.building import network

    run.mkdir(parents=True, exist_ok=True)
    keras.utils.set_random_seed(0)
    train = [case for case in stored(run / "train.pk", lambda: list(cases(data, "train"))) if case.source != LEFT_OUT]
    train += generated(12)
    model = network(CARD.architecture, len(CARD.planes), CARD.options)
    encode, top = encoder_of(model), model.get_layer("top")
    plain = stored(run / "plain.pk", lambda: encoded(encode, map(views.plain, train, range(len(train)))))
    others = strangers(data, learnt=True)
    learnt = []
    for part in range(VIEWS // _PART):
        learnt += stored(run / f"views-{part}.pk", partial(encoded, encode, random_views(train, others, _PART, part)))
    fit(top, learnt, train, lambda: relabel(top, train, plain))
    steady(top, learnt)
    model.save_weights(run / "model.weights.h5")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
