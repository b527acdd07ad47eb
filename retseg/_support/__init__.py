"""Plumbing that knows nothing of retinas: files, settings, errors and the machine."""
