"""The `disc` preset."""
