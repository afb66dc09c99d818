"""The size of each pair's dependence given the features, and its cross table.

Every pair of `Contrasts` gets the estimate of `odds` from ψ₀ = 1, by a few matrix products. That is
kept where it cannot be far off. Otherwise the pair gets a model of its own or, once the time for
those is spent, no size. So it is with two ordered labels' ratio per step (`steps`).
"""

from typing import NamedTuple

import numpy as np

from ilf._utils.parallel import Workers
from ilf.factors.findings import PairTests, pair_index
from ilf.factors.inside.contrasts import Contrasts
from ilf.factors.inside.crosstabs import Crosstabs
from ilf.factors.inside.modifiers import EdgeTests, ModifierTests
from ilf.factors.inside.odds import SIGNS, Ratios, Tables, quantile_of
from ilf.factors.inside.residuals import LabelResiduals
from ilf.factors.inside.steps import Step, Steps, is_per_step
from ilf.factors.inside.used_rows import in_batches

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
#: So many tables stay in the cache while their intervals are found.
_TABLES_AT_ONCE = 4096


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


def list_cells(contrasts: Contrasts, workers: Workers) -> Cells:
    sample = contrasts.data.sample
    owner = contrasts.data.dichotomies.owner
    first, second = np.nonzero(owner[:, None] < owner)
    is_binary = sample.n_values[owner] <= 2
    return Cells(
        first=first,
        second=second,
        pair=pair_index(owner[first], owner[second], sample.n_labels),
        is_binary=is_binary[first] & is_binary[second],
        tables=contrasts.tables_at_independence(first, second, workers),
    )


class _Pairs(NamedTuple):
    """Some pairs of contrasts or of ordered labels.

    Attributes
    ----------
    first, second : the contrasts, or the labels.
    pair : where the labels stand in `PairTests`; -1 where no modifiers are sought.
    start : the first step.
    """

    first: np.ndarray
    second: np.ndarray
    pair: np.ndarray
    start: Step


def find_sizes(
    contrasts: Contrasts,
    steps: Steps,
    cells: Cells,
    pairs: PairTests,
    crosstabs: Crosstabs,
    modifiers: ModifierTests,
    workers: Workers,
) -> Sizes:
    """This also fills in the cross tables' ratios, and has ``modifiers`` test each edge's fit."""
    data = contrasts.data
    matrices = crosstabs.matrices._asdict()
    value = crosstabs.first[data.dichotomies.owner] + contrasts.values
    rows = value[cells.first]
    columns = value[cells.second]
    ratios = _cell_ratios(contrasts, cells, pairs, modifiers, workers)
    for name, of_cells in ratios._asdict().items():
        matrices[name][rows, columns] = of_cells
        matrices[name][columns, rows] = of_cells
    sizes = Sizes._make(np.full((len(Sizes._fields), len(pairs.log_p)), np.nan, dtype=np.float32))
    both_on = rows[cells.is_binary], columns[cells.is_binary]
    for name, of_pairs in sizes._asdict().items():
        of_pairs[cells.pair[cells.is_binary]] = matrices[name][both_on]
    _fill_steps(sizes, steps, pairs, modifiers, workers)
    return sizes


