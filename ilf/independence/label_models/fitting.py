"""Fit every kind of label model, out of fold and again on a quarter of the rows, and blend them."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ilf._numerics.logistic import base_logits, log_losses
from ilf._parallel import Workers
from ilf.datasets.design import as_dense
from ilf.independence.label_models.boosting import boost, quantile_bins
from ilf.independence.label_models.inputs import Inputs, Split, cross_splits, quarter_split
from ilf.independence.label_models.network import Network, fit_network
from ilf.independence.label_models.ridge import choose_penalty, ridge_logits
from ilf.independence.label_models.stacking import blend, gain_from
from ilf.independence.label_models.stepwise import Stepwise, fit_stepwise
from ilf.independence.label_models.terms import Terms
from ilf.independence.levels import Levels, levels_of_rows
from ilf.independence.tails import normal_log_tail

FEWEST_ROWS = 12
_LABELS_PER_TASK = 32
_FEWEST_FOR_NONLINEAR = 50
_MOST_NETWORK_COLUMNS = 128
_MOST_TREE_COLUMNS = 48


class LabelModels(NamedTuple):
    """Held-out logits, (labels, rows), and each label's features with their log p-values.

    ``weaker`` comes from the same models given a quarter of the rows. How much the models gained
    from the last three quarters tells how much they still lack.
    """

    logits: np.ndarray
    weaker: np.ndarray
    features: list[dict[int, float]]


@dataclass(frozen=True, eq=False)
class Plan:
    """What all the models' tasks share. The last split is the quarter."""

    inputs: Inputs
    terms: Terms
    labels: np.ndarray
    splits: list[Split]
    quarter_levels: Levels
    seed: int

    @classmethod
    def of(cls, inputs: Inputs, labels: np.ndarray, seed: int) -> "Plan":
        splits = cross_splits(inputs.core, len(labels), seed)
        quarter = quarter_split(splits[0], len(labels), seed)
        levels = levels_of_rows(inputs.levels, np.searchsorted(inputs.core, quarter.train))
        return cls(inputs, Terms(inputs), labels, [*splits, quarter], levels, seed)

    def rarer_counts(self) -> np.ndarray:
        on = self.labels[self.inputs.core].sum(axis=0, dtype=np.int64)
        return np.minimum(on, len(self.inputs.core) - on)

    def gather(self, parts: list[np.ndarray]) -> np.ndarray:
        """From each split's (its rows, labels) to (labels, 2, rows): out of fold, then weaker."""
        both = np.empty((parts[0].shape[1], 2, len(self.labels)), dtype=np.float32)
        for split, part in zip(self.splits[:-1], parts[:-1], strict=True):
            both[:, 0, split.predict] = part.T
        both[:, 1] = both[:, 0]
        both[:, 1, self.splits[-1].predict] = parts[-1].T
        return both

    def __sizeof__(self) -> int:
        return self.inputs.__sizeof__() + self.labels.nbytes


def constant_models(labels: np.ndarray) -> LabelModels:
    """Each label's base rate, for when there is nothing to learn from."""
    logits = np.repeat(base_logits(labels)[:, None], len(labels), axis=1)
    return LabelModels(logits, logits, [{} for _ in logits])


def fit_label_models(plan: Plan, workers: Workers) -> LabelModels:
    """Ridge and stepwise models always; a network and trees where held-out loss favours them."""
    numbers = range(plan.labels.shape[1])
    stepwise = fit_all_stepwise(plan, workers)
    features = [fit.log_p for fit in stepwise]
    experts = [
        [*pair] for pair in zip(_ridge(plan, workers), (f.logits for f in stepwise), strict=True)
    ]
    for label, logits, found in _network(plan, experts, features, workers):
        experts[label].append(logits)
        features[label] = found | features[label]
    bins = _shared_bins(plan.inputs)
    tasks = [(label, experts[label], list(features[label])) for label in numbers]
    finished = workers.map("Blending label models", finish, tasks, plan, bins)
    return LabelModels(*(np.stack([both[k] for both in finished]) for k in (0, 1)), features)


def fit_all_stepwise(plan: Plan, workers: Workers) -> list[Stepwise]:
    """Each label's stepwise model. Its logits are (2, rows): left out, then weaker."""
    return workers.map("Choosing features", _stepwise, range(plan.labels.shape[1]), plan)


def _stepwise(label: int, plan: Plan) -> Stepwise:
    y, inputs = plan.labels[:, label], plan.inputs
    full = fit_stepwise(y, plan.terms, inputs.core, inputs.levels)
    weaker = fit_stepwise(y, plan.terms, plan.splits[-1].train, plan.quarter_levels)
    return Stepwise(np.stack([full.logits, weaker.logits]), full.log_p)


def _ridge(plan: Plan, workers: Workers) -> list[np.ndarray]:
    """Labels of like frequency are fitted together, and share a penalty."""
    order = np.argsort(-plan.rarer_counts(), kind="stable")
    groups = np.split(order, range(_LABELS_PER_TASK, len(order), _LABELS_PER_TASK))
    shared, (first, *others) = (plan.inputs, plan.labels), plan.splits
    chosen = workers.map("Tuning label models", choose_penalty, groups, *shared, first)
    tasks = [(g, c[0], split) for g, c in zip(groups, chosen, strict=True) for split in others]
    parts = workers.map("Fitting label models", ridge_logits, tasks, *shared)
    by_label: dict[int, np.ndarray] = {}
    for group, (_, probed) in zip(groups, chosen, strict=True):
        both = plan.gather([probed, *(parts.pop(0) for _ in others)])
        by_label |= zip(group.tolist(), both, strict=True)
    return [by_label[label] for label in range(len(order))]


