"""The `vessels` preset."""
