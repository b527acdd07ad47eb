"""What a network gets in one step."""

import keras

from retseg.training.finishing import Finishing


def finished(cutter, step=0):
    batch = keras.tree.map_structure(keras.ops.convert_to_tensor, cutter.cut(step))
    return tuple(map(keras.ops.convert_to_numpy, Finishing(cutter)(batch)))
