"""One path from photo to mask, over any function from a batch to probabilities."""
