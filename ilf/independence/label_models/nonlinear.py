"""Try a network and trees on one fold, and blend them in where that fold shows a gain."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from ilf._numerics.lanes import LANES
from ilf._numerics.logistic import base_logits, log_losses
from ilf._parallel import Workers
from ilf.independence.label_models.boosting import boost, quantile_bins
from ilf.independence.label_models.inputs import Inputs, Split
from ilf.independence.label_models.network import Network, fit_network
from ilf.independence.label_models.plan import Features, Plan
from ilf.independence.label_models.stacking import gain_from
from ilf.independence.tails import normal_log_tail

_FEWEST_ROWS = 50
_MOST_NETWORK_COLUMNS = 128
_MOST_TREE_COLUMNS = 40
_MOST_CHECK_ROWS = 20_000


class Probe(NamedTuple):
    """A network fitted to the first fold, and the design's columns that it reads."""

    network: Network
    columns: np.ndarray


def probe_network(features: Features, plan: Plan) -> Probe | None:
    """None if there is no common label, or no column to read."""
    most = _MOST_NETWORK_COLUMNS // (2 if sparse.issparse(plan.inputs.X) else 1)
    columns = _columns(plan.inputs, features, most, pad_to=4 * len(set().union(*features)))
    if len(columns) == 0 or not _common_labels(plan):
        return None
    return Probe(_fit_network(plan.splits[0], *_network_data(columns, plan), plan.seed), columns)


