"""Trials of models for layers and cells."""
