"""One file per paper. Each builder takes the number of classes and gives a model from RGB in 0–1 to logits."""