def improve(
    blended: list[np.ndarray], features: Features, probe: Probe | None, plan: Plan, workers: Workers
) -> None:
    """Update the common labels' experts and features in place."""
    if not (members := _common_labels(plan)):
        return
    networks = {} if probe is None else _network_experts(probe, blended, features, plan, workers)
    # Labels with the same strongest feature are the likeliest to share a tree's splits.
    members.sort(key=lambda j: min(features[j], key=features[j].__getitem__, default=-1))
    groups = [group.tolist() for group in np.array_split(members, -(-len(members) // LANES))]
    tasks = [
        (group, [[blended[j], *networks.get(j, ())] for j in group], [features[j] for j in group])
        for group in groups
    ]
    for group, experts in zip(
        groups, workers.map("Fitting trees", _with_trees, tasks, plan), strict=True
    ):
        for label, expert in zip(group, experts, strict=True):
            blended[label] = expert


def _gains(
    members: list[int], probed: np.ndarray, experts: Iterable[np.ndarray], plan: Plan
) -> np.ndarray | None:
    """What logits on the first fold add to each label's expert; None if too little to matter."""
    check = plan.splits[0].check[:_MOST_CHECK_ROWS]
    gains = np.array([
        gain_from(logits[: len(check)], [expert[0, check]], plan.labels[check, label])
        for label, logits, expert in zip(members, probed.T, experts, strict=True)
    ])  # fmt: skip
    # A gain of g hides a bias of about 10 g / sqrt(rows) standard errors.
    material = 0.02 * np.sqrt(len(check) * 5)
    is_common = gains.sum() > max(2 + 1.5 * np.sqrt(len(gains)), material * len(gains))
    return gains if is_common or gains.max() > 4 + np.log(len(gains)) + 2 * material else None


def _common_labels(plan: Plan) -> list[int]:
    return np.flatnonzero(plan.rarer_counts() >= _FEWEST_ROWS).tolist()


def _network_data(columns: np.ndarray, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    X = np.column_stack([_evened(plan.inputs.column(c), plan.inputs.core) for c in columns])
    return X, np.ascontiguousarray(plan.labels[:, _common_labels(plan)])


def _network_experts(
    probe: Probe, blended: list[np.ndarray], features: Features, plan: Plan, workers: Workers
) -> dict[int, list[np.ndarray]]:
    (network, columns), members, (first, *others) = probe, _common_labels(plan), plan.splits
    X, Y = _network_data(columns, plan)
    check = first.check[:_MOST_CHECK_ROWS]
    gains = _gains(members, network.logits(X[check]), (blended[j] for j in members), plan)
    if gains is None:
        return {}
    check, sources = check[:4000], plan.inputs.source[columns]
    for feature, z in _importances(network, X[check], Y[check], sources).items():
        for k in np.flatnonzero((gains > 4) & (z > 3)):
            features[members[k]].setdefault(feature, normal_log_tail(float(z[k])))
    networks = [network, *workers.map("Fitting networks", _fit_network, others, X, Y, plan.seed)]
    parts = [net.logits(X[s.predict]) for net, s in zip(networks, plan.splits, strict=True)]
    return {label: [expert] for label, expert in zip(members, plan.gather(parts), strict=True)}


def _evened(values: np.ndarray, core: np.ndarray) -> np.ndarray:
    """Normal scores for a continuous column with a long tail, on which a network learns slowly."""
    scores = np.linspace(-3, 3, 25)
    knots = np.quantile(values[core[:: 1 + len(core) // 5000]], ndtr(scores))
    is_long_tailed = knots[-3] - knots[2] > 5.5 * (knots[15] - knots[9])
    if not is_long_tailed or len(np.unique(knots)) < 15:
        return values
    return np.interp(values, knots, scores).astype(np.float32)


def _fit_network(split: Split, X: np.ndarray, Y: np.ndarray, seed: int) -> Network:
    return fit_network(X[split.train], Y[split.train], X[split.check], Y[split.check], seed)


def _columns(inputs: Inputs, features: Features, most: int, pad_to: int = 0) -> np.ndarray:
    """All columns if there are few; otherwise those of the features that most labels use."""
    if inputs.X.shape[1] <= most:
        return np.arange(inputs.X.shape[1])
    uses = Counter(feature for found in features for feature in found)
    popularity = np.array([uses[feature] for feature in inputs.source.tolist()])
    n_columns = min(most, max(pad_to, np.count_nonzero(popularity)))
    return np.argsort(-popularity, kind="stable")[:n_columns]


def _importances(
    network: Network, X: np.ndarray, Y: np.ndarray, sources: np.ndarray
) -> dict[int, np.ndarray]:
    """For each feature and label, the z-score of the loss that shuffling the feature adds."""
    before, z = log_losses(network.logits(X), Y), {}
    for feature in np.unique(sources[network.layers[0][:-1].any(axis=1)]).tolist():
        shuffled = np.where(sources == feature, np.roll(X, len(X) // 2, axis=0), X)
        added = log_losses(network.logits(shuffled), Y) - before
        z[feature] = added.sum(axis=0) / np.sqrt((added**2).sum(axis=0) + 1)
    return z


def _with_trees(
    task: tuple[list[int], list[list[np.ndarray]], Features], plan: Plan
) -> list[np.ndarray]:
    """Blend some labels' experts. If trees can still correct the blend, add trees of their own."""
    group, experts, features = task
    blended = [
        own[0] if len(own) == 1 else plan.blend(j, own)
        for j, own in zip(group, experts, strict=True)
    ]
    columns = _columns(plan.inputs, features, _MOST_TREE_COLUMNS)
    if len(columns) == 0:
        return blended
    bins, Y = quantile_bins(plan.inputs, columns), np.ascontiguousarray(plan.labels[:, group])
    probed = boost(bins, Y, np.stack([expert[0] for expert in blended], axis=1), plan.splits[0])
    if probed is None or _gains(group, probed, blended, plan) is None:
        return blended
    base = np.broadcast_to(base_logits(Y)[:, None, None], (len(group), 2, len(Y)))
    fresh = _tree_experts(bins, Y, base, plan)
    blended = [
        plan.blend(j, [*own, new]) for j, own, new in zip(group, experts, fresh, strict=True)
    ]
    corrected = _tree_experts(bins, Y, np.stack(blended), plan)
    return [plan.blend(j, [*both]) for j, *both in zip(group, blended, corrected, strict=True)]


def _tree_experts(bins: np.ndarray, Y: np.ndarray, starts: np.ndarray, plan: Plan) -> np.ndarray:
    parts = []
    for split in plan.splits:
        start = starts[:, int(split is plan.splits[-1])].T
        boosted = boost(bins, Y, start, split)
        parts.append(start[split.predict] if boosted is None else boosted)
    return plan.gather(parts)
