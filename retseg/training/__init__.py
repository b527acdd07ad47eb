"""The tf.data pipeline, losses, callbacks and the run around `model.fit`."""
