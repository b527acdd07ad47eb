"""What all of retseg's layers share."""

from typing import Any

import keras

Tensor = Any  # of whichever back end Keras runs on; images are (batch, height, width, channels)
Shape = tuple[Any, ...]

serializable = keras.saving.register_keras_serializable(package="retseg")


class Block(keras.layers.Layer):
    """A layer made of layers."""

    def part(self, kind: type[keras.layers.Layer], *args: Any, **options: Any) -> Any:
        """A sublayer in this layer's precision, which after reloading need not be the global one."""
        return kind(*args, dtype=self.dtype_policy, **options)
