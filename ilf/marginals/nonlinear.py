"""Stack a network and trees into the common labels' models, if one fold shows that they gain."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from ilf._numerics.logistic import base_logits, log_losses, sigmoid
from ilf._numerics.stacking import gains_from
from ilf._numerics.tails import normal_log_tails
from ilf._utils.parallel import Workers
from ilf.data.binning import quantiles
from ilf.data.folds import MOST_VALIDATION_ROWS, Fold
from ilf.marginals.boosting import MOST_LABELS, boost, quantile_bins
from ilf.marginals.network import Network, fit_network
from ilf.marginals.screening import most_used_columns, relevant_columns
from ilf.marginals.training import FULL, QUARTER, LabelFit, Training

# The thresholds of this file were tuned on the synthetic generators.
_MOST_NETWORK_COLUMNS = 64
_MOST_TREE_COLUMNS = 40
#: A feature is a label's if the network gains this log-likelihood, and needs it with this z-score.
_CLEAR_GAIN = 4
_CLEAR_Z = 3
_MOST_IMPORTANCE_ROWS = 4000
#: Trees are first tried on at most so many rows, which bounds the time.
_MOST_PROBE_ROWS = 35_000
#: A model is worth fitting in all folds if it removes a bias of this many standard errors.
_MATERIAL_BIAS = 0.2
#: A column has a long tail if its 99% range is this many times its middle 55%. A normal one's is
#: 3.3.
_LONG_TAIL = 5.5
_FEWEST_DISTINCT_KNOTS = 15


class _Batch(NamedTuple):
    """Labels that share trees: each one's fit so far, and its paired logits from the network."""

    labels: list[int]
    fits: list[LabelFit]
    network: list[np.ndarray]


class _NetworkData(NamedTuple):
    X: np.ndarray
    Y: np.ndarray
    weights: np.ndarray | None


