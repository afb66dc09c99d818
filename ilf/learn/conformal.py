"""Which label sets could it be?"""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ilf._utils.errors import InputError, warn
from ilf._utils.settings import check_level, check_whole
from ilf._utils.text import counted
from ilf.data.frames import check_same_order
from ilf.decision.guarantees import conformal_threshold, rows_for_coverage
from ilf.decision.listing import Candidates, sets_above
from ilf.decision.product import Tables, log_probability, mode, some_rows
from ilf.learn.guaranteed import Guaranteed, doubt_if_seen, read_truth

#: Equal rows get log probabilities that differ by rounding, and must not fall on both sides.
_TIE = 1e-6


class ConformalClassifier(Guaranteed):
    """List, for each row, label sets among which is the true one with probability ``coverage``.

    The probability is an average over held-out and new rows, which must be alike. A list holds the
    most probable set, and every other whose probability reaches a threshold. Split conformal
    prediction chooses it: see `ilf.decision.guarantees`.

    Parameters
    ----------
    model : fitted classifier
        Any of ilf's, or a `JointCalibrator`. It is not changed, and must not be fitted again.
    coverage : float, default 0.9
    max_sets : int, default 1000
        A longer list is cut, and says so. The promise is for lists before they are cut.

    Attributes
    ----------
    threshold_ : float
        The logarithm of the least probability that is listed.
    n_rows_ : int
        How many rows were held out.

    Examples
    --------
    >>> from ilf import PowersetClassifier
    >>> X = [[0], [5], [5], [9]] * 50
    >>> Y = [[0, 1], [0, 1], [1, 0], [1, 0]] * 50
    >>> model = PowersetClassifier().fit(X[:40], Y[:40])
    >>> conformal = ConformalClassifier(model).fit(X[40:], Y[40:])
    >>> [len(sets) for sets in conformal.candidates([[0], [5]])]
    [1, 2]
    """

    def __init__(self, model: Any, coverage: float = 0.9, *, max_sets: int = 1000) -> None:
        self.model = model
        self.coverage = coverage
        self.max_sets = max_sets

    def fit(self, X: Any, Y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Choose the threshold on rows that the model has not seen. None of them is kept.

        Parameters
        ----------
        X, Y : as the model takes them
            A row counts as a miss if a label is missing, or has a value that the model cannot give.
        sample_weight : array-like of shape (rows,), optional
            Sampling weights. The promise is then about the population that they stand for.
        groups : array-like of shape (rows,), optional
            Each row's subject. The promise is then about the rows of new subjects.

        Returns
        -------
        self

        Raises
        ------
        InputError
            If the rows are too few, or no list could hold enough of their sets.
        """
        held = self._read_held_out(X, Y, sample_weight, groups)
        truth = held.truth
        check_level("coverage", self.coverage)
        check_whole("max_sets", self.max_sets, 1)
        needed = rows_for_coverage(held.n_rows, self.coverage, held.groups, held.weights)
        if held.n_rows < needed:
            cause = "" if held.groups is None else ", given the size of the largest group"
            raise InputError(
                f"A coverage of {self.coverage} needs {math.ceil(needed):,} held-out rows{cause}, "
                f"but there are {held.n_rows:,}."
            )
        scores = np.empty(held.n_rows)
        best = np.empty(held.n_rows)
        for rows, tables in self._tables(X, truth):
            scores[rows], best[rows] = _scores(tables, truth.codes[rows])
        scores[~truth.is_known] = -np.inf
        doubt_if_seen(best, scores < 0)

        threshold = conformal_threshold(scores, self.coverage, held.groups, held.weights)
        if threshold == -np.inf:
            causes = truth.causes()
            if n_barred := int((np.isneginf(scores) & truth.is_known).sum()):
                causes += (
                    f" The model gives probability 0 to the set of {counted(n_barred, 'row')}; "
                    "the default learner gives every set a probability."
                )
            raise InputError(
                f"No lists can reach a coverage of {self.coverage} on these {held.n_rows:,} "
                f"rows.{causes}"
            )
        self.n_rows_ = held.n_rows
        self.threshold_ = threshold - _TIE
        return self

    def candidates(self, X: Any) -> list[Candidates]:
        """Each row's label sets, likeliest first, spelled as in training.

        Parameters
        ----------
        X : as the model takes it

        Returns
        -------
        list of Candidates
            Each is a sequence of at least one set, with ``sets``, ``probabilities`` and ``is_cut``.
        """
        check_is_fitted(self)
        lists = [
            replace(found, sets=self.model._spell(found.sets))
            for _, tables in self._tables(X)
            for found in self._listed(tables)
        ]
        self._tell_of_cuts(sum(found.is_cut for found in lists), len(lists))
        return lists

    def covers(self, X: Any, Y: Any) -> np.ndarray:
        """Whether each row's `candidates` hold its true set. With a missing label, they do not.

        Parameters
        ----------
        X, Y : as the model takes them

        Returns
        -------
        ndarray of bool of shape (rows,)
        """
        check_is_fitted(self)
        check_same_order(X=X, Y=Y)
        truth = read_truth(Y, self.model.label_schema_)
        is_covered = truth.is_known
        n_lost = 0
        for rows, tables in self._tables(X, truth):
            scores, _ = _scores(tables, truth.codes[rows])
            is_covered[rows] &= scores >= self.threshold_
            # A set of probability p has at most the place 1 / p, so few rows need to be listed.
            doubted = np.flatnonzero(is_covered[rows] & (scores < -math.log(self.max_sets)))
            if len(doubted):
                lists = self._listed(some_rows(tables, doubted))
                for row, found in zip(rows.start + doubted, lists, strict=True):
                    is_covered[row] = truth.codes[row] in found
                    n_lost += found.is_cut and not is_covered[row]
        self._tell_of_cuts(n_lost, len(is_covered), "before the true set")
        return is_covered

    def _listed(self, tables: Tables) -> list[Candidates]:
        check_whole("max_sets", self.max_sets, 1)
        return sets_above(tables, self.threshold_, self.max_sets)

    def _tell_of_cuts(self, n_cut: int, n_rows: int, where: str = "and have is_cut") -> None:
        if n_cut:
            warn(
                f"{n_cut:,} of {n_rows:,} lists are cut at {counted(self.max_sets, 'set')} "
                f"{where}, so the coverage may be below {self.coverage}. For whole lists, raise "
                "max_sets."
            )


def _scores(tables: Tables, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log probability of each row's set, and the probability of its likeliest.

    The likeliest set is in every list, so it scores 0, which is above any threshold.
    """
    sets, best, _ = mode(tables)
    logs = log_probability(tables, np.arange(len(codes)), codes)
    return np.where((sets == codes).all(axis=1), 0.0, logs), best
