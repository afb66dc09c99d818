"""The protocol that every test backend follows."""

import copy
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np

from ilf._utils.errors import InputError
from ilf._utils.parallel import Workers
from ilf.data.labels import check_binary, check_complete
from ilf.data.sample import Sample

Indices = Sequence[int] | np.ndarray


class Evidence(NamedTuple):
    """What a test found: numbers for one query, or arrays with an entry per candidate.

    Attributes
    ----------
    log_p : float or ndarray
        The log of the p-value, which stays distinct where the p-value underflows. An oracle gives
        0 for independent and minus infinity for dependent.
    statistic, df : float or ndarray
        The test statistic and its degrees of freedom, where the test has them. With 0 degrees of
        freedom the test could not judge.
    effect : float or ndarray
        The strength of the dependence, from 0 to 1, on the scale of a correlation.
    sign : int or ndarray
        +1 if the two rise together, -1 if they oppose, 0 if neither holds throughout.
    modifier : int or ndarray
        The variable with which the dependence changes, or -1.

    Examples
    --------
    >>> float(Evidence.from_p(0.25, effect=0.1).p_value)
    0.25
    """

    log_p: Any
    statistic: Any = np.nan
    df: Any = np.nan
    effect: Any = np.nan
    sign: Any = 0
    modifier: Any = -1

    @classmethod
    def from_p(cls, p_value: float, **details: Any) -> "Evidence":
        """Wrap a p-value. NaN is no evidence, so it becomes 1.

        Parameters
        ----------
        p_value : float
        **details
            Any other attributes, such as ``effect``.

        Returns
        -------
        Evidence
        """
        with np.errstate(divide="ignore"):
            return cls(0.0 if np.isnan(p_value) else float(np.log(p_value)), **details)

    @classmethod
    def stack(cls, results: Sequence["Evidence"]) -> "Evidence":
        """Join results, single or batched, into arrays."""
        if not results:
            return cls(*np.empty((4, 0)), *np.empty((2, 0), dtype=int))
        sizes = [np.size(result.log_p) for result in results]

        def joined(fields: tuple[Any, ...]) -> np.ndarray:
            pairs = zip(fields, sizes, strict=True)
            return np.concatenate([f if np.ndim(f) else np.full(size, f) for f, size in pairs])

        return cls(*map(joined, zip(*results, strict=True)))

    @property
    def p_value(self) -> Any:
        """The p-value. It underflows to 0 where ``log_p`` does not."""
        return np.exp(self.log_p)

    def take(self, index: Any) -> "Evidence":
        """Some entries of a batched result."""
        return Evidence(*(field[index] if np.ndim(field) else field for field in self))


class TripleTest(NamedTuple):
    """Three labels' test. It is adjusted for all triples, and its effect is from 0 to 1."""

    labels: tuple[int, int, int]
    log_p: float
    log_adjusted: float
    effect: float


