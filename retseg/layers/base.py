"""What all of retseg's layers share."""

from typing import Any

import keras

from retseg._support.errors import RetsegError

Tensor = Any  # of whichever back end Keras runs on; images are (batch, height, width, channels)
Shape = tuple[Any, ...]

# The name of a scope that an int8 file keeps in float. A variance spans far more than 256 levels.
IN_FLOAT = "retseg_in_float"

serializable = keras.saving.register_keras_serializable(package="retseg")


def require_channels_last() -> None:
    if keras.config.image_data_format() != "channels_last":
        raise RetsegError(
            "Keras is set to channels_first, and retseg's networks have their channels last; "
            'call keras.config.set_image_data_format("channels_last") first'
        )


def layers_within(layer: keras.Layer) -> list[keras.Layer]:
    """The layer and all that it holds, each once. Keras lists only a model's, and only the top ones."""
    found, unseen = {}, [layer]
    while unseen:
        if id(one := unseen.pop()) not in found:
            found[id(one)] = one
            held = one.layers if isinstance(one, keras.Model) else keras.tree.flatten(list(vars(one).values()))
            unseen += [part for part in held if isinstance(part, keras.Layer)]
    return list(found.values())


class Block(keras.layers.Layer):
    """A layer that Keras can load by name."""

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith("retseg."):
            serializable(cls)

    def __init__(self, **kwargs: Any) -> None:
        require_channels_last()
        super().__init__(**kwargs)

    def part(self, kind: type[keras.layers.Layer], *args: Any, **options: Any) -> Any:
        """A sublayer in this layer's precision, which after reloading need not be the global one."""
        return kind(*args, dtype=self.dtype_policy, **options)
