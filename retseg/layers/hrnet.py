"""HRNet's parallel branches (Wang et al., TPAMI 2020) and the OCR head (Yuan et al., ECCV 2020)."""

from collections.abc import Sequence
from typing import Any

from keras import KerasTensor, ops

from retseg.layers.base import Block, Shape, Tensor
from retseg.layers.convolution import ConvNorm
from retseg.layers.residual import ResidualBlock
from retseg.layers.resize import repeat_pixels


class HRNetFusion(Block):
    """Each branch becomes the sum of all, brought to its size. Every branch is half the size of the one before."""

    def build(self, shapes: Sequence[Shape]) -> None:
        widths = [shape[3] for shape in shapes]
        self.paths = [
            [self._route(widths, source, target) for source in range(len(widths))] for target in range(len(widths))
        ]

    def _route(self, widths: list[int], source: int, target: int) -> list[ConvNorm]:
        if source >= target:
            return [self.part(ConvNorm, widths[target], 1, relu=False)] if source > target else []
        on_the_way = [self.part(ConvNorm, widths[source], stride=2) for _ in range(target - source - 1)]
        return [*on_the_way, self.part(ConvNorm, widths[target], stride=2, relu=False)]

    def call(self, branches: Sequence[Tensor], training: bool | None = None) -> list[Tensor]:
        fused = []
        for target, paths in enumerate(self.paths):
            arrivals = []
            for source, (x, path) in enumerate(zip(branches, paths, strict=True)):
                for conv in path:
                    x = conv(x, training=training)
                arrivals.append(repeat_pixels(x, 2 ** (source - target)) if source > target else x)
            fused.append(ops.relu(sum(arrivals[1:], arrivals[0])))
        return fused


class HRNetStage(Block):
    """Takes a list of branches and adds one of half the size. Then, `modules` times: residual blocks and a fusion."""

    def __init__(self, width: int, *, modules: int = 1, blocks: int = 2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width, self.modules, self.blocks = width, modules, blocks

    def build(self, shapes: Sequence[Shape]) -> None:
        self.narrow = self.part(ConvNorm, self.width) if shapes[0][3] != self.width else None
        self.branch_off = self.part(ConvNorm, self.width * 2 ** len(shapes), stride=2)
        self.residuals = [
            [[self.part(ResidualBlock) for _ in range(len(shapes) + 1)] for _ in range(self.blocks)]
            for _ in range(self.modules)
        ]
        self.fusions = [self.part(HRNetFusion) for _ in range(self.modules)]
        # The parts are built on known sizes, as JAX cannot tell that unknown ones will halve evenly.
        sides = [64 >> index for index in range(len(shapes))]
        self.call([KerasTensor((1, side, side, shape[3])) for side, shape in zip(sides, shapes, strict=True)])

    def call(self, branches: Sequence[Tensor], training: bool | None = None) -> list[Tensor]:
        first = self.narrow(branches[0], training=training) if self.narrow else branches[0]
        branches = [first, *branches[1:], self.branch_off(branches[-1], training=training)]
        for rows, fusion in zip(self.residuals, self.fusions, strict=True):
            for row in rows:
                branches = [block(x, training=training) for block, x in zip(row, branches, strict=True)]
            branches = fusion(branches, training=training)
        return list(branches)

    def compute_output_shape(self, shapes: Sequence[Shape]) -> list[Shape]:
        batch, height, width, _ = shapes[-1]
        added = (batch, height and (height + 1) // 2, width and (width + 1) // 2, self.width * 2 ** len(shapes))
        return [(*shapes[0][:3], self.width), *shapes[1:], added]


class OCR(Block):
    """Object-contextual representation: each pixel attends to the mean features of each class's region.

    `coarse` holds class logits at the features' size. Whatever no class claims is one more region.
    """

    def __init__(self, key_filters: int = 32, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.key_filters = key_filters

    def build(self, features_shape: Shape, coarse_shape: Shape) -> None:
        self.query, self.key, self.value = (self.part(ConvNorm, self.key_filters, 1) for _ in range(3))
        self.widen, self.merge = (self.part(ConvNorm, features_shape[3], 1) for _ in range(2))

    def call(self, features: Tensor, coarse: Tensor, training: bool | None = None) -> Tensor:
        _, height, width, _ = ops.shape(features)

        def flat(x: Tensor) -> Tensor:
            return ops.reshape(x, (-1, height * width, x.shape[3]))

        regions = ops.concatenate([coarse, -ops.max(coarse, axis=3, keepdims=True)], axis=3)
        objects = ops.expand_dims(ops.matmul(ops.softmax(ops.swapaxes(flat(regions), 1, 2)), flat(features)), 1)
        # A GPU delegate has no slice that drops an axis.
        keys, values = (ops.squeeze(part(objects, training=training), 1) for part in (self.key, self.value))
        affinity = ops.matmul(flat(self.query(features, training=training)), ops.swapaxes(keys, 1, 2))
        context = ops.matmul(ops.softmax(affinity * self.key_filters**-0.5), values)
        context = self.widen(ops.reshape(context, (-1, height, width, self.key_filters)), training=training)
        return self.merge(ops.concatenate([context, features], axis=3), training=training)
