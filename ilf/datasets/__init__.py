"""Files, frames and arrays become one validated ``Dataset``; public and synthetic data sets."""

from ilf.datasets.dataset import Dataset
from ilf.datasets.loading import load
from ilf.datasets.public_sets import catalog, fetch

__all__ = ["Dataset", "catalog", "fetch", "load"]
