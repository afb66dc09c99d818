"""Label models from the probabilities of the user's own model."""

import numpy as np
from scipy.special import logit, ndtri

from ilf._numerics.logistic import base_logits
from ilf._numerics.newton import fit_logistic
from ilf._utils.parallel import Workers
from ilf.data.sample import Sample
from ilf.marginals.protocol import Marginals
from ilf.marginals.training import LabelFit, Training

#: A curve gets a knot for each so many rows of the label's rarer value, within these limits.
#: Conventions.
_ROWS_PER_KNOT = 40
_FEWEST_KNOTS = 2
_MOST_KNOTS = 12
#: The precisions of the intercept, of the straight terms and of the bends. Tuned on synthetic
#: distortions: temperatures, shifts, powers and clipping.
_PRECISIONS = 0.01, 0.1, 1.0
#: The knots lie evenly between these normal scores, which hold 99% of the rows.
_OUTER_SCORE = 2.5
_EDGE = 1e-12


class Recalibrated:
    """logit P(y) = f(p), for a linear spline f of each label's given probability p, cross-fitted.

    Two labels whose probabilities are both too timid, or too bold, have residuals that correlate.
    After recalibration only what the model does not know can make an edge.
    """

    def held_out(self, sample: Sample, seed: int, workers: Workers) -> Marginals:
        training = Training(sample, seed)
        labels = range(sample.n_labels)
        fits = workers.map("Recalibrating", _fit, labels, sample.probabilities, training)
        return training.marginals(fits)


def _fit(label: int, given: np.ndarray, training: Training) -> LabelFit:
    y = training.labels[:, label]
    n_knots = min(y.sum(), len(y) - y.sum()) // _ROWS_PER_KNOT
    columns = _basis(given[:, label], int(np.clip(n_knots, _FEWEST_KNOTS, _MOST_KNOTS)))
    precision = np.repeat(_PRECISIONS, [1, 3, len(columns) - 4])
    offset = float(base_logits(y[:, None], training.weights(slice(None), [label]))[0])
    parts = []
    for fold in training.folds:
        rows, weights = training.known(label, fold.train)
        fit = fit_logistic(columns.take(rows, axis=1), y[rows], precision, offset, None, weights)
        parts.append((offset + fit.coefficients @ columns[:, fold.predict])[:, None])
    return LabelFit(training.gather(parts)[0], {})


def _basis(p: np.ndarray, n_knots: int) -> np.ndarray:
    """Ones; p as it is, as a logit and as a normal score; and bends of that score."""
    _, position, counts = np.unique(p, return_inverse=True, return_counts=True)
    scores = ndtri((np.cumsum(counts) - counts / 2) / len(p))[position]
    straight = np.array([p, logit(p.clip(_EDGE, 1 - _EDGE)), scores])
    straight -= straight.mean(axis=1, keepdims=True)
    straight /= straight.std(axis=1, keepdims=True) + 1e-9
    knots = np.linspace(-_OUTER_SCORE, _OUTER_SCORE, n_knots + 2)[1:-1, None]
    bends = np.maximum(np.where(knots < 0, knots - scores, scores - knots), 0)
    return np.vstack([np.ones(len(p)), straight, bends]).astype(np.float32, order="C")
