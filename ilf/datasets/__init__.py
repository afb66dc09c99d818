"""Files, frames and arrays become one validated ``Dataset``; public and synthetic data sets."""

from ilf.datasets.dataset import Dataset
from ilf.datasets.loading import load
from ilf.datasets.public_sets import catalog, fetch
from ilf.datasets.synthetic import double, make_factors, make_toy, sample

__all__ = ["Dataset", "catalog", "double", "fetch", "load", "make_factors", "make_toy", "sample"]
