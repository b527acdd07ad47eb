"""Samples, splits and the data check."""

from retseg.datasets.dataset import Dataset, Sample
from retseg.datasets.reading import combine, read_dataset
from retseg.datasets.scheme import Scheme

__all__ = ["Dataset", "Sample", "Scheme", "combine", "read_dataset"]
