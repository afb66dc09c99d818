"""The G statistic against its distribution over permutations within strata."""

import math

import numpy as np
from scipy.special import gammaln

from ilf._utils.jit import kernel
from ilf._utils.parallel import Workers
from ilf._utils.settings import check_whole, seed_from
from ilf.data.levels import joint_codes
from ilf.independence.base import Evidence, IndependenceTest, Indices
from ilf.independence.counts import CountTest, as_indices

#: With this many hits, the p-value's relative error is under a fifth.
_ENOUGH_HITS = 30
#: Shuffling is skipped where fewer hits than this are expected.
_NO_CHANCE = 1e-6


class PermutationTest(IndependenceTest):
    """Shuffle one side within each stratum, and count how often G reaches the observed value.

    Shuffling stops at 30 such hits (the sequential p-value of Besag and Clifford, 1991). With no
    hit at all, the p-value would stop at 1 / (n_permutations + 1), too high for any correction.
    It then continues as the sp-mi tail, but never below the probability of the observed table.

    Parameters
    ----------
    n_permutations : int, default 2000
        The most shuffles for one query.
    bins : int, optional
        As in `CountTest`.
    random_state : int, optional
        A query's shuffles depend only on this and on the query. By default the decomposer's seed.

    Examples
    --------
    >>> from ilf.independence import Variables
    >>> data = Variables.from_data(None, [[0, 0], [1, 1]] * 10)
    >>> bool(PermutationTest().bind(data).test([0], [1]).p_value < 0.001)
    True
    """

    name = "permutation"
    takes_missing_labels = True

    def __init__(
        self, n_permutations: int = 2000, bins: int | None = None, random_state: int | None = None
    ) -> None:
        self.n_permutations = n_permutations
        self.bins = bins
        self.random_state = random_state

    def prepare(self, workers: Workers) -> None:
        check_whole("n_permutations", self.n_permutations, 1)
        self._seed = seed_from(self.random_state)
        self._counts = CountTest("sp-mi", self.bins).bind(self.variables, workers)
        self.n_binned_features = self._counts.n_binned_features

    def test(self, a: Indices, b: Indices, given: Indices = ()) -> Evidence:
        evidence = self._counts.test(a, b, given)
        if evidence.statistic == 0:
            return evidence
        groups = [*sorted([sorted(a), sorted(b)]), sorted(given)]
        rows = self.variables.rows_with([*a, *b, *given])
        codes = [joint_codes(self._counts.levels, as_indices(group))[0][rows] for group in groups]
        log_tail = max(evidence.log_p, _log_table_probability(*codes))
        hits = 0
        tries = self.n_permutations
        if log_tail > math.log(_NO_CHANCE / tries):
            rng = np.random.default_rng([self._seed, *(v for group in groups for v in group)])
            order = np.lexsort((codes[0], codes[2]))
            hits, tries = _count_hits(*(column[order] for column in codes), tries, rng)
        if hits == _ENOUGH_HITS:
            return evidence._replace(log_p=math.log(hits / tries))
        log_p = math.log((hits + 1) / (tries + 1))
        return evidence._replace(log_p=log_p if hits else min(log_p, log_tail))


def _log_table_probability(a: np.ndarray, b: np.ndarray, stratum: np.ndarray) -> float:
    """The chance that a shuffle gives exactly the observed counts."""

    def log_factorials(*columns: np.ndarray) -> float:
        cell = np.zeros(len(stratum), dtype=np.int64)
        for column in (stratum, *columns):
            cell = np.unique(cell * (int(column.max()) + 1) + column, return_inverse=True)[1]
        return float(gammaln(np.bincount(cell) + 1).sum())

    return log_factorials(a) + log_factorials(b) - log_factorials() - log_factorials(a, b)


@kernel
def _count_hits(
    a: np.ndarray, b: np.ndarray, stratum: np.ndarray, most_tries: int, rng: np.random.Generator
) -> tuple[int, int]:
    """Rows come sorted by stratum, then by a. With fixed margins, G rises with sum n log n."""
    counts = np.arange(len(a) + 1)
    n_log_n: np.ndarray = counts * np.log(np.maximum(counts, 1))
    in_cell = np.zeros(b.max() + 1, dtype=np.int64)
    observed = 0.0
    hits = 0
    for attempt in range(most_tries + 1):
        total = 0.0
        start = 0
        for row in range(len(a)):
            in_cell[b[row]] += 1
            if row + 1 == len(a) or a[row + 1] != a[row] or stratum[row + 1] != stratum[row]:
                for level in b[start : row + 1]:
                    total += n_log_n[in_cell[level]]
                    in_cell[level] = 0
                start = row + 1
        if attempt == 0:
            observed = total * (1 - 1e-12)
        elif total >= observed:
            hits += 1
            if hits == _ENOUGH_HITS:
                return hits, attempt
        start = 0
        for row in range(len(a)):
            if stratum[row] != stratum[start]:
                start = row
            other = start + int(rng.random() * (row - start + 1))
            b[row], b[other] = b[other], b[row]
    return hits, most_tries
