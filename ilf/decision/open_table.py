"""A factor with too many label sets to list, in which every set still has a probability."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ilf.data.label_sets import find_sets, label_sets
from ilf.decision.chain import MOST_EXACT_SETS, Chain
from ilf.decision.table import UNKNOWN, FactorTable, Marks, SizeTable, Top, mode_of

#: Up to this many sets are cheaper to list outright.
_MOST_LISTED_SETS = 256
#: The fewest candidates for the likeliest sets: from the chain's beam, and from the seen sets.
_BEAM = 32
_N_SEEN = 8


def mixed_table(seen: FactorTable | None, chain: Chain, share: np.ndarray) -> FactorTable:
    """The table of p(y) = (1 - share)·seen(y) + share·chain(y), with a share for each row."""
    n_values = chain.steps.n_values
    labels = range(len(n_values))
    if math.prod(n_values.tolist()) > _MOST_LISTED_SETS:
        return OpenTable(labels, seen, chain, np.log(share), np.zeros(len(share)))
    table = chain.listed()
    probabilities = np.multiply(share[:, None], table.probabilities, order="C")
    if seen is not None:
        places = find_sets(table.sets, seen.sets)
        probabilities[:, places] += (1 - share[:, None]) * seen.probabilities
    return table._with(probabilities)


class OpenTable(FactorTable):
    """p(y) = (1 - share)·seen(y) + share·chain(y) / evidence, over a table and a `Chain`.

    ``evidence`` is the chain's probability of its known labels. Single sets are evaluated exactly.
    Sums over sets go by the chain's paths, and so are exact while at most 4,096 sets are open.
    ``sets`` and ``probabilities`` list those paths beside the seen sets, on first use.
    """

    def __init__(
        self,
        labels: Sequence[int],
        seen: FactorTable | None,
        chain: Chain,
        log_share: np.ndarray,
        log_evidence: np.ndarray,
    ) -> None:
        self.labels = tuple(labels)
        self._n_values = chain.steps.n_values
        self._seen = seen
        self._chain = chain
        self._log_share = log_share
        self._log_evidence = log_evidence
        self._n_rows = len(log_share)

    def __repr__(self) -> str:
        return f"<FactorTable of labels {self.labels}: all sets, {self._n_rows} rows>"

    @property
    def sets(self) -> np.ndarray:  # type: ignore[override]
        return self._listing[0]

    @property
    def probabilities(self) -> Any:  # type: ignore[override]
        return self._listing[1]

    @cached_property
    def _marks(self) -> Marks:  # type: ignore[override]
        return Marks(self.sets, self._n_values)

    @property
    def _rest(self) -> np.ndarray:
        """The seen sets' share."""
        return np.asarray(-np.expm1(self._log_share))

    @cached_property
    def _listing(self) -> tuple[np.ndarray, Any]:
        rows = []
        sets = []
        chances = []
        share = np.exp(self._log_share)
        n_distinct = 0
        numbers = []
        for some, paths in self._chain.walks(self._chain.n_paths()):
            row, place = np.nonzero(paths.weights)
            distinct, _, codes = label_sets(paths.sets[row, place])
            rows.append(some[row].astype(np.int32))
            sets.append(distinct)
            numbers.append((codes + n_distinct).astype(np.int32))
            chances.append(paths.weights[row, place] * share[some[row]])
            n_distinct += len(distinct)
        seen = [] if self._seen is None else [self._seen.sets]
        distinct, _, codes = label_sets(np.vstack([*sets, *seen]))
        codes = codes.astype(np.int32)
        shape = (self._n_rows, len(distinct))
        cells = np.concatenate(rows), codes[np.concatenate(numbers)]
        table = sparse.csr_array((np.concatenate(chances), cells), shape)
        if self._seen is not None:
            own = sparse.csr_array(self._seen.probabilities * self._rest[:, None])
            table += sparse.csr_array(
                (own.data, codes[n_distinct + own.indices], own.indptr), shape
            )
            table.sort_indices()
        return distinct, table.toarray() if 2 * table.nnz > math.prod(shape) else table

    def _take(self, rows: np.ndarray | slice) -> "OpenTable":
        seen = None if self._seen is None else self._seen._take(rows)
        logs = self._log_share[rows], self._log_evidence[rows]
        return OpenTable(self.labels, seen, self._chain.take(rows), *logs)

    def _log_probability(self, rows: np.ndarray, sets: np.ndarray) -> np.ndarray:
        logs = self._chain.take(rows).log_probability(sets[:, None])[:, 0]
        logs += (self._log_share - self._log_evidence)[rows]
        if self._seen is None:
            return logs
        with np.errstate(divide="ignore"):
            listed = np.log(self._rest[rows]) + self._seen._log_probability(rows, sets)
        return np.asarray(np.logaddexp(logs, listed))

    def _marginals(self) -> np.ndarray:
        on = np.exp(self._log_share)[:, None] * self._chain.marginals()
        return on if self._seen is None else on + self._rest[:, None] * self._seen._marginals()

    def _size_table(self, rows: slice) -> SizeTable:
        by_chain = self._chain.take(rows).size_table()
        if self._seen is None:
            return by_chain
        by_seen = self._seen._size_table(rows)
        log_share = self._log_share[rows]
        n_sizes = max(by_chain.n_sizes, by_seen.n_sizes)
        mixed = SizeTable.zeros(len(log_share), n_sizes, len(self.labels))
        for share, part in (np.exp(log_share), by_chain), (-np.expm1(log_share), by_seen):
            mixed.sizes[:, : part.n_sizes] += share[:, None] * part.sizes
            mixed.labels[:, : part.n_sizes] += share[:, None, None] * part.labels
        return mixed

    def _standard_error(self) -> np.ndarray:
        n_paths = self._chain.n_paths()
        is_sampled = self._chain.n_open_sets() > n_paths
        return np.asarray(is_sampled * np.exp(self._log_share) / (2 * np.sqrt(n_paths)))

    def _given(self, states: np.ndarray) -> tuple[FactorTable, np.ndarray]:
        before = self._chain.known
        chain = replace(self._chain, known=np.where(states == UNKNOWN, before, states))
        evidence = chain.log_evidence()
        by_chain = total = self._log_share + evidence - self._log_evidence
        seen = None
        if self._seen is not None:
            seen, by_seen = self._seen._given(states)
            with np.errstate(divide="ignore"):
                total = np.logaddexp(by_chain, np.log(self._rest) + by_seen)
        contradicts = ((before != UNKNOWN) & (before != chain.known)).any(axis=1)
        table = OpenTable(self.labels, seen, chain, by_chain - total, evidence)
        return table, np.where(contradicts, -np.inf, total)

    def _draw(self, size: int, rng: np.random.Generator) -> np.ndarray:
        sets = self._chain.draw(size, rng)
        if self._seen is None:
            return sets
        is_seen = rng.random((self._n_rows, size, 1)) < self._rest[:, None, None]
        return np.where(is_seen, self._seen._draw(size, rng), sets)

    def _mode(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return mode_of(self._top(1))

    def _top(self, k: int) -> Top:
        """A narrow search first. Where that leaves doubt and the sets are few, all are tried."""
        n_open = self._chain.n_open_sets()
        best = self._search(k, np.minimum(max(_BEAM, 4 * k), n_open), max(_N_SEEN, 2 * k))
        doubted = np.flatnonzero((best.log_rival > best.logs[:, -1]) & (n_open <= MOST_EXACT_SETS))
        if len(doubted):
            exact = self._take(doubted)._search(k, n_open[doubted], 0)
            best.sets[doubted], best.logs[doubted], best.log_rival[doubted] = exact
        return best

    def _search(self, k: int, widths: np.ndarray, n_seen: int) -> Top:
        """The best k among the chain's beam and the likeliest seen sets.

        Any other set has at most the probability of the heaviest path that the beam dropped,
        plus that of the likeliest seen set left out. ``n_seen`` is 0 if the beam holds all sets.
        """
        shape = self._n_rows, k
        sets = np.zeros((*shape, len(self.labels)), np.uint8)
        logs = np.full(shape, -np.inf)
        best = Top(sets, logs, np.empty(self._n_rows))
        for rows, paths in self._chain.walks(widths, is_beam=True):
            part = self._take(rows)
            scale = part._log_share - part._log_evidence
            with np.errstate(divide="ignore"):
                logs = np.log(paths.weights) + (paths.log_total + scale)[:, None]
                found = Top(paths.sets, logs, paths.log_dropped + scale)
                if part._seen is not None:
                    found = part._with_seen(found, n_seen)
            kept = np.argsort(-found.logs, axis=1, kind="stable")[:, :k]
            best.sets[rows, : kept.shape[1]] = np.take_along_axis(found.sets, kept[..., None], 1)
            best.logs[rows, : kept.shape[1]] = np.take_along_axis(found.logs, kept, 1)
            best.log_rival[rows] = found.log_rival
        return best

    def _with_seen(self, beam: Top, n_seen: int) -> Top:
        """Add the seen sets' probability to the beam's, and the likeliest of them as candidates."""
        assert self._seen is not None
        n_rows, width, n_labels = beam.sets.shape
        rows = np.arange(n_rows)
        log_rest = np.log(self._rest)[:, None]
        listed = self._seen._log_probability(rows.repeat(width), beam.sets.reshape(-1, n_labels))
        logs = np.logaddexp(beam.logs, log_rest + listed.reshape(n_rows, width))
        logs[np.isneginf(beam.logs)] = -np.inf
        if n_seen == 0:
            return Top(beam.sets, logs, beam.log_rival)
        n_seen = min(n_seen, len(self._seen.sets))
        top = self._seen._top(n_seen + 1)
        sets = top.sets[:, :n_seen]
        own = top.logs[:, :n_seen]
        more = self._chain.log_probability(sets) + (self._log_share - self._log_evidence)[:, None]
        more = np.where(np.isneginf(own), -np.inf, np.logaddexp(more, log_rest + own))
        numbers = find_sets(self._seen.sets, np.hstack([beam.sets, sets]).reshape(-1, n_labels))
        pairs = numbers.reshape(n_rows, -1) * n_rows + rows[:, None]  # of a set and its row
        more[np.isin(pairs[:, width:], pairs[:, :width][~np.isneginf(logs)])] = -np.inf
        rival = np.logaddexp(beam.log_rival, log_rest[:, 0] + top.logs[:, n_seen])
        return Top(np.hstack([beam.sets, sets]), np.hstack([logs, more]), rival)
