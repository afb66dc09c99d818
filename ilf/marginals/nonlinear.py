"""Try a network and trees on one fold, and blend them in where that fold shows a gain."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from ilf._numerics.lanes import LANES
from ilf._numerics.logistic import base_logits, log_losses
from ilf._numerics.stacking import gain_from
from ilf._numerics.tails import normal_log_tail
from ilf._utils.parallel import Workers
from ilf.data.binning import quantiles
from ilf.data.folds import MOST_CHECK_ROWS
from ilf.marginals.boosting import boost, quantile_bins
from ilf.marginals.network import Network, fit_network
from ilf.marginals.training import LabelFit, Training

#: A label with fewer rows of its rarer value cannot show what a flexible model gains. This and
#: the thresholds below were tuned on the synthetic generators.
_FEWEST_ROWS = 50
_MOST_NETWORK_COLUMNS = 128
_MOST_TREE_COLUMNS = 40
#: A feature is a label's if the network gains this log-likelihood, and needs it with this z-score.
_CLEAR_GAIN, _CLEAR_Z = 4, 3

Features = list[dict[int, float]]


class Probe(NamedTuple):
    """A network fitted to the first fold, and the model matrix's columns that it reads."""

    network: Network
    columns: np.ndarray


def probe_network(features: Features, training: Training) -> Probe | None:
    """None if there is no common label, or no column to read."""
    most = _MOST_NETWORK_COLUMNS // (2 if sparse.issparse(training.X) else 1)
    columns = _columns(training, features, most, pad_to=4 * len(set().union(*features)))
    if len(columns) == 0 or not _common_labels(training):
        return None
    X, Y, weights = _network_data(columns, training)
    return Probe(fit_network(training.folds[0], X, Y, weights, training.seed), columns)


