"""Score and compare models on labelled sets."""
