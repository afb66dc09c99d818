"""A distribution over label sets that is a product of factors, for many rows at once."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ilf._utils.errors import InputError
from ilf._utils.settings import check_whole
from ilf._utils.text import listing
from ilf.data.indicators import by_label
from ilf.data.label_values import is_on_off
from ilf.data.labels import LabelSchema, check_binary
from ilf.data.names import column_names
from ilf.data.tag_lists import holds_tags
from ilf.decision import conditioning, counts, decoding, product
from ilf.decision.losses import RANKING_LOSSES, check_labels_suit, check_loss
from ilf.decision.table import FactorTable, row_count
from ilf.decision.weights import read_weights


class FactoredDistribution:
    """For each row, p(y) = Π p_k(y restricted to factor k).

    Parameters
    ----------
    tables : iterable of FactorTable
        One per factor. Together they hold each label position once.
    labels : iterable, optional
        The labels' names, by position.
    values : sequence of tuples, optional
        Each label's values, in the order of its codes. By default they are 0, 1 and so on.
        Sets come back as 0 and 1 if all labels are on or off, and otherwise in these values.

    Attributes
    ----------
    tables, labels : tuple
        As given. Unnamed labels go by their positions.
    shape : tuple
        (rows, labels).

    Examples
    --------
    >>> factor = {"labels": [0, 1], "table": {"00": 3, "01": 1, "11": 4}}
    >>> p = FactoredDistribution.from_tables([factor])
    >>> p.marginals().tolist(), p.count_distribution().tolist()
    ([[0.5, 0.625]], [[0.375, 0.125, 0.5]])
    >>> p.decode().tolist(), p.decode("hamming").tolist()
    ([[1, 1]], [[0, 1]])
    >>> p.condition({0: 0}).probability([0, 1]).tolist()
    [0.25]
    """

    def __init__(
        self,
        tables: Iterable[FactorTable],
        labels: Iterable[Hashable] | None = None,
        *,
        values: Sequence[tuple[Any, ...]] | None = None,
    ) -> None:
        self.tables = tuple(tables)
        _check_tables(self.tables)
        self.shape = product.shape_of(self.tables)
        self.labels = _read_names(range(self.shape[1]) if labels is None else labels)
        if len(self.labels) != self.shape[1]:
            raise InputError(f"There are {self.shape[1]} labels, but {len(self.labels)} names.")
        n_values = product.n_values_of(self.tables)
        spellings = tuple(map(tuple, map(range, n_values) if values is None else values))
        self._schema = LabelSchema(self.labels, True, spellings)
        if not np.array_equal(self._schema.n_values, n_values):
            raise InputError(
                f"values must list {listing(n_values.tolist())} values, label by label."
            )

    @classmethod
    def from_tables(
        cls, factors: Iterable[Mapping[str, Any]], labels: Iterable[Hashable] | None = None
    ) -> Self:
        """A one-row distribution from ``[{"labels": [0, 2], "table": {"00": 3, "11": 1}}, ...]``.

        A key has one bit per listed label. Weights are numbers, or text such as ``"2/7"``, and are
        scaled to sum to 1. Factors list positions or names; without ``labels``, names take their
        positions in order of appearance.

        Parameters
        ----------
        factors : iterable of mappings
        labels : iterable, optional

        Returns
        -------
        FactoredDistribution
        """
        factors = list(factors)
        if not all(isinstance(f, Mapping) and {"labels", "table"} <= f.keys() for f in factors):
            raise InputError("Each factor must be a mapping with the keys 'labels' and 'table'.")
        if labels is None:
            listed = list(dict.fromkeys(label for f in factors for label in f["labels"]))
            labels = range(len(listed)) if all(isinstance(j, Integral) for j in listed) else listed
        names = _read_names(labels)
        tables = []
        for factor in factors:
            weights = read_weights(factor["table"])
            positions = [conditioning.position_of(label, names) for label in factor["labels"]]
            tables.append(FactorTable(positions, list(weights), [list(weights.values())]))
        return cls(tables, names)

    def __repr__(self) -> str:
        n_rows, n_labels = self.shape
        return (
            f"<FactoredDistribution: {n_rows} rows, {n_labels} labels, {len(self.tables)} factors>"
        )

    def probability(self, Y: Any) -> np.ndarray:
        """The probability of each row's label set. A frame's columns are matched by name.

        One set is tried on every row, and a one-row distribution takes any number of sets. A
        missing label (NaN or None) is summed over, which gives the probability of the others.

        Parameters
        ----------
        Y : array-like or DataFrame of shape (rows, labels) or (labels,)

        Returns
        -------
        ndarray of shape (rows,)
        """
        return np.exp(self.log_probability(Y))

    def log_probability(self, Y: Any) -> np.ndarray:
        """The natural logarithm of ``probability``, which does not underflow with many factors.

        Parameters
        ----------
        Y : array-like or DataFrame of shape (rows, labels) or (labels,)

        Returns
        -------
        ndarray of shape (rows,)
        """
        n_rows, n_labels = self.shape
        if not (sparse.issparse(Y) or holds_tags(Y)):
            if n_labels == 1:
                Y = self._as_values(np.asarray(Y, dtype=object).reshape(-1, 1))
            elif np.asarray(Y, dtype=object).ndim == 1:
                Y = Y.to_frame().T if isinstance(Y, pd.Series) else [Y]
        sets = conditioning.as_states(*self._schema.encode(Y))
        if len(sets) != n_rows and 1 not in (len(sets), n_rows):
            raise InputError(f"Y has {len(sets)} rows, but the distribution has {n_rows}.")
        rows, asked = np.broadcast_arrays(np.arange(n_rows), np.arange(len(sets)))
        return product.log_probability(self.tables, rows.copy(), sets[asked])

    def marginals(self) -> Any:
        """The probability that each label is on, (rows, labels).

        Returns
        -------
        ndarray or list of ndarray
            If any label has more than two values, a list with (rows, values) for each label.
        """
        on = product.marginals(self.tables)
        n_values = self._schema.n_values
        return on if (n_values == 2).all() else by_label(on, n_values)

    def count_distribution(self) -> np.ndarray:
        """The probability that 0, 1, ... labels are on, (rows, labels + 1).

        Returns
        -------
        ndarray
        """
        check_binary(self._schema.n_values, self.labels, "count_distribution")
        return counts.count_distribution(self.tables)

    def top_k(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The k most probable sets, (rows, k, labels), and their probabilities, (rows, k).

        Where fewer than k sets are possible, the spare places have probability 0, and each
        label's first value.

        Parameters
        ----------
        k : int

        Returns
        -------
        sets, probabilities : ndarray
        """
        check_whole("k", k, 1)
        sets, logs = product.top_sets(self.tables, k)
        return self._spelled(sets), np.exp(logs)

    def sample(self, n_samples: int | None = None, random_state: Any = None) -> np.ndarray:
        """Draw a set for each row, (rows, labels), or several, (rows, n_samples, labels).

        Parameters
        ----------
        n_samples : int, optional
        random_state : int or numpy Generator, optional

        Returns
        -------
        ndarray
        """
        size = 1 if n_samples is None else n_samples
        check_whole("n_samples", size, 1)
        rng = np.random.default_rng(random_state)
        sets = np.empty((self.shape[0], size, self.shape[1]), dtype=np.uint8)
        for table in self.tables:
            sets[:, :, table.labels] = table._draw(size, rng)
        return self._spelled(sets[:, 0] if n_samples is None else sets)

    def condition(self, known: Any) -> Self:
        """The distribution given some labels' values. Those labels stay in it, now certain.

        ``known`` maps a label to one value, or to one per row; or it is a frame of some labels,
        or a matrix of all. NaN or None means unknown, so each row may know other labels. Values
        of probability 0 are refused.

        Parameters
        ----------
        known : mapping, DataFrame or array-like

        Returns
        -------
        FactoredDistribution
        """
        states = conditioning.read_known(known, self._schema, self.shape[0])
        tables = conditioning.condition(self.tables, states, self.labels)
        return type(self)(tables, self.labels, values=self._schema.spellings)

    def decode(
        self, loss: str = "subset_zero_one", *, beta: float = 1.0, penalty: str = "unit"
    ) -> np.ndarray:
        """The prediction with the least expected loss, (rows, labels).

        It holds label sets, or for the ranking losses scores, highest first. ``beta`` turns F1
        into F-beta. ``penalty`` is the cost of a misordered pair: ``"unit"``, or ``"normalised"``
        by the number of (on, off) pairs. ``"jaccard"`` is exact up to 12 labels; with more it
        gives the F1 optimum, whose regret ``decide`` bounds. ``"macro_f1"`` and ``"micro_f1"``
        score all the rows together. Labels of more than two values take only the subset 0/1 and
        Hamming losses.

        Parameters
        ----------
        loss : str, default "subset_zero_one"
            One of ``ilf.decision.LOSSES``, ``"macro_f1"`` or ``"micro_f1"``.
        beta : float, default 1
        penalty : {"unit", "normalised"}

        Returns
        -------
        ndarray of shape (rows, labels)
        """
        return self.decide(loss, beta=beta, penalty=penalty).prediction

    def decide(
        self, loss: str = "subset_zero_one", *, beta: float = 1.0, penalty: str = "unit"
    ) -> decoding.Decision:
        """``decode``'s prediction, with its expected loss and a bound on its regret.

        Parameters
        ----------
        loss, beta, penalty
            As in `decode`.

        Returns
        -------
        Decision
        """
        check_loss(loss, beta, penalty)
        check_labels_suit(loss, self._schema.n_values, self.labels)
        decision = decoding.decide(self.tables, loss, beta, penalty)
        if loss in RANKING_LOSSES:
            return decision
        return replace(decision, prediction=self._spelled(decision.prediction))

    def _spelled(self, codes: np.ndarray) -> np.ndarray:
        """Labels that are on or off stay 0 and 1, and so does one ordinary binary target."""
        spellings = self._schema.spellings
        if all(map(is_on_off, set(spellings))) or self._schema.n_values.tolist() == [2]:
            return codes
        return self._schema.spell(codes)

    def _as_values(self, column: np.ndarray) -> np.ndarray:
        """One binary target may be given by its values or, as `decode` gives it, by 0 and 1."""
        values = self._schema.spellings[0]
        if len(values) != 2 or is_on_off(values):
            return column
        by_code = {code: value for code, value in enumerate(values) if code not in values}
        return np.array([[by_code.get(cell, cell)] for cell in column[:, 0]], dtype=object)


def _read_names(labels: Iterable[Hashable]) -> tuple[Hashable, ...]:
    return column_names(pd.DataFrame(columns=list(labels)), "label")[0]


def _check_tables(tables: tuple[FactorTable, ...]) -> None:
    if not tables or not all(isinstance(table, FactorTable) for table in tables):
        raise InputError(
            "tables must be one or more FactorTable objects. For tables written as "
            "dictionaries, use FactoredDistribution.from_tables."
        )
    if len(lengths := {row_count(table) for table in tables}) > 1:
        raise InputError(f"The tables differ in their number of rows: {listing(sorted(lengths))}.")
    uses = Counter(label for table in tables for label in table.labels)
    if repeated := [label for label, n in uses.items() if n > 1]:
        raise InputError(f"These label positions are listed more than once: {listing(repeated)}.")
    if missing := [label for label in range(len(uses)) if label not in uses]:
        raise InputError(f"These label positions are in no table: {listing(missing)}.")
