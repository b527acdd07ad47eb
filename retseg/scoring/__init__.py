"""Count hits and misses once, and derive every score from the counts."""
