"""Train the `overview` preset: python -m experiments.presets.overview.train DATA RUN

The encoder's first blocks stay as ImageNet left them, so their features of all views are stored once, in RUN.
First the top learns alone. Then the encoder's last three blocks learn with it, from new views.
Halfway through each stage, the network labels the discs and foveas that had no label. HRF is left out, to score on.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from experiments.presets.overview import views
from experiments.presets.overview.card import CARD
from experiments.presets.overview.features import (
    Encoded,
    Parts,
    encoded,
    encoder_of,
    generated,
    random_views,
    stacked,
    stored,
    through,
)
from experiments.presets.overview.labels import Case, cases
from experiments.presets.overview.sets import LEFT_OUT
from experiments.presets.overview.steady import steady
from experiments.presets.overview.strangers import strangers
from experiments.presets.overview.targets import MAPS, NUMBERS, relabel, targets
from retseg._support.extras import start_tensorflow
from retseg.presets import WEIGHTS_FILE


class Stage(NamedTuple):
    seeds: range  # each of which gives `VIEWS_PER_SEED`
    steps: int
    learning_rate: float


VIEWS_PER_SEED, BATCH = 1000, 32
TOP, THAWED = Stage(range(16), 4000, 5e-3), Stage(range(16, 38), 3000, 1.5e-3)


def fit(network: Any, stage: Stage, data: Encoded, train: list[Case], halfway: Callable[[], None]) -> None:
    import keras
    import tensorflow as tf

    rate = keras.optimizers.schedules.CosineDecay(
        1e-4, stage.steps - 100, warmup_target=stage.learning_rate, warmup_steps=100
    )
    optimiser, rng = keras.optimizers.AdamW(rate, weight_decay=0.05), np.random.default_rng(0)
    emphasis = [{"quality": 2, "clarity": 2}.get(name, 0.3 if "fault" in name else 0.6) for name in NUMBERS]

    def losses(logits: Any, true: Any) -> Any:
        return tf.nn.sigmoid_cross_entropy_with_logits(tf.maximum(true, 0), logits) * tf.cast(true >= 0, tf.float32)

    @tf.function(autograph=False)
    def step(features: Any, true_maps: Any, true_numbers: Any) -> Any:
        with tf.GradientTape() as tape:
            maps, numbers = network(features, training=True)
            of_maps = tf.reduce_mean(losses(maps[..., :MAPS], true_maps), (0, 1, 2)) * [40, 60, 120]
            parts = tf.concat([of_maps, tf.reduce_mean(losses(numbers[:, 0, 0, MAPS:], true_numbers), 0) * emphasis], 0)
            loss = tf.reduce_sum(parts)
        optimiser.apply(tape.gradient(loss, network.trainable_weights), network.trainable_weights)
        return parts

    order = np.concatenate([rng.permutation(len(data)) for _ in range(stage.steps * BATCH // len(data) + 1)])
    wanted, recent = [targets(view, train) for view, _ in data], []
    for number in range(1, stage.steps + 1):
        batch = order[number * BATCH - BATCH : number * BATCH]
        recent.append(step(stacked([data[i][1] for i in batch]), *stacked([list(wanted[i]) for i in batch])))
        if number % (stage.steps // 20) == 0:
            print(number, f"{time.process_time():.0f} s", np.mean(recent[-100:], axis=0).round(2), flush=True)
        if number == stage.steps // 2:
            halfway()
            wanted = [targets(view, train) for view, _ in data]


def separate_heads(top: Any) -> None:
    """A map has no number added to it, and a number no map."""
    is_map = np.arange(len(CARD.planes)) < MAPS
    for name, used in (("head_maps", is_map), ("head_numbers", ~is_map)):
        for weight in top.get_layer(name).weights:
            weight.assign(weight * used)


def main(data: Path, run: Path) -> None:
    start_tensorflow("training the overview", batches=True)
    import keras

    from retseg.training.building import network
    from retseg.training.fitting import freeze_norms

    run.mkdir(parents=True, exist_ok=True)
    keras.utils.set_random_seed(0)
    train = [case for case in stored(run / "train.pk", lambda: list(cases(data, "train"))) if case.source != LEFT_OUT]
    train += generated(12)
    stem, middle, top = Parts.of(model := network(CARD.architecture, len(CARD.planes), CARD.options))
    encode, others = encoder_of(stem), strangers(data, learnt=True)
    plain = stored(run / "plain.pk", lambda: encoded(encode, map(views.plain, train, range(len(train)))))

    def views_of(stage: Stage) -> Encoded:
        drawn = {seed: random_views(train, others, VIEWS_PER_SEED, seed) for seed in stage.seeds}
        return [
            one for seed in drawn for one in stored(run / f"views-{seed}.pk", partial(encoded, encode, drawn[seed]))
        ]

    def label_again() -> None:
        relabel(top, train, through(middle, plain))

    if not (first_stage := run / "top.weights.h5").exists():
        separate_heads(top)
        fit(top, TOP, through(middle, views_of(TOP)), train, label_again)
        model.save_weights(first_stage)
    model.load_weights(first_stage)
    label_again()
    for layer in middle.layers:
        layer.trainable = True
    freeze_norms(middle)
    learnt = views_of(THAWED)
    fit(keras.Model(middle.inputs, top(middle.outputs)), THAWED, learnt, train, label_again)
    model.save_weights(run / "thawed.weights.h5")
    steady(top, through(middle, learnt[::2]))
    model.save_weights(run / WEIGHTS_FILE)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
