"""What all of retseg's layers share."""

from typing import Any

import keras

from retseg._support.errors import RetsegError

Tensor = Any  # of whichever back end Keras runs on; images are (batch, height, width, channels)
Shape = tuple[Any, ...]

serializable = keras.saving.register_keras_serializable(package="retseg")


def require_channels_last() -> None:
    if keras.config.image_data_format() != "channels_last":
        raise RetsegError(
            "Keras is set to channels_first, and retseg's networks have their channels last; "
            'call keras.config.set_image_data_format("channels_last") first'
        )


class Block(keras.layers.Layer):
    """A layer made of layers."""

    def part(self, kind: type[keras.layers.Layer], *args: Any, **options: Any) -> Any:
        """A sublayer in this layer's precision, which after reloading need not be the global one."""
        require_channels_last()
        return kind(*args, dtype=self.dtype_policy, **options)
