"""A logistic chain over label sets, for many rows. It gives every set a probability."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ilf.data.chunks import row_chunks
from ilf.decision.steps import Steps
from ilf.decision.table import UNKNOWN, SizeTable, invert_cdf
from ilf.decision.walk import SUREST, add_by_size, walk

#: Sums over at most this many sets are exact.
MOST_EXACT_SETS = 4096
#: The paths that stand for more sets than that: with nothing known, and with some labels known.
_N_PATHS = 256
_N_PATHS_IF_KNOWN = 1024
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

    Where the sets are too many to sum exactly and nothing is known, paths lighter than
    ``least_weight`` are always sampled.
    """

    steps: Steps
    base: np.ndarray
    links: np.ndarray
    opening: np.ndarray
    known: np.ndarray
    least_weight: float = 0.0

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(self, base=self.base[rows], known=self.known[rows])

    def log_probability(self, sets: np.ndarray) -> np.ndarray:
        """(rows, k), for k sets a row, (rows, k, labels), or the same k, (1, k, labels)."""
        result = np.empty((len(self.base), sets.shape[1]))
        for rows in row_chunks(len(result), 4 * sets.shape[1] * len(self.links)):
            own = sets if len(sets) == 1 else sets[rows]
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

        Without ``rng`` the resampling follows one fixed, even sequence, so that a row's result
        does not depend on the other rows.
        """
        n_steps = len(self.links)
        n_labels = self.known.shape[1]
        steps = np.stack([self.steps.label, self.steps.low, self.steps.cut, self.steps.high])
        link_ratios = _odds(self.links)
        offsets = (np.arange(1, n_steps + 1) * _GOLDEN_RATIO % 1)[None]
        is_sampled = (self.n_open_sets() > MOST_EXACT_SETS) & (self.known == UNKNOWN).all(axis=1)
        least_levels = np.where(is_sampled, self.least_weight, 0.0)
        for width in np.unique(widths[widths > 0]):
            alike = np.flatnonzero(widths == width)
            for chunk in row_chunks(len(alike), max(width * (8 + n_labels), n_steps)):
                rows = alike[chunk]
                if rng is not None:
                    offsets = rng.random((len(rows), n_steps))
                paths = Paths.blank(len(rows), width, n_labels, n_steps)
                walk.for_job(len(alike) * width * n_steps)(
                    base_odds=_odds(self.base[rows]),
                    link_ratios=link_ratios,
                    opening_ratios=_odds(self.opening),
                    steps=steps,
                    known=np.ascontiguousarray(self.known[rows]),
                    offsets=offsets,
                    least_levels=least_levels[rows],
                    is_beam=is_beam,
                    sets=paths.sets,
                    sizes=paths.sizes,
                    weights=paths.weights,
                    rates=paths.rates,
                    log_total=paths.log_total,
                    log_dropped=paths.log_dropped,
                    odds=np.zeros((width, n_steps)),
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
        walks = list(self.walks(self.n_paths()))
        largest = max(int(paths.sizes.max()) for _, paths in walks)
        table = SizeTable.zeros(n_rows, largest + 1, n_labels)
        for rows, paths in walks:
            add_by_size(rows, paths.sets, paths.sizes, paths.weights, table.sizes, table.labels)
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


def _odds(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(log_odds.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT), order="C")


def draw_paths(paths: Paths, size: int, rng: np.random.Generator) -> np.ndarray:
    """Some of each row's paths by their weights, (rows, size, labels)."""
    places = invert_cdf(paths.weights, rng.random((len(paths.sets), size)))
    return np.take_along_axis(paths.sets, places[:, :, None], axis=1)


def all_sets(n_values: np.ndarray) -> np.ndarray:
    """Every set, in the order of ``np.ravel_multi_index``."""
    return np.array(list(np.ndindex(*n_values)), dtype=np.uint8)
