"""A decomposition's evidence as frames, with variables by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ilf.data.chunks import row_chunks
from ilf.factors.findings import Cut, pair_index
from ilf.factors.record import Record


def pair_table(record: Record, cut: Cut) -> pd.DataFrame:
    """Every pair's own test, and whether the pair is an edge."""
    is_edge = cut.joined.copy()
    is_edge[_group_edge_positions(record, cut)] = True
    return _rows(record, cut, np.arange(len(is_edge))).assign(edge=is_edge)


def edge_table(record: Record, cut: Cut) -> pd.DataFrame:
    """The edges: pairs by their evidence, then group edges in the order found."""
    findings = record.findings
    joined = np.flatnonzero(cut.joined)
    joined = joined[np.argsort(findings.pairs.log_p[joined], kind="stable")]
    tested = ~np.isnan(findings.pairs.log_p[joined])
    table = _rows(record, cut, np.concatenate([joined, _group_edge_positions(record, cut)]))
    table["kind"] = [*np.where(tested, "pair", "dag").tolist(), *["block"] * len(cut.group_edges)]
    names = record.labels.names
    blocks = [
        tuple(tuple(names[v] for v in group) for group in edge[:2]) for edge in cut.group_edges
    ]
    table["blocks"] = _objects([None] * len(joined) + [*blocks])
    for row, edge in enumerate(cut.group_edges, len(joined)):
        evidence = np.exp(edge.log_p), np.exp(edge.log_adjusted), edge.effect, edge.sign, None
        table.loc[row, ["p_value", "p_adjusted", "effect", "sign", "modifier"]] = evidence
    return table


def flat_attributes(edge: dict[Any, Any]) -> dict[str, Any]:
    """An edge's columns without the empty ones, which graph formats cannot store."""
    return {key: value for key, value in edge.items() if value is not None}


def correlation_table(record: Record) -> pd.DataFrame:
    """Pearson correlations between the labels; 0 beside a constant one."""
    shares = record.counts / record.counts.sum()
    n_labels = record.sets.shape[1]
    means, products = np.zeros(n_labels), np.zeros((n_labels, n_labels))
    for rows in row_chunks(*record.sets.shape):
        values, weights = record.sets[rows].astype(float), shares[rows]
        means += weights @ values
        products += (values.T * weights) @ values
    covariance = products - np.outer(means, means)
    spread = np.where(np.ptp(record.sets, axis=0), np.sqrt(np.abs(covariance.diagonal())), np.inf)
    names = pd.Index(record.labels.names, dtype=object)
    return pd.DataFrame((covariance / np.outer(spread, spread)).clip(-1, 1), names, names)


def _group_edge_positions(record: Record, cut: Cut) -> np.ndarray:
    ends = np.array([edge.pair for edge in cut.group_edges], dtype=int).reshape(-1, 2)
    return pair_index(ends[:, 0], ends[:, 1], record.findings.n_labels)


def _rows(record: Record, cut: Cut, positions: np.ndarray) -> pd.DataFrame:
    findings = record.findings
    first, second = (ends[positions] for ends in np.triu_indices(findings.n_labels, 1))
    log_p, log_adjusted, effect, sign, modifier = (values[positions] for values in findings.pairs)
    names = _objects([*record.labels.names, *record.features, None]).to_numpy()
    ends = zip(first.tolist(), second.tolist(), strict=True)
    witnesses = map(record.witness, ends, cut.joined[positions].tolist())
    columns = {
        "source": _objects(names[first]),
        "target": _objects(names[second]),
        "p_value": np.exp(log_p),
        "p_adjusted": np.exp(log_adjusted),
        "effect": effect,
        "sign": sign.astype(int),
        "modifier": _objects(names[modifier]),
        "witness": _objects([given and tuple(names[list(given)]) for given in witnesses]),
    }
    if record.stability is not None:
        columns["stability"] = record.stability[positions]
    return pd.DataFrame(columns)


def _objects(values: Sequence[Any] | np.ndarray) -> pd.Series:
    return pd.Series(values, dtype=object)
