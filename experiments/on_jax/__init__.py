"""Experiments on the JAX back end of Keras, for a GPU machine that has no TensorFlow."""
