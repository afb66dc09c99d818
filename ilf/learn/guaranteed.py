"""What both guarantees share: a fitted model inside, and held-out rows to judge it by."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ilf._utils.errors import InputError, warn
from ilf._utils.parallel import one_thread
from ilf._utils.text import counted
from ilf.data.conditioners import read_groups
from ilf.data.feature_kinds import Reading
from ilf.data.features import check_same_rows, named_columns
from ilf.data.frames import as_pandas, check_same_order
from ilf.data.labels import LabelSchema
from ilf.data.sample import read_weights
from ilf.data.subjects import find_subject, subject_numbers
from ilf.decision.conditioning import as_states
from ilf.decision.product import Tables
from ilf.decision.table import UNKNOWN
from ilf.learn.base import LabelSetClassifier, LossClassifier, tables_by_chunk
from ilf.learn.targets import split_off_new_tags

#: Rows look like training rows if the model errs on them less than this share of what it expects,
#: and by so many standard errors. Conventions, checked on four of the benchmark sets.
_TOO_FEW_ERRORS = 0.1
_LEAST_Z = 3.0


class Truth(NamedTuple):
    """Rows' true sets, as a model codes them.

    Attributes
    ----------
    codes : (rows, labels), with 0 for what is missing or new.
    has_gap : which rows lack a label.
    is_new : which rows have a tag or a value that the model cannot give.
    """

    codes: np.ndarray
    has_gap: np.ndarray
    is_new: np.ndarray

    @property
    def is_known(self) -> np.ndarray:
        """Which rows' codes are their whole true set. Any other row counts as a miss."""
        return np.asarray(~(self.has_gap | self.is_new))

    def causes(self) -> str:
        """Why some rows count as misses whatever the model says, to end a message with."""
        text = ""
        if n_gaps := int(self.has_gap.sum()):
            text += (
                f" Labels are missing in {counted(n_gaps, 'row')}, and those count as wrong. If "
                "the gaps fall at random, use the complete rows alone (ilf fit: --complete-only)."
            )
        if n_new := int(self.is_new.sum()):
            text += f" The model cannot give a tag or a value of {counted(n_new, 'row')}."
        return text


class HeldOut(NamedTuple):
    """The rows that a guarantee is set on. Their weights have a mean of 1."""

    truth: Truth
    n_rows: int
    groups: np.ndarray | None
    weights: np.ndarray | None


class Guaranteed(BaseEstimator):
    """A fitted classifier with a promise. The classifier's fitted attributes show through."""

    model: LabelSetClassifier
    threshold_: float

    def predict(self, X: Any) -> np.ndarray:
        """Each row's most probable label set, whatever ``loss`` the model itself has.

        Parameters
        ----------
        X : as the model takes it

        Returns
        -------
        ndarray of shape (rows, labels)
        """
        return self._most_probable().predict(X)

    def predict_tags(self, X: Any) -> list[list[Any]]:
        """The names of the labels that `predict` turns on, for each row.

        Parameters
        ----------
        X : as the model takes it

        Returns
        -------
        list of lists
        """
        return self._most_probable().predict_tags(X)

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_") and hasattr(self.model, name):
            return getattr(self.model, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __sklearn_is_fitted__(self) -> bool:
        return "threshold_" in vars(self)

    def __sklearn_clone__(self) -> Self:
        """The model stays fitted, since `fit` does not train it."""
        return type(self)(**self.get_params(deep=False))

    def _most_probable(self) -> LabelSetClassifier:
        """The model under the subset 0/1 loss, which is what the promises are about."""
        check_is_fitted(self)
        if not isinstance(self.model, LossClassifier):
            return self.model
        return copy.copy(self.model).set_params(loss="subset_zero_one", beta=1.0)

    def _read_held_out(self, X: Any, Y: Any, weights: Any, groups: Any) -> HeldOut:
        """Begin a fit."""
        self.__dict__.pop("threshold_", None)  # a failed fit must not leave the old promise
        if not isinstance(self.model, LabelSetClassifier):
            raise InputError(
                f"model must be a fitted classifier of ilf's, not a {type(self.model).__name__}. "
                "For any other, fit a JointCalibrator on its probabilities, and pass that."
            )
        check_is_fitted(self.model)
        check_same_order(X=X, Y=Y, groups=groups, sample_weight=weights)
        truth = read_truth(Y, self.model.label_schema_)
        n_rows = len(truth.codes)
        weights = read_weights(weights, n_rows)
        return HeldOut(
            truth=truth,
            n_rows=n_rows,
            groups=read_groups(self._subjects_in(X, truth) if groups is None else groups, n_rows),
            weights=None if weights is None else weights / weights.mean(),
        )

    def _subjects_in(self, X: Any, truth: Truth) -> np.ndarray | None:
        """As in training, an id that repeats is the groups. The model has left it out."""
        schema = getattr(self.model, "feature_schema_", None)
        X = as_pandas(X)
        if schema is None or not schema.left_out or not isinstance(X, pd.DataFrame):
            return None
        check_same_rows(X, truth.codes)
        left_out = {schema.names[j] for j in schema.left_out}
        ids = {name: column for name, column in named_columns(X).items() if name in left_out}
        name = find_subject(ids, dict.fromkeys(ids, Reading("id")), pd.DataFrame(truth.codes))
        if name is None:
            return None
        numbers = subject_numbers(ids[name], name)
        return np.where(numbers < 0, np.nan, numbers)

    def _tables(self, X: Any, truth: Truth | None = None) -> Iterator[tuple[slice, Tables]]:
        """The model's distribution, a chunk of rows at a time."""
        features = self.model._encode(X)
        if truth is not None:
            check_same_rows(features, truth.codes)
        with one_thread():
            yield from tables_by_chunk(self.model.model_, features)


def read_truth(Y: Any, schema: LabelSchema) -> Truth:
    """Later rows' labels, in any form that the model was trained on."""
    Y, new_tags = split_off_new_tags(Y, schema)
    has_new_tag = np.array(False) if new_tags is None else new_tags.any(axis=1)
    codes, observed = schema.encode(Y, allow_new=True)
    is_new = codes >= [len(values) for values in schema.spellings]
    return Truth(
        codes=np.where(is_new, np.uint8(0), codes),
        has_gap=(as_states(codes, observed) == UNKNOWN).any(axis=1),
        is_new=np.asarray(is_new.any(axis=1) | has_new_tag),
    )


def doubt_if_seen(probabilities: np.ndarray, is_wrong: np.ndarray) -> None:
    """A model keeps no rows to compare with, but it errs too seldom on those that it has seen."""
    expected = (1 - probabilities).sum()
    spread = np.sqrt(probabilities @ (1 - probabilities).clip(min=0))
    n_wrong = int(is_wrong.sum())
    if n_wrong < min(_TOO_FEW_ERRORS * expected, expected - _LEAST_Z * spread):
        warn(
            f"The model is wrong on {n_wrong:,} of these rows, and expects to be on "
            f"{expected:,.0f}. If it was trained on them, the guarantee is void: use other rows."
        )