class IndependenceTest:
    """Answers "is A independent of B given Z?" about one data set.

    A backend implements `test`, and `prepare` if it has work to do once. The constructor only
    stores settings. `test_many`, `test_pairs` and `strongest` exist to be made faster.

    Attributes
    ----------
    variables : Variables
        The data, once the test is bound.

    Examples
    --------
    >>> import ilf
    >>> class Sceptic(IndependenceTest):
    ...     def test(self, a, b, given=()):
    ...         return Evidence.from_p(1.0)
    >>> ilf.decompose(None, [[0, 0], [1, 1]], test=Sceptic()).factors
    ((0,), (1,))
    """

    #: The answers are facts, not estimates: no label is too rare to judge.
    is_oracle = False
    #: Conditioning on every feature costs no power, so rules need not shrink X first.
    takes_all_features = False
    #: Labels with more than two values are refused.
    needs_binary_labels = False
    #: It heeds ``variables.observed``. Otherwise missing labels are refused.
    takes_missing_labels = False
    #: It heeds ``variables.groups`` and ``variables.weights``. Otherwise they are refused.
    takes_groups_and_weights = False
    #: It tests given ``variables.probabilities``. Otherwise they are refused.
    takes_probabilities = False
    #: `test_groups` is implemented.
    pools_labels = False
    #: How many features lost detail by being cut into bins.
    n_binned_features = 0

    variables: Sample

    @property
    def name(self) -> str:
        """What a result's settings call this test."""
        return type(self).__name__

    def bind(self, variables: Sample, workers: Workers | None = None) -> Self:
        """Make the test ready for one data set.

        Parameters
        ----------
        variables : Variables
        workers : optional
            Given by ilf, to spread the preparation over cores.

        Returns
        -------
        IndependenceTest
            A copy that answers queries about these variables.
        """
        self._check_takes(variables)
        bound = copy.copy(self)
        bound.variables = variables
        bound.prepare(workers or Workers())
        return bound

    def _check_takes(self, sample: Sample) -> None:
        who = f"The {self.name} test"
        instead = "The default test takes them."
        if self.needs_binary_labels:
            check_binary(sample.n_values, sample.names, who, instead)
        if not self.takes_missing_labels:
            check_complete(sample.observed, sample.names, who, "The default test does not.")
        if sample.groups is not None and not self.takes_groups_and_weights:
            raise InputError(f"{who} cannot use groups. {instead} For none, pass groups=False.")
        if sample.weights is not None and not self.takes_groups_and_weights:
            raise InputError(f"{who} cannot use sampling weights. {instead}")
        if sample.probabilities is not None and not self.takes_probabilities:
            raise InputError(f"{who} cannot use a model's probabilities. {instead}")

    def prepare(self, workers: Workers) -> None:
        """Do the work that all queries on ``self.variables`` share.

        Parameters
        ----------
        workers : object
            ilf's pool of threads. A backend may ignore it.
        """

    def test(self, a: Indices, b: Indices, given: Indices = ()) -> Evidence:
        """Test the variables ``a`` jointly against the variables ``b``, given others.

        Parameters
        ----------
        a, b, given : sequence of int
            Variables by number: labels first, then features.

        Returns
        -------
        Evidence
        """
        raise NotImplementedError

    def test_many(self, a: Indices, candidates: Indices, given: Indices = ()) -> Evidence:
        """Test ``a`` against each candidate in turn.

        Parameters
        ----------
        a, candidates, given : sequence of int
            Variables by number, as in `test`.

        Returns
        -------
        Evidence
            With an entry for each candidate.
        """
        return Evidence.stack([self.test(a, [candidate], given) for candidate in candidates])

    def strongest(
        self, a: Indices, candidates: Indices, given: Indices, alpha: float
    ) -> int | None:
        """The first candidate with the least p-value, or None if that exceeds ``alpha``."""
        log_p = self.test_many(a, candidates, given).log_p
        if len(log_p) == 0 or log_p.min() > np.log(alpha):
            return None
        return int(candidates[int(log_p.argmin())])

    def test_pairs(self, workers: Workers) -> Evidence:
        """Test each two labels given all features, in ``np.triu_indices`` order."""
        labels = range(self.variables.n_labels)
        return Evidence.stack(workers.map("Testing pairs", _against_later, labels, self))

    def test_groups(self, groups: Sequence[Sequence[int]]) -> Evidence:
        """Test each two groups of labels given all features, in ``np.triu_indices`` order."""
        raise NotImplementedError

    def test_triples(self, component: np.ndarray) -> list[TripleTest]:
        """Look for three labels that depend only together, and are not yet in one ``component``."""
        return []

    def relevant_features(self, label: int, alpha: float) -> list[int] | None:
        """A label's boundary among the features, if there is a faster way than IAMB's queries."""
        return None


def _against_later(label: int, test: IndependenceTest) -> Evidence:
    later = np.arange(label + 1, test.variables.n_labels)
    return test.test_many([label], later, test.variables.feature_indices)


def by_chain_rule(
    test_pair: Callable[[int, int, list[int]], Evidence], a: Indices, b: Indices, given: Indices
) -> Evidence:
    """Two groups are independent if each pair is, given those before it. Bonferroni joins them."""
    pairs = product(enumerate(a), enumerate(b))
    steps = [test_pair(u, v, [*given, *a[:i], *b[:j]]) for (i, u), (j, v) in pairs]
    best = min(steps, key=lambda step: step.log_p, default=Evidence(0.0))
    return best._replace(log_p=min(best.log_p + np.log(max(len(steps), 1)), 0.0))
