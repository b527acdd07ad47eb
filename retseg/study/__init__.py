"""Work on a whole folder: segment it, score it, compare the scores."""
