"""Labels that drift along the rows. Two independent drifts correlate by chance, and make edges.

The cure is prewhitening (Haugh, 1976): a label that its own earlier rows predict is tested given
them. Its model gains the residuals' running means u_h, over the last h = 1, 4, 16, ... rows:

    logit p' = logit p + a + b logit p + Σ_h c_h u_h.

Each new residual then has mean 0 given the past, and the products of two labels' residuals are
uncorrelated from row to row. The past leaves out the row's own run of one group, which the design
effect covers.

In a table that is sorted by its labels, or cycles through them, the order is their effect, and
conditioning on it would make and hide edges. Such a table is left as it is.

References
----------
Haugh (1976). Checking the independence of two covariance-stationary time series. Journal of the
American Statistical Association 71.
"""

from dataclasses import replace

import numpy as np

from ilf._numerics.newton import fit_logistic
from ilf._utils.jit import kernel
from ilf._utils.notes import Note
from ilf._utils.text import listing
from ilf.data.row_order import cycles_through_labels, is_sorted_by_labels
from ilf.data.sample import Sample
from ilf.marginals.protocol import Marginals, probabilities

#: A label drifts if a running mean predicts its residuals with this z-score. By convention about
#: one steady label in a thousand passes; a weaker drift cannot make an edge.
_LEAST_Z = 3.5
_SPAN_STEP = 4
#: The precisions of a and b, and of each c. Weak ridges that keep a sticky label's fit finite.
_PRECISION = 1.0
_MEAN_PRECISION = 0.1


def without_drift(sample: Sample, models: Marginals) -> Marginals:
    """The same models, with each drifting label's given its earlier rows too."""
    tested = models.within or models
    answers = models.dichotomies.sample
    past = _Past(sample)
    weights = np.ones(sample.n_rows) if sample.weights is None else sample.weights
    weights = (weights / weights.mean()).astype(np.float32)
    drifting = [
        k
        for k, y in enumerate(answers.labels.T)
        if past.predicts(y, tested.p[k], weights * answers.rows_with([k]))
    ]
    if not drifting or is_sorted_by_labels(sample) or cycles_through_labels(sample):
        return models
    p = tested.p.copy()
    quarter_p = tested.quarter_p.copy()
    is_every_fourth = np.arange(sample.n_rows) % 4 == 0
    for k in drifting:
        y = np.ascontiguousarray(answers.labels[:, k])
        own = weights * answers.rows_with([k])
        p[k] = past.refit(y, p[k], own, remembered=own)
        quarter_p[k] = past.refit(y, quarter_p[k], own, remembered=own * is_every_fourth)
    if models.within is not None:
        return replace(models, within=models.within._replace(p=p, quarter_p=quarter_p))
    return replace(models, p=p, quarter_p=quarter_p)


def drift_notes(sample: Sample, models: Marginals, steady: Marginals) -> tuple[Note, ...]:
    """Name the labels that `without_drift` changed: X is not all that their tests are given."""
    if steady is models:
        return ()
    has_changed = ((steady.within or steady).p != (models.within or models).p).any(axis=1)
    labels = np.unique(models.dichotomies.owner[has_changed])
    text = (
        f"Drift along the rows in {listing(sample.names[j] for j in labels)}: edges and links are "
        "tested given the earlier rows too. A pair's counts and odds ratio still include any "
        "shared trend; a link's ratio does not. To have the order ignored, shuffle the rows."
    )
    return (Note(text),)


class _Past:
    """Exponentially weighted sums over the rows before each row, or before its run of one group."""

    def __init__(self, sample: Sample) -> None:
        n_spans = max(int(np.log(sample.n_rows) / np.log(_SPAN_STEP)), 1)
        self._decays = 1 - 1 / _SPAN_STEP ** np.arange(n_spans)
        self._start = np.arange(sample.n_rows)
        if sample.groups is not None:
            self._start = np.maximum.accumulate(
                self._start * (np.diff(sample.groups, prepend=-1) != 0)
            )
        self._groups = sample.groups
        self._run_starts = np.unique(self._start)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """(spans, rows)"""
        sums = np.empty((len(self._decays), len(values)), dtype=np.float32)
        _fill_running_sums(sums, values, self._decays, np.zeros_like(self._decays))
        return sums if self._groups is None else sums.take(self._start, axis=1)

    def predicts(self, y: np.ndarray, p: np.ndarray, weights: np.ndarray) -> bool:
        """The score test of each running sum, under the larger of two variances."""
        variances = weights * p * (1 - p)
        residuals = weights * (y - p)
        residuals -= variances * (residuals.sum() / (variances.sum() + 1e-9))
        sums = self.sums(residuals)
        products = sums * residuals
        if self._groups is not None:
            products = np.add.reduceat(products, self._run_starts, axis=1)
        variance = np.maximum((products**2).sum(axis=1), sums**2 @ (weights * variances))
        return bool((products.sum(axis=1) > _LEAST_Z * np.sqrt(variance + 1e-9)).any())

    def refit(
        self, y: np.ndarray, p: np.ndarray, weights: np.ndarray, remembered: np.ndarray
    ) -> np.ndarray:
        """p', with the earlier rows weighted by ``remembered``.

        u = Σ (y - p) / (Σ p (1 - p) + 1) is the logit's recent shift, under a normal prior.
        """
        p = p.clip(1e-6, 1 - 1e-6)
        logits = np.log(p / (1 - p))
        means = self.sums(remembered * (y - p)) / (self.sums(remembered * p * (1 - p)) + 1)
        columns = np.vstack([np.ones_like(logits), logits - logits.mean(), means])
        precision = np.array([_PRECISION, _PRECISION, *[_MEAN_PRECISION] * len(means)])
        return probabilities(fit_logistic(columns, y, precision, logits, weights=weights).logits)


@kernel
def _fill_running_sums(
    sums: np.ndarray, values: np.ndarray, decays: np.ndarray, running: np.ndarray
) -> None:
    """s_i = decay · s_(i-1) + value_(i-1), for each decay."""
    for row in range(len(values)):
        for span in range(len(decays)):
            sums[span, row] = running[span]
            # The constant keeps a long run of zeros from going subnormal, which is slow.
            running[span] = decays[span] * running[span] + values[row] + 1e-15
