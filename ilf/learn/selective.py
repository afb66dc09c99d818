"""Which predictions need no review?"""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ilf._utils.errors import warn
from ilf._utils.files import PathLike
from ilf._utils.settings import check_level
from ilf._utils.text import counted
from ilf.decision import guarantees
from ilf.decision.product import mode
from ilf.learn.guaranteed import Guaranteed, Truth, doubt_if_seen

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class SelectiveClassifier(Guaranteed):
    """Accept the surest predictions, so that few of the accepted rows have any wrong label.

    With probability ``confidence`` over the held-out rows, the error rate among the new rows that
    are accepted is at most ``max_error``. New rows must be like the held-out ones. A row is
    accepted if its most probable set reaches a threshold, which Learn then Test chooses: see
    `ilf.decision.guarantees`.

    Parameters
    ----------
    model : fitted classifier
        Any of ilf's, or a `JointCalibrator`. It is not changed, and must not be fitted again.
    max_error : float, default 0.1
    confidence : float, default 0.9

    Attributes
    ----------
    threshold_ : float
        The least probability that is accepted. Infinite if the promise could not be made.
    share_accepted_, error_ : float
        The share of the held-out rows that are accepted, and the share of those that are wrong.
    n_rows_ : int
        How many rows were held out.
    rows_needed_ : int or None
        If no row is accepted, about how many held-out rows it would take, if more would help.
    curve_ : dict of ndarray
        For each ``threshold``, the ``share`` accepted, its ``error`` and an upper ``bound`` on it.

    Examples
    --------
    >>> from ilf import PowersetClassifier
    >>> X = [[0], [5], [5], [9]] * 50
    >>> Y = [[0, 1], [0, 1], [1, 0], [1, 0]] * 50
    >>> model = PowersetClassifier().fit(X[:40], Y[:40])
    >>> SelectiveClassifier(model).fit(X[40:], Y[40:]).accept([[0], [5]]).tolist()
    [True, False]
    """

    def __init__(self, model: Any, max_error: float = 0.1, confidence: float = 0.9) -> None:
        self.model = model
        self.max_error = max_error
        self.confidence = confidence

    def fit(self, X: Any, Y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Choose the threshold on rows that the model has not seen. None of them is kept.

        If they cannot bear out the promise, nothing is accepted, and a warning says why.

        Parameters
        ----------
        X, Y : as the model takes them
            A row counts as wrong if a label is missing, or has a value that the model cannot give.
        sample_weight : array-like of shape (rows,), optional
            Sampling weights. The promise is then about the population that they stand for.
        groups : array-like of shape (rows,), optional
            Each row's subject. Rows whose errors go together count for less.

        Returns
        -------
        self
        """
        held = self._read_held_out(X, Y, sample_weight, groups)
        truth = held.truth
        check_level("max_error", self.max_error)
        check_level("confidence", self.confidence)
        probabilities = np.empty(held.n_rows)
        is_wrong = ~truth.is_known
        for rows, tables in self._tables(X, truth):
            sets, probabilities[rows], _ = mode(tables)
            is_wrong[rows] |= (sets != truth.codes[rows]).any(axis=1)
        doubt_if_seen(probabilities, is_wrong)

        curve = guarantees.risk_curve(probabilities, is_wrong, held.groups, held.weights)
        step = guarantees.last_safe_step(curve, self.max_error, self.confidence)
        self.n_rows_ = held.n_rows
        self.curve_ = {
            "threshold": curve.thresholds,
            "share": curve.shares,
            "error": curve.errors,
            "bound": curve.bounds(self.confidence),
        }
        if step is None:
            self._accept_none(curve, truth)
            return self
        self.threshold_ = float(curve.thresholds[step])
        self.share_accepted_ = float(curve.shares[step])
        self.error_ = float(curve.errors[step])
        self.rows_needed_: int | None = None
        return self

    def accept(self, X: Any) -> np.ndarray:
        """Whether each row's `predict` can go without review.

        Parameters
        ----------
        X : as the model takes it

        Returns
        -------
        ndarray of bool of shape (rows,)
        """
        check_is_fitted(self)
        return np.concatenate([mode(tables)[1] >= self.threshold_ for _, tables in self._tables(X)])

    def summary(self) -> str:
        """The promise and what it accepts, or why it could not be made.

        Returns
        -------
        str
        """
        check_is_fitted(self)
        promise = (
            f"at most {100 * self.max_error:g}% of the accepted rows have any wrong label, with "
            f"{100 * self.confidence:g}% confidence"
        )
        held_out = counted(self.n_rows_, "held-out row")
        if self.share_accepted_:
            return (
                f"Of {held_out}, {self.share_accepted_:.1%} are accepted, and {self.error_:.1%} of "
                f"those are wrong. Among new rows like them, {promise}."
            )
        if self.rows_needed_ is not None:
            advice = f"It would take about {self.rows_needed_:,} such rows, or a higher max_error."
        else:
            fewest = guarantees.fewest_rows(self.max_error, self.confidence)
            advice = (
                f"It would take at least {fewest:,} rows that the model is sure of and gets right, "
                "and it seems too seldom sure for more rows to help: choose a higher max_error."
            )
        return f"No row is accepted: {held_out} cannot show that {promise}. {advice}"

    def plot(self, *, ax: "Axes | None" = None, path: PathLike | None = None) -> "Axes":
        """Draw the held-out rows' error against the share accepted, and mark the choice.

        Parameters
        ----------
        ax : Axes, optional
        path : str or path, optional
            Also save the figure, as ``.png``, ``.svg`` or ``.pdf``.

        Returns
        -------
        Axes
        """
        from ilf.report.risk_figure import plot_risk

        check_is_fitted(self)
        return plot_risk(
            self.curve_, self.share_accepted_, self.max_error, self.confidence, ax=ax, path=path
        )

    def _accept_none(self, curve: guarantees.RiskCurve, truth: Truth) -> None:
        self.threshold_ = float("inf")
        self.share_accepted_ = 0.0
        self.error_ = float("nan")
        self.rows_needed_ = guarantees.rows_needed(
            curve, self.n_rows_, self.max_error, self.confidence
        )
        warn(self.summary() + truth.causes())
