"""A count or a measurement is cut into ranges, and a cut neighbour does not screen off.

In a chain a - b - c, the ends still depend within each range of b. Two things keep that from
passing for a link.

1. A model that is given b's ranges is also given b's normal score within its range.
2. That cannot help among tied values, such as a count's zeros, nor against counting noise. So b is
   also taken for a noisy reading of a hidden normal variable, as in a Gaussian copula. Its range
   gives that variable's mean s, whose reliability λ is E[s²] times 1 less the share of Poisson
   noise. With the precision matrix Ω of the s, and n_b = (1 - λ_b) Ω_bb, the hidden variables have

       Ω'_ac = Ω_ac + Σ_b Ω_ab Ω_bc n_b / ((1 - n_b) Ω_bb).

   A pair's z-score is multiplied by Ω'_ac / Ω_ac, within 0 and 1. Only a neighbour of both counts.

References
----------
Dunn and Smyth (1996), Randomized quantile residuals. Here s is their mean.
Popovic, Warton, Thomson, Hui and Moles (2019), Untangling direct species associations from indirect
mediator species effects with graphical models.
"""

import numpy as np
from scipy import special

from ilf.factors.inside.residuals import EDGE, LabelResiduals
from ilf.marginals.given_labels import Regressors

#: At most this share of a label's variance given the others is put down to noise. Tuned.
_MOST_NOISE = 0.6
#: An Ω_ac within this many standard errors of 0, as that of a U shape, is hardly scaled. Tuned.
_NOISE_Z = 2.0
#: Keeps the correlations of labels that decide each other invertible.
_RIDGE = 1e-3
#: Derived: the variance of a Poisson count's root.
_POISSON_VARIANCE = 0.25


def within_ranges(data: LabelResiduals, labels: list[int]) -> list[Regressors]:
    """A regressor for each of some labels that is cut: its score less the mean of its range."""
    sample = data.sample
    regressors = []
    for label in np.array(labels)[sample.is_cut[labels]]:
        assert sample.scores is not None
        codes = sample.labels[:, label]
        is_known = sample.rows_with([label])
        scores = sample.scores[:, label]
        counts = np.bincount(codes, is_known, sample.n_values[label])
        means = np.bincount(codes, scores * is_known, len(counts)) / counts.clip(1)
        means = means.astype(np.float32)
        expected = means @ data.value_probabilities(label)
        regressors.append(Regressors(((scores - means[codes]) * is_known)[None], expected[None]))
    return regressors


class Attenuation:
    """The correlations of the ordered labels' s, and the cut ones' λ."""

    def __init__(self, data: LabelResiduals) -> None:
        sample = data.sample
        self._is_cut = sample.is_cut
        self._n_rows = data.n_rows
        self._correlations = np.eye(sample.n_labels)
        self._reliabilities = np.ones(sample.n_labels)
        if not sample.is_cut.any():
            return
        means = np.zeros((sample.n_labels, data.n_rows), dtype=np.float32)
        for label in np.flatnonzero(sample.ordered).tolist():
            means[label] = _hidden_means(data, label)
        known = np.array([data.weights * sample.rows_with([j]) for j in range(sample.n_labels)])
        squares = (means**2 @ known.T).clip(EDGE)
        self._correlations = (means * data.weights) @ means.T / np.sqrt(squares * squares.T)
        np.fill_diagonal(self._correlations, 1)
        variances = squares.diagonal() / known.sum(axis=1).clip(EDGE)
        for label in np.flatnonzero(sample.is_cut).tolist():
            self._reliabilities[label] = min(variances[label], 1) * (
                1 - _counting_noise(data, label)
            )

    def shares(self, label: int, neighbours: list[int]) -> np.ndarray:
        """For each neighbour: Ω' / Ω of its tie with the label, given the other neighbours."""
        if not self._is_cut[neighbours].any():
            return np.ones(len(neighbours))
        labels = [label, *neighbours]
        precision = np.linalg.inv(
            self._correlations[np.ix_(labels, labels)] + _RIDGE * np.eye(len(labels))
        )
        own = precision[0, 1:]
        among = precision[1:, 1:]
        noise_share = ((1 - self._reliabilities[neighbours]) * among.diagonal()).clip(
            0, _MOST_NOISE
        )
        factors = noise_share / (1 - noise_share) / among.diagonal()
        through_others = (own * factors) @ (among - np.diag(among.diagonal()))
        noise = _NOISE_Z**2 * precision[0, 0] * among.diagonal() / self._n_rows
        # This is 1 / Ω_ac, but fades to 0 where Ω_ac is within its noise.
        inverse = own / (own**2 + noise)
        return np.asarray((1 + through_others * inverse).clip(0, 1))


def _counting_noise(data: LabelResiduals, label: int) -> float:
    """The share of a label's variance given x that is Poisson noise, on the scale of roots.

    Small counts are the ranks of their distinct values. Those of a measurement spread so far that
    the share is about 0.
    """
    assert data.sample.scores is not None
    is_known = data.sample.rows_with([label])
    _, counts = np.unique(data.sample.scores[is_known, label], return_inverse=True)
    roots = np.sqrt(counts)
    codes = data.sample.labels[is_known, label]
    p = data.value_probabilities(label)[:, is_known]
    means = np.bincount(codes, roots, len(p)) / np.bincount(codes, minlength=len(p)).clip(1)
    variance = np.mean((roots - means @ p) ** 2)
    return float(_POISSON_VARIANCE / max(variance, _POISSON_VARIANCE))


def _hidden_means(data: LabelResiduals, label: int) -> np.ndarray:
    """The mean of a standard normal between the quantiles that bound each row's value, given x."""
    codes = data.sample.labels[:, label]
    p = data.value_probabilities(label).astype(np.float64)
    rows = np.arange(data.n_rows)
    own = p[codes, rows].clip(EDGE)
    upper = p.cumsum(axis=0)[codes, rows]
    bounds = special.ndtri(np.stack([upper - own, upper]).clip(0, 1))
    at_lower, at_upper = np.exp(-(bounds**2) / 2) / np.sqrt(2 * np.pi)
    return np.asarray((at_lower - at_upper) / own * data.sample.rows_with([label]))