def improve(fits: list[LabelFit], training: Training, workers: Workers) -> None:
    """Update the common labels' fits in place."""
    labels = training.common_labels()
    if not labels:
        return
    networks = _network_logits(fits, training, workers)
    features = [fit.features for fit in fits]
    # Labels with the same strongest feature are the likeliest to share a tree's splits.
    labels.sort(key=lambda j: min(features[j], key=features[j].__getitem__, default=-1))
    batches = [
        _Batch(some.tolist(), [fits[j] for j in some], [networks[j] for j in some if networks])
        for some in np.array_split(labels, -(-len(labels) // MOST_LABELS))
    ]
    improved = workers.map("Fitting trees", _with_trees, batches, training)
    for label, logits in zip(labels, chain(*improved), strict=True):
        fits[label] = fits[label]._replace(logits=logits)


def _validation_rows(training: Training) -> np.ndarray:
    return training.folds[0].validation[:MOST_VALIDATION_ROWS]


def _gains(
    labels: list[int], probed: np.ndarray, models: Sequence[np.ndarray], training: Training
) -> np.ndarray:
    """The log-likelihood that logits on the first fold, (rows, labels), add to each model."""
    rows = _validation_rows(training)
    gains = [
        gains_from(
            probed[: len(rows), some].T,
            np.stack([models[k][FULL].take(rows) for k in some]),
            *training.cells(np.take(labels, some), rows),
        )
        for some in training.batches(np.arange(len(labels)))
    ]
    return np.concatenate(gains)


def _are_material(gains: np.ndarray, training: Training) -> bool:
    """Whether the gains, in sum or at their best, are beyond chance and could make a false edge."""
    # Two models that each miss a log-likelihood g share a covariance of up to 2 g v, for a label
    # variance v, against a standard error of v √rows. The fold has a fifth of the rows, so its
    # gain g hides a bias of 10 g / √rows standard errors.
    material = _MATERIAL_BIAS * np.sqrt(5 * len(_validation_rows(training))) / 10
    # By chance each gain has mean 0 and deviation 0.7, and their maximum grows like log(labels).
    chance_sum = 2 + 1.5 * np.sqrt(len(gains))
    chance_best = _CLEAR_GAIN + np.log(len(gains))
    in_sum = gains.sum() > max(chance_sum, material * len(gains))
    return bool(in_sum or gains.max() > chance_best + 2 * material)


def _residuals(label: int, fit: LabelFit, training: Training) -> np.ndarray:
    weights = training.weights(slice(None), label)
    residuals = training.labels[:, label] - sigmoid(fit.logits[FULL])
    return residuals if weights is None else residuals * weights


def _network_data(columns: np.ndarray, training: Training) -> _NetworkData:
    X = np.empty((len(columns), len(training.labels)), dtype=np.float32)
    for own, column in zip(X, columns, strict=True):
        own[:] = _without_long_tail(training.terms.column(column), training.rows)
    labels = training.common_labels()
    Y = np.ascontiguousarray(training.labels[:, labels])
    return _NetworkData(np.ascontiguousarray(X.T), Y, training.weights(slice(None), labels))


def _network_logits(
    fits: list[LabelFit], training: Training, workers: Workers
) -> dict[int, np.ndarray]:
    """Each common label's paired logits, if one fold gains. Its features are added to ``fits``."""
    labels = training.common_labels()
    residuals = np.array([_residuals(j, fits[j], training) for j in labels])
    features = [fits[j].features for j in labels]
    columns = relevant_columns(features, residuals, training, _MOST_NETWORK_COLUMNS)
    if len(columns) == 0:
        return {}
    data = _network_data(columns, training)
    probe = fit_network(training.folds[0], data.X, data.Y, data.weights, training.seed)
    rows = _validation_rows(training)
    probed = probe.logits(data.X[rows])
    gains = _gains(labels, probed, [fits[j].logits for j in labels], training)
    if not _are_material(gains, training):
        return {}
    sources = training.terms.source[columns]
    importances = _importances(probe, data, rows[:_MOST_IMPORTANCE_ROWS], sources)
    for feature, z in importances.items():
        for k in np.flatnonzero((gains > _CLEAR_GAIN) & (z > _CLEAR_Z)):
            fits[labels[k]].features.setdefault(feature, float(normal_log_tails(z[k])))
    shared = data.X, data.Y, data.weights, training.seed, probe.n_steps
    others = workers.map("Fitting networks", fit_network, training.folds[1:], *shared)
    parts = [
        network.logits(data.X[fold.predict])
        for network, fold in zip([probe, *others], training.folds, strict=True)
    ]
    return dict(zip(labels, training.gather(parts), strict=True))


def _without_long_tail(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Normal scores for a continuous column with a long tail, on which a network learns slowly."""
    scores = np.linspace(-3, 3, 25)
    knots = quantiles(values[rows[:: 1 + len(rows) // 5000]], ndtr(scores))
    is_long_tailed = knots[-3] - knots[2] > _LONG_TAIL * (knots[15] - knots[9])
    if not is_long_tailed or len(np.unique(knots)) < _FEWEST_DISTINCT_KNOTS:
        return values
    return np.interp(values, knots, scores).astype(np.float32)


def _importances(
    network: Network, data: _NetworkData, rows: np.ndarray, sources: np.ndarray
) -> dict[int, np.ndarray]:
    """Permutation importance: the z-score of the loss that shuffling a feature adds to a label."""
    X = data.X[rows]
    Y = data.Y[rows]
    weights = 1 if data.weights is None else data.weights[rows]
    before = log_losses(network.logits(X), Y)
    is_read = network.layers[0][:-1].any(axis=1)
    z = {}
    for feature in np.unique(sources[is_read]).tolist():
        shuffled = np.where(sources == feature, np.roll(X, len(X) // 2, axis=0), X)
        added = weights * (log_losses(network.logits(shuffled), Y) - before)
        z[feature] = added.sum(axis=0) / np.sqrt((added**2).sum(axis=0) + 1)
    return z


def _with_trees(batch: _Batch, training: Training) -> np.ndarray:
    """Stack some labels' models. If trees can still correct the stack, add trees."""
    labels = batch.labels
    models = [np.stack([fit.logits for fit in batch.fits])]
    if batch.network:
        models.append(np.stack(batch.network))
    stacked = training.stack(labels, models) if batch.network else models[0]
    columns = most_used_columns([fit.features for fit in batch.fits], training, _MOST_TREE_COLUMNS)
    if len(columns) == 0:
        return stacked
    bins = quantile_bins(training, columns, training.rows)
    Y = np.ascontiguousarray(training.labels[:, labels])
    weights = training.weights(slice(None), labels)
    base = np.broadcast_to(base_logits(Y, weights)[:, None, None], (len(labels), 2, len(Y)))
    train = training.folds[0].train
    probe = Fold(train[:: 1 + len(train) // _MOST_PROBE_ROWS], _validation_rows(training))
    probed = boost(bins, Y, base[:, FULL].T, probe, weights)
    if probed is None or not _are_material(
        _gains(labels, probed, list(stacked), training), training
    ):
        return stacked

    if len(training.rows) < len(Y):
        bins = quantile_bins(training, columns, slice(None))
    # Trees from the base rates find sharp edges best, and a second set mends what the stack lacks.
    fresh = _tree_logits(bins, Y, weights, base, training)
    stacked = training.stack(labels, [*models, fresh])
    corrected = _tree_logits(bins, Y, weights, stacked, training)
    return training.stack(labels, [stacked, corrected])


def _tree_logits(
    bins: np.ndarray,
    Y: np.ndarray,
    weights: np.ndarray | None,
    starts: np.ndarray,
    training: Training,
) -> np.ndarray:
    """Paired logits from trees that are added to the paired logits ``starts``."""
    parts = []
    for fold in training.folds:
        start = starts[:, QUARTER if fold is training.quarter else FULL].T
        boosted = boost(bins, Y, start, fold, weights)
        parts.append(start[fold.predict] if boosted is None else boosted)
    return training.gather(parts)
