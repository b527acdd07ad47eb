"""HRNet-OCR with multi-scale spatially gated attention."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Annotated, NamedTuple

import keras
from keras import layers
from pydantic import Field

from retseg._support.errors import unknown
from retseg.layers import OCR, ConvNorm, DilatedResidualBlock, HRNetStage, ResizeLike, SpatialGate, Upsample
from retseg.layers.base import Tensor
from retseg.models.common import HEAD, any_size, classify, standardise
from retseg.models.imagenet import HRNET_W18, Pair, load_imagenet
from retseg.models.resnet import bottleneck_pairs


class Trunk(NamedTuple):
    stem: int
    bottleneck_width: int
    bottlenecks: int
    width: int
    modules: tuple[int, int, int]
    blocks: int
    head: int  # channels of the OCR head


TRUNKS = {
    "tiny": Trunk(8, 2, 1, 4, (1, 1, 1), 1, 8),  # for trying things out; the others are the published ones
    "w18-small-v1": Trunk(64, 32, 1, 16, (1, 1, 1), 2, 64),
    "w18-small-v2": Trunk(64, 64, 2, 18, (1, 3, 2), 2, 128),
    "w18": Trunk(64, 64, 4, 18, (1, 4, 3), 4, 512),
    "w48": Trunk(64, 64, 4, 48, (1, 4, 3), 4, 512),
}
_SCALES = (0.25, 0.5, 1.0, 2.0)
Head = Annotated[int, Field(ge=2)] | None  # channels of the OCR head, in place of the trunk's own


def msag(
    classes: int,
    *,
    trunk: str = "w18-small-v1",
    scales: Sequence[float] = (0.5, 1.0),
    gate: bool = True,
    head: Head = None,
    weights: str = "random",
) -> keras.Model:
    """The same weights serve any chain of `scales`. Without `gate`, the attention head sees ungated features."""
    if not scales or not set(scales) <= set(_SCALES):
        raise ValueError(f"scales must be among {_SCALES}, found {scales}")
    shared = _one_scale(classes, trunk, head, weights, attention=True, gate=gate)

    def network(photo: Tensor) -> Tensor:
        x = standardise(photo)
        largest, *smaller = sorted(set(scales), reverse=True)
        fused, _ = shared(_rescale(x, largest))
        for scale in smaller:  # equation 3
            logits, attention = shared(_rescale(x, scale))
            fused = ResizeLike()(logits * attention, fused) + (1 - ResizeLike()(attention, fused)) * fused
        return ResizeLike()(fused, photo)

    return any_size("msag", round(32 / min(1, *scales)), network)


def hrnet_ocr(classes: int, *, trunk: str = "w18-small-v1", head: Head = None, weights: str = "random") -> keras.Model:
    shared = _one_scale(classes, trunk, head, weights, attention=False, gate=False)
    return any_size("hrnet_ocr", 32, lambda photo: ResizeLike()(shared(standardise(photo)), photo))


def hrnet(x: Tensor, trunk: Trunk, weights: str = "random") -> tuple[list[Tensor], list[Tensor]]:
    """The branches after the third stage and after the fourth. It learns from the first step, whatever its weights."""
    if weights == "imagenet" and trunk != TRUNKS["w18"]:
        raise ValueError('only the trunk "w18" has ImageNet weights')
    stem = [ConvNorm(trunk.stem, stride=2) for _ in range(2)]
    bottlenecks = [DilatedResidualBlock(trunk.bottleneck_width, attention=False) for _ in range(trunk.bottlenecks)]
    stages = [HRNetStage(trunk.width, modules=modules, blocks=trunk.blocks) for modules in trunk.modules]
    for layer in (*stem, *bottlenecks):
        x = layer(x)
    branches = [[x]]
    for stage in stages:
        branches.append(stage(branches[-1]))
    if weights != "random":
        pairs: list[Pair] = [(part.conv, part.norm, f"conv{n}", f"bn{n}") for n, part in enumerate(stem, 1)]
        pairs += [pair for n, block in enumerate(bottlenecks) for pair in bottleneck_pairs(block, f"layer1.{n}")]
        pairs += [pair for n, stage in enumerate(stages, 1) for pair in _timm_pairs(stage, n)]
        load_imagenet(weights, HRNET_W18, pairs)
    return branches[-2], branches[-1]


def _timm_pairs(stage: HRNetStage, number: int) -> Iterator[Pair]:
    """`number` is that of the branch that the stage adds."""

    def in_sequence(part: ConvNorm, name: str) -> Pair:
        return part.conv, part.norm, f"{name}.0", f"{name}.1"

    if stage.narrow:
        yield in_sequence(stage.narrow, f"transition{number}.0")
    yield in_sequence(stage.branch_off, f"transition{number}.{number}.0")
    for index, (rows, fusion) in enumerate(zip(stage.residuals, stage.fusions, strict=True)):
        module = f"stage{number + 1}.{index}"
        for depth, branch in product(range(len(rows)), range(number + 1)):
            block, name = rows[depth][branch], f"{module}.branches.{branch}.{depth}"
            for n, part in enumerate((block.first, block.second), 1):
                yield part.conv, part.norm, f"{name}.conv{n}", f"{name}.bn{n}"
        for target, source in product(range(number + 1), repeat=2):
            for n, part in enumerate(fusion.paths[target][source]):
                name = f"{module}.fuse_layers.{target}.{source}"
                yield in_sequence(part, f"{name}.{n}" if source < target else name)


def _one_scale(classes: int, trunk: str, head: int | None, weights: str, *, attention: bool, gate: bool) -> keras.Model:
    """Logits at a quarter of the input's size, and with `attention` how far to trust them over a larger scale's."""
    if trunk not in TRUNKS:
        raise unknown("trunk", trunk, TRUNKS)
    photo, width = keras.Input((None, None, 3)), head or TRUNKS[trunk].head
    third, (finest, *coarser) = hrnet(photo, TRUNKS[trunk], weights)
    joined = layers.Concatenate()([finest, *(ResizeLike()(branch, finest) for branch in coarser)])
    features = ConvNorm(width, 1)(joined)
    coarse = classify(features, classes)
    # As part of the output, OCR's regions learn from the labels without a second loss.
    logits = coarse + layers.Conv2D(classes, 1, name=f"{HEAD}_ocr")(OCR(width // 2)(features, coarse))
    if not attention:
        return keras.Model(photo, logits, name="one_scale")
    gated = SpatialGate(width // 2)(features, third[0]) if gate else features  # equations 1 and 2
    trust = layers.Conv2D(1, 1, activation="sigmoid")(ConvNorm(width // 2)(gated))
    return keras.Model(photo, [logits, trust], name="one_scale")


def _rescale(x: Tensor, scale: float) -> Tensor:
    if scale > 1:
        return Upsample(round(scale), bilinear=True)(x)
    return layers.AveragePooling2D(round(1 / scale))(x) if scale < 1 else x