def _cell_ratios(
    contrasts: Contrasts, cells: Cells, pairs: PairTests, modifiers: ModifierTests, workers: Workers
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
    # Pairs with like numbers of rows share a batch.
    modelled = np.flatnonzero(is_modelled)
    n_known = contrasts.n_known
    sizes = n_known[cells.first[modelled]] * n_known[cells.second[modelled]]
    modelled = modelled[np.argsort(sizes, kind="stable")]
    every = _Pairs(
        cells.first,
        cells.second,
        np.where(cells.is_binary, cells.pair, -1),
        Step(step, standard_error),
    )
    batches = in_batches(modelled, data.n_rows)
    found = workers.map("Sizing ties", _model_cells, batches, every, contrasts, modifiers)
    for batch, (of_batch, tests) in zip(batches, found, strict=True):
        for values, new in zip(tables, of_batch, strict=True):
            values[..., batch] = new
        modifiers.add(tests)
    is_first_step = ~is_rough & ~is_modelled
    if data.has_design:
        batches = in_batches(np.flatnonzero(is_first_step), data.n_rows)
        effects = workers.map("Sizing ties", _design_effects, batches, every, contrasts)
        tables.design_effect[is_first_step] = np.concatenate([[], *effects])
    parts = [
        slice(start, start + _TABLES_AT_ONCE) for start in range(0, len(step) + 1, _TABLES_AT_ONCE)
    ]
    ratios = np.hstack(workers.map("Sizing ties", _ratios, parts, tables, quantile_of(data)))
    return Ratios._make(np.where(is_modelled | is_first_step, values, np.nan) for values in ratios)


def _model_cells(
    batch: np.ndarray, every: _Pairs, contrasts: Contrasts, modifiers: ModifierTests
) -> tuple[Tables, EdgeTests]:
    start = every.start.log_ratio[batch]
    found = contrasts.modelled(every.first[batch], every.second[batch], start)
    return found.size, modifiers.test(every.pair[batch], found)


def _ratios(part: slice, tables: Tables, quantile: float) -> Ratios:
    return tables.take(part).ratios(quantile)


def _design_effects(batch: np.ndarray, every: _Pairs, contrasts: Contrasts) -> np.ndarray:
    return contrasts.design_effects(every.first[batch], every.second[batch])


def _fill_steps(
    sizes: Sizes, steps: Steps, pairs: PairTests, modifiers: ModifierTests, workers: Workers
) -> None:
    data = steps.data
    sample = data.sample
    first, second = np.triu_indices(sample.n_labels, 1)
    wanted = np.flatnonzero(is_per_step(sample.n_values, sample.ordered, first, second))
    if len(wanted) == 0:
        return
    first = first[wanted]
    second = second[wanted]
    start = steps.first_steps(first, second)
    is_near = ~np.isnan(start.log_ratio)
    is_in_time = np.zeros(len(wanted), dtype=bool)
    is_in_time[_in_time(data, pairs, wanted, sample.n_labels)] = True
    every = _Pairs(first, second, np.where(is_in_time, wanted, -1), start)
    needs_rows = data.has_design | (is_in_time & modifiers.is_edge[wanted])
    batches = in_batches(np.flatnonzero(is_in_time & ~is_near), data.n_rows)
    batches += in_batches(np.flatnonzero(is_near & needs_rows), data.n_rows)
    found = workers.map("Sizing ties", _size_steps, batches, every, steps, modifiers)
    final = Step(start.log_ratio.copy(), start.error * np.sqrt(data.inflation))
    for batch, (of_batch, tests) in zip(batches, found, strict=True):
        final.log_ratio[batch] = of_batch.log_ratio
        final.error[batch] = of_batch.error
        modifiers.add(tests)
    for name, values in final.ratios(quantile_of(data))._asdict().items():
        getattr(sizes, name)[wanted] = values


def _size_steps(
    batch: np.ndarray, every: _Pairs, steps: Steps, modifiers: ModifierTests
) -> tuple[Step, EdgeTests]:
    """Either all of a batch's pairs have a first step, or none."""
    start = every.start.take(batch)
    if np.isnan(start.log_ratio).any():
        found = steps.modelled(every.first[batch], every.second[batch])
    else:
        found = steps.at_first_steps(every.first[batch], every.second[batch], start)
    return found.size, modifiers.test(every.pair[batch], found)


def _in_time(
    data: LabelResiduals, pairs: PairTests, wanted: np.ndarray, n_variables: int
) -> np.ndarray:
    """The positions among some pairs of those that get a model."""
    n_near = int(np.sum(pairs.log_adjusted[wanted] < np.log(_MAY_BE_EDGE)))
    n_spare = int(_SPARE_ROWS / (data.n_rows + _OVERHEAD_ROWS))
    surest = np.argsort(pairs.log_p[wanted], kind="stable")
    return surest[: min(n_near, _MODELS_EACH * n_variables) + n_spare]
