"""One photo, from its file to its row. Nothing here writes a file."""
