"""A decomposition's evidence as frames, with variables by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ilf.factors.doubts import is_borderline, is_near_level
from ilf.factors.findings import Cut, PairTests, pair_index
from ilf.factors.inside.description import Description
from ilf.factors.inside.frames import with_sizes
from ilf.factors.inside.sizes import Sizes
from ilf.factors.record import Record


def pair_table(record: Record, cut: Cut, inside: Description) -> pd.DataFrame:
    """Every pair's own test, whether the pair is an edge, and whether it could be judged."""
    is_edge = cut.joined.copy()
    is_edge[_group_edge_positions(record, cut)] = True
    table = _rows(record, cut, np.arange(len(is_edge)))
    table = table.assign(edge=is_edge, n_rows=_n_rows(record), judged=is_edge | record.is_judged)
    return with_sizes(table, inside, np.arange(len(is_edge)))


def edge_table(record: Record, cut: Cut, inside: Description) -> pd.DataFrame:
    """The edges: pairs by their evidence, then group edges in the order found."""
    findings = record.findings
    joined = np.flatnonzero(cut.joined)
    joined = joined[np.argsort(findings.pairs.log_p[joined], kind="stable")]
    tested = ~np.isnan(findings.pairs.log_p[joined])
    positions = np.concatenate([joined, _group_edge_positions(record, cut)])
    table = _rows(record, cut, positions)
    table["kind"] = [*np.where(tested, "pair", "dag").tolist(), *["block"] * len(cut.group_edges)]
    names = record.labels.names
    blocks = [
        (tuple(names[v] for v in edge.first), tuple(names[v] for v in edge.second))
        for edge in cut.group_edges
    ]
    table["blocks"] = _objects([None] * len(joined) + [*blocks])
    table["n_rows"] = _n_rows(record)[positions]
    alpha = record.settings["alpha"]
    of_groups = [is_near_level(edge, alpha) for edge in cut.group_edges]
    of_pairs = is_borderline(findings.pairs, alpha)[joined]
    table["borderline"] = np.append(of_pairs, of_groups).astype(bool)
    for row, edge in enumerate(cut.group_edges, len(joined)):
        evidence = np.exp(edge.log_p), np.exp(edge.log_adjusted), edge.effect, edge.sign, None
        table.loc[row, ["p_value", "p_adjusted", "effect", "sign", "modifier"]] = evidence
    return with_sizes(table, inside, positions)


def flat_attributes(edge: dict[Any, Any]) -> dict[str, Any]:
    """An edge's columns without the empty ones, which graph formats cannot store."""
    empty = {key for key in Sizes._fields if key in edge and np.isnan(edge[key])}
    return {key: value for key, value in edge.items() if value is not None and key not in empty}


def fit_table(record: Record) -> pd.DataFrame:
    """How well the features predict each label; NaN if the test had no label models."""
    names = pd.Index(record.labels.names, dtype=object)
    fit = np.nan if record.label_fit is None else record.label_fit
    return pd.DataFrame(fit, names, ["auc", "explained"]).assign(
        n_rows=record.label_counts.observed
    )


def _n_rows(record: Record) -> np.ndarray:
    return np.asarray(record.label_counts.together[np.triu_indices(record.findings.n_labels, 1)])


def _group_edge_positions(record: Record, cut: Cut) -> np.ndarray:
    ends = np.array([edge.pair for edge in cut.group_edges], dtype=int).reshape(-1, 2)
    return pair_index(ends[:, 0], ends[:, 1], record.findings.n_labels)


def _rows(record: Record, cut: Cut, positions: np.ndarray) -> pd.DataFrame:
    findings = record.findings
    first, second = (ends[positions] for ends in np.triu_indices(findings.n_labels, 1))
    tests = PairTests._make(values[positions] for values in findings.pairs)
    names = _objects([*record.labels.names, *record.features, None]).to_numpy()
    ends = zip(first.tolist(), second.tolist(), strict=True)
    witnesses = map(record.witness, ends, cut.joined[positions].tolist())
    columns = {
        "source": _objects(names[first]),
        "target": _objects(names[second]),
        "p_value": np.exp(tests.log_p),
        "p_adjusted": np.exp(tests.log_adjusted),
        "effect": tests.effect,
        "sign": tests.sign.astype(int),
        "modifier": _objects(names[tests.modifier]),
        "witness": _objects([given and tuple(names[list(given)]) for given in witnesses]),
    }
    if record.stability is not None:
        columns["stability"] = record.stability[positions]
    return pd.DataFrame(columns)


def _objects(values: Sequence[Any] | np.ndarray) -> pd.Series:
    return pd.Series(values, dtype=object)
