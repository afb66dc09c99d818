"""A view of a backend in which some variables are always given."""

import numpy as np

from ilf.independence.base import Evidence, IndependenceTest, Indices


class Conditioned(IndependenceTest):
    """Add ``always`` to what every query of a bound test is given."""

    def __init__(self, test: IndependenceTest, always: Indices) -> None:
        self._test = test
        self._always = np.asarray(always, dtype=np.int64)
        self.variables = test.variables
        self.is_oracle = test.is_oracle

    def test(self, a: Indices, b: Indices, given: Indices = ()) -> Evidence:
        return self._test.test(a, b, self._with(given))

    def test_many(self, a: Indices, candidates: Indices, given: Indices = ()) -> Evidence:
        return self._test.test_many(a, candidates, self._with(given))

    def strongest(
        self, a: Indices, candidates: Indices, given: Indices, alpha: float
    ) -> int | None:
        return self._test.strongest(a, candidates, self._with(given), alpha)

    def _with(self, given: Indices) -> np.ndarray:
        return np.concatenate([np.asarray(given, dtype=np.int64), self._always])
