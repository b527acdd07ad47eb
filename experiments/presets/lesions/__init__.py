"""The `lesions` preset."""