def improve(
    fits: list[LabelFit], probe: Probe | None, training: Training, workers: Workers
) -> None:
    """Update the common labels' fits in place."""
    if not (members := _common_labels(training)):
        return
    networks = {} if probe is None else _network_logits(probe, fits, training, workers)
    features = [fit.features for fit in fits]
    # Labels with the same strongest feature are the likeliest to share a tree's splits.
    members.sort(key=lambda j: min(features[j], key=features[j].__getitem__, default=-1))
    batches = [batch.tolist() for batch in np.array_split(members, -(-len(members) // LANES))]
    models = {j: [fits[j].logits, *networks.get(j, ())] for j in members}
    tasks = [(batch, [models[j] for j in batch], [features[j] for j in batch]) for batch in batches]
    improved = workers.map("Fitting trees", _with_trees, tasks, training)
    for label, logits in zip(members, chain(*improved), strict=True):
        fits[label] = fits[label]._replace(logits=logits)


def _gains(
    members: list[int], probed: np.ndarray, models: Iterable[np.ndarray], training: Training
) -> np.ndarray | None:
    """What logits on the first fold add to each label's model; None if too little to matter."""
    check = training.folds[0].check[:MOST_CHECK_ROWS]
    gains = np.array([
        gain_from(
            logits[: len(check)], [model[0, check]], training.labels[check, label],
            training.weights(check, label),
        )
        for label, logits, model in zip(members, probed.T, models, strict=True)
    ])  # fmt: skip
    # Two models that each miss a log-likelihood g share a covariance of up to 2 g v, for a label
    # variance v, against a standard error of v sqrt(rows). The fold has a fifth of the rows, so
    # its gain g hides a bias of 10 g / sqrt(rows) standard errors. A fifth of one is material.
    material = 0.02 * np.sqrt(len(check) * 5)
    # By chance each gain has mean 0 and deviation 0.7, and their maximum grows like log(labels).
    if gains.sum() > max(2 + 1.5 * np.sqrt(len(gains)), material * len(gains)):
        return gains
    if gains.max() > _CLEAR_GAIN + np.log(len(gains)) + 2 * material:
        return gains
    return None


def _common_labels(training: Training) -> list[int]:
    return np.flatnonzero(training.rarer_counts() >= _FEWEST_ROWS).tolist()


def _network_data(columns: np.ndarray, training: Training) -> tuple[Any, ...]:
    X = np.empty((len(training.labels), len(columns)), dtype=np.float32)
    for first in range(0, len(columns), 16):
        some = map(training.terms.column, columns[first : first + 16])
        X[:, first : first + 16] = np.transpose([_evened(own, training.rows) for own in some])
    members = _common_labels(training)
    return (
        X,
        np.ascontiguousarray(training.labels[:, members]),
        training.weights(slice(None), members),
    )


def _network_logits(
    probe: Probe, fits: list[LabelFit], training: Training, workers: Workers
) -> dict[int, list[np.ndarray]]:
    (network, columns), members, (first, *others) = probe, _common_labels(training), training.folds
    X, Y, weights = _network_data(columns, training)
    check = first.check[:MOST_CHECK_ROWS]
    gains = _gains(members, network.logits(X[check]), (fits[j].logits for j in members), training)
    if gains is None:
        return {}
    check, sources = check[:4000], training.terms.source[columns]
    counts = 1 if weights is None else weights[check]
    for feature, z in _importances(network, X[check], Y[check], counts, sources).items():
        for k in np.flatnonzero((gains > _CLEAR_GAIN) & (z > _CLEAR_Z)):
            fits[members[k]].features.setdefault(feature, normal_log_tail(float(z[k])))
    shared = X, Y, weights, training.seed, network.n_steps
    networks = [network, *workers.map("Fitting networks", fit_network, others, *shared)]
    parts = [net.logits(X[s.predict]) for net, s in zip(networks, training.folds, strict=True)]
    return {label: [model] for label, model in zip(members, training.gather(parts), strict=True)}


def _evened(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Normal scores for a continuous column with a long tail, on which a network learns slowly."""
    scores = np.linspace(-3, 3, 25)
    knots = quantiles(values[rows[:: 1 + len(rows) // 5000]], ndtr(scores))
    # The 99% range of a normal column is 3.3 times its middle 55%.
    is_long_tailed = knots[-3] - knots[2] > 5.5 * (knots[15] - knots[9])
    if not is_long_tailed or len(np.unique(knots)) < 15:
        return values
    return np.interp(values, knots, scores).astype(np.float32)


def _columns(training: Training, features: Features, most: int, pad_to: int = 0) -> np.ndarray:
    """All columns if there are few; otherwise those of the features that most labels use."""
    if training.X.shape[1] <= most:
        return np.arange(training.X.shape[1])
    uses = Counter(feature for found in features for feature in found)
    popularity = np.array([uses[feature] for feature in training.terms.source.tolist()])
    n_columns = min(most, max(pad_to, np.count_nonzero(popularity)))
    return np.argsort(-popularity, kind="stable")[:n_columns]


def _importances(
    network: Network, X: np.ndarray, Y: np.ndarray, weights: Any, sources: np.ndarray
) -> dict[int, np.ndarray]:
    """Permutation importance: the z-score of the loss that shuffling a feature adds to a label."""
    before, z = log_losses(network.logits(X), Y), {}
    for feature in np.unique(sources[network.layers[0][:-1].any(axis=1)]).tolist():
        shuffled = np.where(sources == feature, np.roll(X, len(X) // 2, axis=0), X)
        added = weights * (log_losses(network.logits(shuffled), Y) - before)
        z[feature] = added.sum(axis=0) / np.sqrt((added**2).sum(axis=0) + 1)
    return z


def _with_trees(
    task: tuple[list[int], list[list[np.ndarray]], Features], training: Training
) -> list[np.ndarray]:
    """Blend some labels' models. If trees can still correct the blend, add trees of their own."""
    batch, models, features = task
    blended = [
        own[0] if len(own) == 1 else training.blend(j, own)
        for j, own in zip(batch, models, strict=True)
    ]
    columns = _columns(training, features, _MOST_TREE_COLUMNS)
    if len(columns) == 0:
        return blended
    bins, Y = quantile_bins(training, columns), np.ascontiguousarray(training.labels[:, batch])
    weights, start = training.weights(slice(None), batch), np.stack(blended)[:, 0].T
    probed = boost(bins, Y, start, training.folds[0], weights)
    if probed is None or _gains(batch, probed, blended, training) is None:
        return blended
    base = np.broadcast_to(base_logits(Y, weights)[:, None, None], (len(batch), 2, len(Y)))
    fresh = _tree_logits(bins, Y, weights, base, training)
    blended = [
        training.blend(j, [*own, new]) for j, own, new in zip(batch, models, fresh, strict=True)
    ]
    corrected = _tree_logits(bins, Y, weights, np.stack(blended), training)
    return [training.blend(j, [*both]) for j, *both in zip(batch, blended, corrected, strict=True)]


def _tree_logits(
    bins: np.ndarray, Y: np.ndarray, weights: Any, starts: np.ndarray, training: Training
) -> np.ndarray:
    parts = []
    for fold in training.folds:
        start = starts[:, int(fold is training.folds[-1])].T
        boosted = boost(bins, Y, start, fold, weights)
        parts.append(start[fold.predict] if boosted is None else boosted)
    return training.gather(parts)
