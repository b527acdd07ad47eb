"""Samples, splits and the data check."""

from retseg.datasets.dataset import Dataset, Sample
from retseg.datasets.reading import read_dataset
from retseg.datasets.scheme import Scheme

__all__ = ["Dataset", "Sample", "Scheme", "read_dataset"]