def _network(
    plan: Plan, experts: list[list[np.ndarray]], features: list[dict[int, float]], workers: Workers
) -> list[tuple[int, np.ndarray, dict[int, float]]]:
    """Each common label's logits and features from a network; nothing if one fold shows no gain."""
    members = np.flatnonzero(plan.rarer_counts() >= _FEWEST_FOR_NONLINEAR)
    columns = _network_columns(plan.inputs, features)
    if len(members) == 0 or len(columns) == 0:
        return []
    X, Y = as_dense(plan.inputs.by_column[:, columns]), plan.labels[:, members]
    X, (first, *others) = np.ascontiguousarray(X), plan.splits
    network = _fit_network(first, X, Y, plan.seed)
    check = first.check[:20_000]
    probed = network.logits(X[check]).T
    gains = np.array([
        gain_from(logits, [both[0, check] for both in experts[label]], plan.labels[check, label])
        for label, logits in zip(members, probed, strict=True)
    ])  # fmt: skip
    if gains.sum() < 2 + 1.5 * np.sqrt(len(gains)) and gains.max() < 4 + np.log(len(gains)):
        return []
    networks = [network, *workers.map("Fitting networks", _fit_network, others, X, Y, plan.seed)]
    parts = [net.logits(X[s.predict]) for net, s in zip(networks, plan.splits, strict=True)]
    found: list[dict[int, float]] = [{} for _ in members]
    if (gaining := np.flatnonzero(gains > 4)).size:
        sources = plan.inputs.source[columns]
        for feature, z in _importances(network, X[check[:4000]], Y[check[:4000]], sources).items():
            for k in gaining[z[gaining] > 3]:
                found[k][feature] = normal_log_tail(float(z[k]))
    return list(zip(members.tolist(), plan.gather(parts), found, strict=True))


def _fit_network(split: Split, X: np.ndarray, Y: np.ndarray, seed: int) -> Network:
    return fit_network(X[split.train], Y[split.train], X[split.check], Y[split.check], seed)


def _network_columns(inputs: Inputs, features: list[dict[int, float]]) -> np.ndarray:
    if inputs.X.shape[1] <= _MOST_NETWORK_COLUMNS:
        return np.arange(inputs.X.shape[1])
    uses = Counter(feature for found in features for feature in found)
    popularity = np.array([uses[feature] for feature in inputs.source.tolist()])
    most = _MOST_NETWORK_COLUMNS // 2 if sparse.issparse(inputs.X) else _MOST_NETWORK_COLUMNS
    return np.argsort(-popularity, kind="stable")[: min(most, 4 * len(uses))]


def _importances(
    network: Network, X: np.ndarray, Y: np.ndarray, sources: np.ndarray
) -> dict[int, np.ndarray]:
    """For each feature and label, the z-score of the loss that shuffling the feature adds."""
    before, z = log_losses(network.logits(X), Y), {}
    for feature in np.unique(sources).tolist():
        shuffled = np.where(sources == feature, np.roll(X, len(X) // 2, axis=0), X)
        added = log_losses(network.logits(shuffled), Y) - before
        z[feature] = added.sum(axis=0) / np.sqrt((added**2).sum(axis=0) + 1)
    return z


def _shared_bins(inputs: Inputs) -> np.ndarray | None:
    """Trees see every column if there are few, and otherwise only their label's own features."""
    width = inputs.X.shape[1]
    return _bins(inputs, list(range(width))) if width <= _MOST_TREE_COLUMNS else None


def _bins(inputs: Inputs, columns: list[int]) -> np.ndarray:
    bins = np.empty((inputs.X.shape[0], len(columns)), dtype=np.uint8)
    for k, column in enumerate(columns):
        bins[:, k] = quantile_bins(inputs.column(column), inputs.core)
    return bins


def finish(
    task: tuple[int, list[np.ndarray], list[int]], plan: Plan, bins: np.ndarray | None
) -> np.ndarray:
    """Blend one label's experts, and let trees correct the blend: (2, rows)."""
    label, experts, features = task
    y, (*splits, quarter) = np.ascontiguousarray(plan.labels[:, label]), plan.splits
    logits = blend([both[0] for both in experts], y, plan.inputs.core)
    weaker = blend([both[1] for both in experts], y, quarter.check)
    columns = [column for feature in features for column in plan.terms.columns_of(feature)]
    is_common = _FEWEST_FOR_NONLINEAR <= y.sum() <= len(y) - _FEWEST_FOR_NONLINEAR
    if is_common and (bins is not None or columns):
        if bins is None:
            bins = _bins(plan.inputs, columns[: _MOST_TREE_COLUMNS // 3])
        boosted = boost(bins, y, logits, splits)
        if (boosted != logits).any():
            logits, weaker = (
                blend([boosted], y, plan.inputs.core),
                boost(bins, y, weaker, [quarter]),
            )
    weaker[quarter.train] = logits[quarter.train]
    return np.stack([logits, weaker])
