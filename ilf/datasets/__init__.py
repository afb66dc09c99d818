"""Public data sets, and synthetic ones with known factors."""

from ilf.datasets.public_sets import catalog, fetch
from ilf.datasets.synthetic import double, make_factors, make_toy, sample
from ilf.io.dataset import Dataset
from ilf.io.loading import load

__all__ = ["Dataset", "catalog", "double", "fetch", "load", "make_factors", "make_toy", "sample"]
