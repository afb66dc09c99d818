"""The size of each pair's dependence given the features, and its cross table.

Every pair of `Contrasts` gets the estimate of `odds` from ψ₀ = 1, by a few matrix products. That is
kept where it cannot be far off. Otherwise the pair gets a model of its own or, once the time for
those is spent, no size. So it is with two ordered labels' ratio per step (`steps`).
"""

from typing import NamedTuple

import numpy as np

from ilf.factors.findings import PairTests, pair_index
from ilf.factors.inside.contrasts import Contrasts
from ilf.factors.inside.crosstabs import Crosstabs
from ilf.factors.inside.modifiers import ModifierTests
from ilf.factors.inside.odds import SIGNS, Ratios, Tables, quantile_of
from ilf.factors.inside.residuals import LabelResiduals
from ilf.factors.inside.steps import Steps, is_per_step

#: A pair may become an edge at another level if its adjusted p-value is under this.
_MAY_BE_EDGE = 0.5
# These three bound the time. Two binary labels that may be an edge always get their model.
#: Other such pairs get this many models for each contrast or label, the surest first.
_MODELS_EACH = 12
#: The rest get as many as this many rows allow, where a model's overhead is worth this many.
_SPARE_ROWS = 1e6
_OVERHEAD_ROWS = 2000
#: Rows added to each cell to judge the first step, which must be finite for that.
_PRIOR_ROWS = 0.5


class Sizes(NamedTuple):
    """For each pair of labels, as in `PairTests`.

    Attributes
    ----------
    odds_ratio, odds_ratio_low, odds_ratio_high : per step, and NaN unless both labels are ordered.
    observed, expected : the rows with both on, and NaN unless both are binary.
    """

    odds_ratio: np.ndarray
    odds_ratio_low: np.ndarray
    odds_ratio_high: np.ndarray
    observed: np.ndarray
    expected: np.ndarray


class Cells(NamedTuple):
    """The pairs of two different labels' contrasts.

    Attributes
    ----------
    first, second : the contrasts.
    pair : where their labels stand in `PairTests`.
    is_binary : both labels are, so that this is their only cell.
    tables : at ψ₀ = 1.
    """

    first: np.ndarray
    second: np.ndarray
    pair: np.ndarray
    is_binary: np.ndarray
    tables: Tables


def list_cells(contrasts: Contrasts) -> Cells:
    sample = contrasts.data.sample
    owner = contrasts.data.dichotomies.owner
    first, second = np.nonzero(owner[:, None] < owner)
    is_binary = sample.n_values[owner] <= 2
    return Cells(
        first=first,
        second=second,
        pair=pair_index(owner[first], owner[second], sample.n_labels),
        is_binary=is_binary[first] & is_binary[second],
        tables=contrasts.tables_at_independence(first, second),
    )


def find_sizes(
    contrasts: Contrasts,
    cells: Cells,
    pairs: PairTests,
    crosstabs: Crosstabs,
    modifiers: ModifierTests,
) -> Sizes:
    """This also fills in the cross tables' ratios, and hands each edge's fit to ``modifiers``."""
    data = contrasts.data
    matrices = crosstabs.matrices._asdict()
    value = crosstabs.first[data.dichotomies.owner] + contrasts.values
    rows = value[cells.first]
    columns = value[cells.second]
    for name, of_cells in _cell_ratios(contrasts, cells, pairs, modifiers)._asdict().items():
        matrices[name][rows, columns] = of_cells
        matrices[name][columns, rows] = of_cells
    sizes = Sizes._make(np.full((len(Sizes._fields), len(pairs.log_p)), np.nan, dtype=np.float32))
    both_on = rows[cells.is_binary], columns[cells.is_binary]
    for name, of_pairs in sizes._asdict().items():
        of_pairs[cells.pair[cells.is_binary]] = matrices[name][both_on]
    _fill_steps(sizes, data, pairs, modifiers)
    return sizes


def _cell_ratios(
    contrasts: Contrasts, cells: Cells, pairs: PairTests, modifiers: ModifierTests
) -> Ratios:
    """The first step θ is off by up to about min(θ², |θ|) min(h, 1) / 4, for the heterogeneity h.

    It is kept if that is under a quarter of its standard error. The bound is tuned.
    """
    data = contrasts.data
    tables = Tables._make(values.copy() for values in cells.tables)
    counts = tables.counts + _PRIOR_ROWS
    step = (SIGNS * np.log(counts / (tables.expected_counts + _PRIOR_ROWS))).sum(axis=0)
    heterogeneity = contrasts.heterogeneity[cells.first] + contrasts.heterogeneity[cells.second]
    standard_error = np.sqrt((1 / counts).sum(axis=0))
    is_rough = np.minimum(step**2, np.abs(step)) * heterogeneity.clip(0, 1) > standard_error
    log_adjusted = pairs.log_adjusted[cells.pair]
    is_modelled = cells.is_binary & modifiers.is_edge[cells.pair]
    is_modelled |= cells.is_binary & is_rough & (log_adjusted < np.log(_MAY_BE_EDGE))
    others = np.flatnonzero(is_rough & ~is_modelled)
    is_modelled[others[_in_time(data, pairs, cells.pair[others], len(contrasts.y))]] = True
    for k in np.flatnonzero(is_modelled):
        found = contrasts.modelled(cells.first[k], cells.second[k], start=step[k])
        for values, new in zip(tables, found.size, strict=True):
            values[..., k] = np.squeeze(new)
        if cells.is_binary[k]:
            modifiers.add(cells.pair[k], found)
    is_first_step = ~is_rough & ~is_modelled
    if data.has_design:
        tables.design_effect[is_first_step] = contrasts.design_effects(
            cells.first[is_first_step], cells.second[is_first_step]
        )
    ratios = tables.ratios(quantile_of(data))
    return Ratios._make(np.where(is_modelled | is_first_step, values, np.nan) for values in ratios)


def _fill_steps(
    sizes: Sizes, data: LabelResiduals, pairs: PairTests, modifiers: ModifierTests
) -> None:
    sample = data.sample
    first, second = np.triu_indices(sample.n_labels, 1)
    wanted = np.flatnonzero(is_per_step(sample.n_values, sample.ordered, first, second))
    quantile = quantile_of(data)
    steps = Steps(data)
    in_time = set(wanted[_in_time(data, pairs, wanted, sample.n_labels)].tolist())
    for pair in wanted.tolist():
        found = steps.first_step(first[pair], second[pair])
        if pair in in_time:
            found = found or steps.of_pair(first[pair], second[pair])
            modifiers.add(pair, found)
        if found is None:
            continue
        for name, values in found.size.ratios(quantile)._asdict().items():
            getattr(sizes, name)[pair] = values.item()


def _in_time(
    data: LabelResiduals, pairs: PairTests, wanted: np.ndarray, n_variables: int
) -> np.ndarray:
    """The positions among some pairs of those that get a model."""
    n_near = int(np.sum(pairs.log_adjusted[wanted] < np.log(_MAY_BE_EDGE)))
    n_spare = int(_SPARE_ROWS / (data.n_rows + _OVERHEAD_ROWS))
    surest = np.argsort(pairs.log_p[wanted], kind="stable")
    return surest[: min(n_near, _MODELS_EACH * n_variables) + n_spare]
