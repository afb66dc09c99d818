"""The ways of cutting the rows into strata, within which `changing_sign` looks for dependence."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ilf.data.levels import Levels, as_levels, join_levels
from ilf.data.strata import Strata

#: The part of alpha for single variables, where their combinations are tried too. Any split
#: holds the level; this one was tuned for power on the synthetic generators.
_SINGLES_SHARE = 0.8
#: A variable must be off its commonest value in this many rows, and in this share of them.
#: Conventions: a smaller stratum can hardly pass the correction, and would only add to it.
_FEWEST_ROWS = 12
_LEAST_SHARE = 0.01
#: Combinations are tried among at most this many variables, which bounds the time.
_MOST_COMBINED = 32


class Modifiers(NamedTuple):
    """Each modifier cuts the same rows into strata.

    Attributes
    ----------
    rows : the rows that are cut.
    strata : for each modifier, the positions in ``rows`` of each of its strata but the largest.
    variable : the variable that names each modifier, or -1.
    log_chances : the log of each modifier's Bonferroni factor.
    """

    rows: np.ndarray
    strata: list[list[np.ndarray]]
    variable: np.ndarray
    log_chances: np.ndarray

    def stratum_of_rows(self, modifier: int) -> np.ndarray:
        """Each row's stratum under one modifier, with 0 for the largest."""
        numbers = np.zeros(len(self.rows), dtype=np.intp)
        for number, positions in enumerate(self.strata[modifier], 1):
            numbers[positions] = number
        return numbers


def make_modifiers(strata: Strata, candidates: np.ndarray, most_entries: float) -> Modifiers:
    """The candidate variables, in order, while the entries last; if few, their combinations too."""
    levels = strata.levels
    n_entries = np.diff(levels.row_start[levels.first])[candidates]
    is_usable = n_entries >= max(_FEWEST_ROWS, _LEAST_SHARE * levels.n_rows)
    singles = candidates[is_usable][np.cumsum(n_entries[is_usable]) <= most_entries]
    numbers = singles
    variables = strata.variables[singles]
    chances = np.full(len(singles), float(len(singles)))

    combined = _combinations(strata, singles, most_entries)
    if combined:
        numbers = np.append(singles, len(levels.first) - 1 + np.arange(len(combined)))
        levels = join_levels([levels, as_levels(np.array([cut.strata for cut in combined]).T)])
        variables = np.append(variables, [cut.variable for cut in combined])
        own_chances = np.full(len(combined), len(combined) / (1 - _SINGLES_SHARE))
        chances = np.append(chances / _SINGLES_SHARE, own_chances)

    by_level = np.split(levels.rows, levels.row_start[1:-1])
    own_strata = [by_level[levels.first[v] : levels.first[v + 1]] for v in numbers]
    return Modifiers(strata.rows, own_strata, variables, np.log(chances))


class _Combination(NamedTuple):
    strata: np.ndarray
    variable: int


def _combinations(strata: Strata, singles: np.ndarray, most_entries: float) -> list[_Combination]:
    """The variables' joint cells, and whether each two are on the same side of their medians."""
    if not 2 <= len(singles) <= _MOST_COMBINED:
        return []
    levels = strata.levels
    cells = _joint_cells(levels, singles)
    found = [] if cells is None else [_Combination(cells, -1)]
    if len(singles) ** 2 * levels.n_rows / 4 <= most_entries:
        is_high = {v: levels.above_median(v) for v in singles.tolist()}
        for a, b in combinations(is_high, 2):
            found.append(_Combination(is_high[a] != is_high[b], strata.variables[a]))
    return found


def _joint_cells(levels: Levels, variables: np.ndarray) -> np.ndarray | None:
    """Each row's cell in the table of all the variables; None if the cells are too thin."""
    cells = np.zeros(levels.n_rows, dtype=np.int64)
    for variable in variables:
        cells, distinct = pd.factorize(cells * levels.n_rows + levels.codes(variable))
        if len(distinct) * _FEWEST_ROWS > levels.n_rows:
            return None
    return cells
