"""Three labels that depend only together, as in a parity: no pair of them shows it.

If any of three labels is independent of the other two given X, then Σ e_a e_b e_c has mean 0. So
each label takes the `covariance` test against the product of the other two's residuals, and the
largest of the three p-values counts. A rough z-score first screens all the triples.
"""

import math

import numpy as np

from ilf.independence.base import TripleTest
from ilf.independence.residual.covariance import covariance_tests
from ilf.independence.residual.design_effects import RowDesign
from ilf.independence.residual.residuals import Residuals, Scores

#: Triples are searched among this many labels: those whose residuals vary most.
MOST_LABELS = 100
#: The screen reads this many rows times labels cubed, which bounds the time: 5,000 rows of 100.
_SCREENED_CELLS = 5e9
#: A smaller rough z-score cannot pass the correction. At most so many triples are tested.
_WORTH_TESTING = 4.0
_MOST_TESTED = 200
#: Keeps labels that never vary from getting a z-score by rounding.
_LEAST_VARIANCE = 1e-3
#: One model's error, times the other two labels' own dependence, also gives a third moment. A
#: convention stands in for the allowance of `model_error`: a parity with 45% noise is this strong.
_LEAST_EFFECT = 0.1


def triple_tests(
    residuals: Residuals, component: np.ndarray, design: RowDesign
) -> list[TripleTest]:
    """The promising triples that lie in more than one component, strongest first."""
    spread = np.einsum("lr,lr->l", residuals.values, residuals.values)
    labels = np.sort(np.argsort(-spread, kind="stable")[:MOST_LABELS])
    sizes = np.bincount(component[labels]).tolist()
    n_triples = math.comb(len(labels), 3) - sum(math.comb(size, 3) for size in sizes)
    if n_triples == 0:
        return []
    n_screened = int(_SCREENED_CELLS / len(labels) ** 3)
    rows = np.sort(np.random.default_rng(0).permutation(len(design.weights))[:n_screened])
    values = residuals.values[np.ix_(labels, rows)] * np.cbrt(design.weights[rows])
    found = []
    for triple in labels[_promising(values, component[labels])]:
        three = residuals.take(triple)
        weights = design.weights * (three.p > 0).all(axis=0)
        effect = _effect(three, weights)
        if effect < _LEAST_EFFECT:
            continue
        log_p = _log_p(three, weights, design, hopeless=-math.log(n_triples))
        log_adjusted = min(log_p + math.log(n_triples), 0.0)
        found.append(TripleTest(tuple(triple.tolist()), log_p, log_adjusted, effect))
    return sorted(found, key=lambda test: test.log_p)


def _promising(values: np.ndarray, component: np.ndarray) -> np.ndarray:
    """The triples with the largest z = Σ a b c / √Σ a² b² c², as (triples, 3)."""
    squares = values**2
    triples = []
    z_scores = []
    for first in range(len(values) - 2):
        later = slice(first + 1, None)
        totals = (values[later] * values[first]) @ values[later].T
        variances = (squares[later] * squares[first]) @ squares[later].T
        z = np.triu(np.abs(totals) / np.sqrt(variances + _LEAST_VARIANCE), 1)
        is_apart = component[later] != component[first]
        others = np.argwhere((z > _WORTH_TESTING) & np.logical_or.outer(is_apart, is_apart))
        triples.append(np.insert(others + first + 1, 0, first, axis=1))
        z_scores.append(z[others[:, 0], others[:, 1]])
    order = np.argsort(-np.concatenate(z_scores), kind="stable")
    return np.asarray(np.concatenate(triples)[order[:_MOST_TESTED]])


def _effect(three: Residuals, weights: np.ndarray) -> float:
    """The mean of e_a e_b e_c, over the product of their standard deviations."""
    variances = three.values**2 @ weights
    moment = three.values.prod(axis=0) @ weights * math.sqrt(weights.sum())
    return min(float(abs(moment) / np.sqrt(variances.prod() + 1e-12)), 1.0)


def _log_p(three: Residuals, weights: np.ndarray, design: RowDesign, hopeless: float) -> float:
    """The largest of the three tests' log p-values; 0 as soon as one is ``hopeless``."""
    wanted = np.ones((1, 1), dtype=bool)
    log_p = -math.inf
    for k in range(3):
        label = Scores.each(three.take(slice(k, k + 1)))
        product = _product(three.take(np.delete(np.arange(3), k)), weights)
        log_p = max(log_p, covariance_tests(label, product, design, wanted).log_p.item())
        if log_p >= hopeless:
            return 0.0
    return log_p


def _product(two: Residuals, weights: np.ndarray) -> Scores:
    """e_b e_c, less the part that two labels have merely by depending on each other.

    For copies, e² = v + (1 - 2p) e. So it is regressed on √(v_b v_c) and on each (1 - 2p) e.
    """
    product = two.values.prod(axis=0) * (weights > 0)
    variances = two.variances.prod(axis=0) * (weights > 0)
    regressors = np.vstack([np.sqrt(variances), (1 - 2 * two.p) * two.values]) * (weights > 0)
    roots = np.sqrt(weights)
    slopes = np.linalg.lstsq((regressors * roots).T, product * roots)[0]
    values = (product - slopes @ regressors)[None]
    zeros = np.zeros_like(values)
    return Scores(
        values,
        p=zeros,
        missed=zeros,
        n_features=np.zeros(1),
        variances=variances[None],
        third_cumulants=zeros,
        terms=[None],
    )
