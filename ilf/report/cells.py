"""A pair's table of values as a grid of shaded cells, the same for a figure and for the page."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from ilf.describe.wording import value_text
from ilf.factors.result import Result

#: A cell has the deepest colour at this many times the expected rows, or that much fewer.
DEEPEST = 3
#: Added to both counts, so that one row where 0.1 were expected does not outshine the rest.
_PRIOR_ROWS = 2


class Cells(NamedTuple):
    """The first label's values go down, and the second's across. ``shades`` run from -1 to 1."""

    down: list[str]
    across: list[str]
    observed: np.ndarray
    expected: np.ndarray
    shades: np.ndarray


def cells_of(result: Result, a: Hashable, b: Hashable) -> Cells:
    table = result.crosstab(a, b)
    down = list(map(value_text, table["source_value"].unique().tolist()))
    across = list(map(value_text, table["target_value"].unique().tolist()))
    observed = table["observed"].to_numpy(float).reshape(len(down), len(across))
    expected = table["expected"].to_numpy(float).reshape(len(down), len(across))
    shades = np.log((observed + _PRIOR_ROWS) / (expected + _PRIOR_ROWS)) / np.log(DEEPEST)
    return Cells(down, across, observed, expected, np.nan_to_num(shades).clip(-1, 1))
