"""Write a model as TFLite or SavedModel, run what was written, and compare it with Keras."""
