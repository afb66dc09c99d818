"""A logistic chain over label sets, for many rows. It gives every set a probability."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from ilf.data.chunks import row_chunks
from ilf.decision.steps import Steps
from ilf.decision.table import UNKNOWN, FactorTable, SizeTable, invert_cdf
from ilf.decision.walk import SUREST, add_by_size, walk

#: Sums over at most this many sets are exact.
MOST_EXACT_SETS = 4096
#: The paths that stand for more sets than that: with nothing known, and with some labels known.
_N_PATHS = 256
_N_PATHS_IF_KNOWN = 1024
#: With nothing known, paths lighter than this are sampled even if they fit. Tuned: up to here the
#: expected F1 of a prediction stays within 0.0001.
_LEAST_WEIGHT = 1e-3
#: For speed only: the cells of a chunk's paths, which then stay in the cache.
_CHUNK_CELLS = 2**19
#: Derived: the exponential of more would overflow.
_LARGEST_EXPONENT = 700
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


class Paths(NamedTuple):
    """What `walk` leaves.

    Attributes
    ----------
    sets : (rows, width, labels).
    sizes : (rows, width), how many of its steps each path answers with a yes.
    weights : (rows, width). They sum to 1, but for what a beam dropped; 0 marks a spare place.
    rates : (rows, steps), each step's P(yes | asked).
    log_total : (rows,), the log probability by which to multiply the weights.
    log_dropped : (rows,), the log probability of the heaviest path that a beam dropped.
    """

    sets: np.ndarray
    sizes: np.ndarray
    weights: np.ndarray
    rates: np.ndarray
    log_total: np.ndarray
    log_dropped: np.ndarray

    @classmethod
    def blank(cls, n_rows: int, width: int, n_labels: int, n_steps: int) -> Self:
        return cls(
            sets=np.zeros((n_rows, width, n_labels), dtype=np.uint8),
            sizes=np.zeros((n_rows, width), dtype=np.int32),
            weights=np.zeros((n_rows, width)),
            rates=np.zeros((n_rows, n_steps)),
            log_total=np.zeros(n_rows),
            log_dropped=np.full(n_rows, -np.inf),
        )


@dataclass(frozen=True, eq=False)
class Chain:
    """p(y) = Π_q P(answer to step q | earlier answers), over the steps that y asks, where

        logit P(yes) = base[row, q] + Σ_{r < q} links[r, q]·[yes at r] + opening[q]·[no yes yet]

    ``known`` is (rows, labels) of codes or `UNKNOWN`. Only sets that agree with it count, and the
    methods give their joint probability with it: the caller divides by that of ``known``.

    With ``is_of_format_2`` the paths are drawn as they were for the model files of that format:
    every path that fits is kept, and one uniform number a step serves them all.
    """

    steps: Steps
    base: np.ndarray
    links: np.ndarray
    opening: np.ndarray
    known: np.ndarray
    is_of_format_2: bool = False

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(self, base=self.base[rows], known=self.known[rows])

    def log_probability(self, sets: np.ndarray) -> np.ndarray:
        """(rows, k), for k sets a row, (rows, k, labels)."""
        result = np.empty((len(self.base), sets.shape[1]))
        for rows in row_chunks(len(result), 4 * sets.shape[1] * len(self.links)):
            own = sets[rows]
            is_asked, is_yes = self.steps.answers(own)
            pushes = (is_yes.reshape(-1, len(self.links)) @ self.links).reshape(is_yes.shape)
            pushes += self.opening * (is_yes.cumsum(axis=2, dtype=np.int32) == is_yes)
            against = self.base[rows, None] + pushes
            against *= np.where(is_yes, -1.0, 1.0)
            np.exp(against.clip(-SUREST, SUREST, out=against), out=against)
            against *= is_asked
            against += 1
            # One logarithm serves as many steps as can be multiplied without overflow.
            starts = np.arange(0, len(self.links), int(_LARGEST_EXPONENT / SUREST))
            result[rows] = -np.log(np.multiply.reduceat(against, starts, axis=2)).sum(axis=2)
            if ((known := self.known[rows, None]) != UNKNOWN).any():
                result[rows][((own != known) & (known != UNKNOWN)).any(axis=2)] = -np.inf
        return result

    def listed(self) -> FactorTable:
        """The table of every set, with nothing known. Here all rows take the same paths."""
        listing = self.steps.listing
        probabilities = np.empty((len(listing.table.sets), len(self.base)))
        probabilities[0] = 1
        for q, split in enumerate(listing.splits):
            pushes = split.earlier_yeses @ self.links[:q, q] + self.opening[q] * split.is_opening
            odds = np.outer(_odds(pushes), _odds(self.base[:, q]))
            odds.clip(math.exp(-SUREST), math.exp(SUREST), out=odds)
            no = probabilities[split.no]
            no /= 1 + odds
            probabilities[split.no] = no
            probabilities[split.yes] = np.multiply(no, odds, out=odds)
        return listing.table._with(probabilities.T)

    def n_open_sets(self) -> np.ndarray:
        """How many sets agree with each row's known labels, or 2⁴⁰ if more do."""
        bits = (self.known == UNKNOWN) @ np.log2(self.steps.n_values)
        return np.rint(2 ** np.minimum(bits, 40)).astype(np.int64)

    def n_paths(self) -> np.ndarray:
        """How many paths each row's sums take: one for each open set, if those are few enough."""
        n_open = self.n_open_sets()
        is_known = (self.known != UNKNOWN).any(axis=1)
        sampled = np.where(is_known, _N_PATHS_IF_KNOWN, _N_PATHS)
        return np.where(n_open <= MOST_EXACT_SETS, n_open, sampled)

    def walks(
        self, widths: np.ndarray, is_beam: bool = False, rng: np.random.Generator | None = None
    ) -> Iterator[tuple[np.ndarray, Paths]]:
        """Chunks of rows, each with its paths. Rows of width 0 are left out.

        Without ``rng`` the resampling follows fixed, even sequences, so that a row's result
        does not depend on the other rows.
        """
        n_steps = len(self.links)
        n_labels = self.known.shape[1]
        steps = np.stack([self.steps.label, self.steps.low, self.steps.cut, self.steps.high])
        link_ratios = _odds(self.links)
        offsets = np.zeros((1, 2, n_steps))
        offsets[0, 0] = np.arange(1, n_steps + 1) * _GOLDEN_RATIO % 1
        n_open = self.n_open_sets()
        is_sampled = (n_open > MOST_EXACT_SETS) & (self.known == UNKNOWN).all(axis=1)
        least_levels = is_sampled * (0.0 if self.is_of_format_2 else _LEAST_WEIGHT)
        for width in np.unique(widths[widths > 0]).tolist():
            alike = np.flatnonzero(widths == width)
            is_drawn = n_open[alike].max() > width and not (is_beam or self.is_of_format_2)
            uniforms = _latin_hypercube(n_steps, width if is_drawn else 0)
            odds = np.zeros((width, n_steps))
            for rows in _cached_chunks(alike, max(width * (12 + n_labels), n_steps)):
                if rng is not None:
                    offsets = rng.random((len(rows), 2, n_steps))
                paths = Paths.blank(len(rows), width, n_labels, n_steps)
                walk.for_job(len(alike) * width * n_steps)(
                    base_odds=_odds(self.base[rows]),
                    link_ratios=link_ratios,
                    opening_ratios=_odds(self.opening),
                    steps=steps,
                    known=np.ascontiguousarray(self.known[rows]),
                    offsets=offsets,
                    uniforms=uniforms,
                    least_levels=least_levels[rows],
                    is_beam=is_beam,
                    sets=paths.sets,
                    sizes=paths.sizes,
                    weights=paths.weights,
                    rates=paths.rates,
                    log_total=paths.log_total,
                    log_dropped=paths.log_dropped,
                    odds=odds,
                    scratch=np.zeros((3, width + 1)),
                )
                if not is_beam:
                    paths.weights[:] /= paths.weights.sum(axis=1, keepdims=True)
                yield rows, paths

    def log_evidence(self) -> np.ndarray:
        """The log probability of each row's known labels."""
        result = np.zeros(len(self.base))
        for rows, paths in self.walks(self.n_paths() * (self.known != UNKNOWN).any(axis=1)):
            result[rows] = paths.log_total
        return result

    def marginals(self) -> np.ndarray:
        """Given the known labels, (rows, columns)."""
        rates = np.empty(self.base.shape)
        for rows, paths in self.walks(self.n_paths()):
            rates[rows] = paths.rates
        return self.steps.marginals(rates)

    def size_table(self) -> SizeTable:
        """Given the known labels. All labels are binary."""
        n_rows, n_labels = self.known.shape
        if 2**n_labels <= MOST_EXACT_SETS and (self.known == UNKNOWN).all():
            chunks = _cached_chunks(np.arange(n_rows), 2 * 2**n_labels)
            parts = [(rows, self.take(rows).listed()._size_table(slice(None))) for rows in chunks]
        else:
            parts = [(rows, _size_table(paths)) for rows, paths in self.walks(self.n_paths())]
        table = SizeTable.zeros(n_rows, max(part.n_sizes for _, part in parts), n_labels)
        for rows, part in parts:
            table.sizes[rows, : part.n_sizes] = part.sizes
            table.labels[rows, : part.n_sizes] = part.labels
        return table

    def draw(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Sets given the known labels, (rows, size, labels)."""
        sets = np.empty((len(self.base), size, self.known.shape[1]), dtype=np.uint8)
        is_known = (self.known != UNKNOWN).any(axis=1)
        for rows, paths in self.walks(self.n_paths() * is_known, rng=rng):
            sets[rows] = draw_paths(paths, size, rng)
        # With nothing known, a single resampled path is an exact draw.
        for chunk in row_chunks(size * len(sets), len(self.links)):
            rows, places = np.divmod(np.arange(chunk.start, chunk.stop), size)
            for some, paths in self.take(rows).walks(1 - is_known[rows], rng=rng):
                sets[rows[some], places[some]] = paths.sets[:, 0]
        return sets


def _cached_chunks(rows: np.ndarray, cells_per_row: int) -> list[np.ndarray]:
    return np.array_split(rows, min(math.ceil(len(rows) * cells_per_row / _CHUNK_CELLS), len(rows)))


def _odds(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(log_odds.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT), order="C")


@lru_cache(maxsize=8)
def _latin_hypercube(n_steps: int, width: int) -> np.ndarray:
    """For each step, evenly spread numbers between 0 and 1 in a fixed random order."""
    spread = np.tile((np.arange(width) + 0.5) / max(width, 1), (n_steps, 1))
    return np.random.default_rng(0).permuted(spread, axis=1)


def _size_table(paths: Paths) -> SizeTable:
    n_rows, _, n_labels = paths.sets.shape
    table = SizeTable.zeros(n_rows, int(paths.sizes.max()) + 1, n_labels)
    add_by_size(paths.sets, paths.sizes, paths.weights, table.sizes, table.labels)
    return table


def draw_paths(paths: Paths, size: int, rng: np.random.Generator) -> np.ndarray:
    """Some of each row's paths by their weights, (rows, size, labels)."""
    places = invert_cdf(paths.weights, rng.random((len(paths.sets), size)))
    return np.take_along_axis(paths.sets, places[:, :, None], axis=1)
