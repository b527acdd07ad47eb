"""What all losses share, and their sums and multiples."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple, Self

import keras

from retseg._support.errors import RetsegError
from retseg.anatomy import Task
from retseg.layers.base import Tensor
from retseg.losses.pixels import Pixels, checked_task

serializable = keras.saving.register_keras_serializable(package="retseg.losses")


class _Weighted(NamedTuple):
    targets: Tensor
    weights: Tensor


class Loss(keras.losses.Loss):
    """A loss on outputs of (B, H, W, classes). Targets are such planes or class indices; negative ones are ignored.

    One plane is a binary task, and class indices are exclusive. Several planes need `task`: "exclusive", with the
    background first, or "overlapping".
    A batch's outputs are logits unless all lie in 0–1. `from_logits` overrules it.
    """

    def __init__(self, *, task: Task | None = None, from_logits: bool | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.task = checked_task(task)
        self.from_logits = from_logits

    def of(self, pixels: Pixels) -> Tensor:
        """A value for each image. Their mean is the batch's loss."""
        raise NotImplementedError

    def __call__(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> Tensor:
        # Keras would weigh the results, which is too late for a loss that pools the batch's pixels.
        return super().__call__(y_true if sample_weight is None else _Weighted(y_true, sample_weight), y_pred)

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        targets, weights = y_true if isinstance(y_true, _Weighted) else (y_true, None)
        return self.of(Pixels.read(targets, y_pred, self.task, self.from_logits, weights))

    def __add__(self, other: "Loss") -> "Sum":
        if not isinstance(other, Loss):
            return NotImplemented
        return Sum([self, other], [1, 1], reduction=_agreed("reduction", [self.reduction, other.reduction]))

    def __radd__(self, other: int) -> Self:
        return self if other == 0 else NotImplemented  # Python's `sum` starts from 0.

    def __mul__(self, factor: float) -> "Sum":
        if not isinstance(factor, Real):
            return NotImplemented
        return Sum([self], [float(factor)], reduction=self.reduction)

    __rmul__ = __mul__

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"task": self.task, "from_logits": self.from_logits}


@serializable
class Sum(Loss):
    """What `+` and `*` give. A `task` or `from_logits` that one term has holds for all."""

    def __init__(
        self,
        terms: Sequence[Loss],
        factors: Sequence[float],
        *,
        task: Task | None = None,
        from_logits: bool | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            task=_agreed("task", [task, *(term.task for term in terms)]),
            from_logits=_agreed("from_logits", [from_logits, *(term.from_logits for term in terms)]),
            **kwargs,
        )
        self.terms = list(terms)
        self.factors = list(factors)

    def of(self, pixels: Pixels) -> Tensor:
        return sum(factor * term.of(pixels) for term, factor in zip(self.terms, self.factors, strict=True))

    def get_config(self) -> dict[str, Any]:
        terms = [keras.saving.serialize_keras_object(term) for term in self.terms]
        return super().get_config() | {"terms": terms, "factors": self.factors}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        config = config | {"terms": [keras.saving.deserialize_keras_object(term) for term in config["terms"]]}
        return cls(**config)


def _agreed(setting: str, values: Sequence[Any]) -> Any:
    given = list(dict.fromkeys(value for value in values if value is not None))
    if len(given) > 1:
        raise RetsegError(f"a loss cannot have both {setting}={given[0]!r} and {setting}={given[1]!r}")
    return given[0] if given else None
