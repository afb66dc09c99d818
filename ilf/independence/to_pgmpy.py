"""Any backend as a test for pgmpy's PC."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from ilf._utils.errors import InputError
from ilf._utils.settings import seed_from
from ilf._utils.text import listing
from ilf.data.design import as_dense
from ilf.data.features import read_features
from ilf.data.sample import Sample
from ilf.independence.backends import make_backend
from ilf.independence.base import IndependenceTest


class TestForPgmpy:
    """The callable that `as_pgmpy_test` returns."""

    def __init__(self, test: IndependenceTest) -> None:
        self._test = test
        self._number = {str(name): v for v, name in enumerate(test.variables.names)}

    def __call__(
        self, X: Hashable, Y: Hashable, Z: Iterable[Hashable] = (), significance_level: float = 0.05
    ) -> bool:
        """Whether the column X is independent of the column Y, given the columns Z."""
        names = [str(name) for name in (X, Y, *Z)]
        if unknown := [name for name in names if name not in self._number]:
            raise InputError(f"The data of this test have no column {listing(unknown)}.")
        a, b, *given = (self._number[name] for name in names)
        evidence = self._test.test([min(a, b)], [max(a, b)], sorted(given))
        # PC reads these two when it orients by p-value or by effect.
        self.p_value_ = float(evidence.p_value)
        self.effect_size_ = float(evidence.effect)
        return bool(evidence.p_value > significance_level)


def as_pgmpy_test(
    data: Any,
    test: str | IndependenceTest = "sp-mi",
    *,
    bins: int | None = None,
    random_state: Any = None,
) -> TestForPgmpy:
    """Bind a backend to a frame, for ``pgmpy.causal_discovery.PC(ci_test=...)``.

    Parameters
    ----------
    data : DataFrame
    test, bins, random_state
        As in `ilf.ILFDecomposer`.

    Returns
    -------
    callable
        Takes two columns' names and a list of others, and says whether the two are independent.

    Examples
    --------
    >>> import pandas as pd
    >>> as_pgmpy_test(pd.DataFrame({"a": [0, 1] * 10, "b": [0, 1] * 10}))("a", "b", [])
    False
    """
    features, schema = read_features(data)
    is_bit = np.ravel((features != 0).sum(axis=0) == (features == 1).sum(axis=0))
    backend = make_backend(test, bins, seed_from(random_state))
    if backend.needs_binary_labels and not is_bit.any():
        raise InputError(f"The {backend.name} test needs a binary column. Use test='sp-mi'.")
    # Binary columns go in as labels, which is what the residual test can model.
    bits = np.flatnonzero(is_bit)
    rest = np.flatnonzero(~is_bit)
    labels = as_dense(features[:, bits]).astype(np.uint8)
    names = tuple(schema.names[j] for j in (*bits, *rest))
    variables = Sample(labels, features[:, rest], schema.categorical[rest], names)
    return TestForPgmpy(backend.bind(variables))
