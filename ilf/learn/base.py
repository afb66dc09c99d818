"""What every classifier of label sets shares: reading input, and predicting from tables."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ilf._utils.errors import InputError
from ilf._utils.parallel import Workers, one_thread, progress_bar
from ilf._utils.settings import seed_from
from ilf.data.chunks import row_parts
from ilf.data.features import Matrix, as_table, check_same_rows
from ilf.data.frames import check_same_order
from ilf.data.indicators import by_label
from ilf.data.label_values import is_on_off
from ilf.data.labels import check_complete
from ilf.data.sample import Sample, read_weights
from ilf.decision import FactoredDistribution, FactorTable, product
from ilf.decision.batch_f import best_batch_f
from ilf.decision.conditioning import condition
from ilf.decision.decoding import decide
from ilf.decision.losses import (
    BATCH_LOSSES,
    GENERAL_LOSSES,
    RANKING_LOSSES,
    check_labels_suit,
    check_loss,
)
from ilf.decision.metrics import loss_with_new_tags
from ilf.decision.thresholds import f_thresholds
from ilf.learn.rows import with_mean_weight_1, without_weightless
from ilf.learn.targets import Target, doubt_about_on, read_target, split_off_new_tags

#: No marginal is quite 0 or 1, so that a log loss of it is finite.
_EDGE = 1e-12
_DEFAULT_LOSS = "subset_zero_one"


class Model(Protocol):
    """What learning leaves: plain data that turns encoded features into tables."""

    @property
    def cells_per_row(self) -> int:
        """About how many numbers `tables` holds for each row."""

    def tables(self, features: Matrix) -> list[FactorTable]:
        """One table per factor."""


def tables_by_chunk(model: Model, features: Matrix) -> Iterator[tuple[slice, product.Tables]]:
    """Consecutive rows and their tables, so few at a time that memory stays small."""
    start = 0
    for part in row_parts(features, model.cells_per_row // 2):
        stop = start + part.shape[0]
        yield slice(start, stop), model.tables(part)
        start = stop


def excess_of(model: Model) -> np.ndarray | None:
    """The `excess_curves` of the model's held-out marginals, if it has them."""
    return getattr(model, "excess", None)


def log_likelihoods(model: Model, features: Matrix, states: np.ndarray) -> np.ndarray:
    """The log probability of each row's known labels."""
    logs = np.empty(len(states))
    for rows, tables in tables_by_chunk(model, features):
        logs[rows] = product.log_probability(tables, np.arange(len(logs[rows])), states[rows])
    return logs


class LabelSetClassifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier of label sets. A subclass implements ``_learn``.

    X may be an array, a sparse matrix or a frame with categories and gaps. Y has one column per
    label, binary or of several values and with NaN where it is missing; or it lists each row's
    tags. A one-dimensional target is taken as an ordinary classification problem.
    """

    def _learn(self, sample: Sample, seed: int, workers: Workers) -> Model:
        raise NotImplementedError

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, Y: Any = None, groups: Any = None
    ) -> Self:
        """Learn from features X and labels, which may be passed as ``y`` or ``Y``.

        Parameters
        ----------
        X : DataFrame, ndarray or sparse matrix
        y, Y : array-like of shape (rows, labels) or (rows,)
        sample_weight : array-like of shape (rows,), optional
            How much of the population each row stands for. Only their ratios count, and a row of
            weight 0 is left out.
        groups : array-like of shape (rows,), optional
            Each row's subject. A subject's rows stay together in every inner fold, and may depend
            on each other in the tests.

        Returns
        -------
        self
        """
        self.__dict__.pop("model_", None)  # a failed fit must not leave the old model, renamed
        if y is not None and Y is not None:
            raise InputError("Pass the labels as y or as Y, not as both.")
        if X is None:
            raise InputError(
                "X is None, but a classifier predicts from features. To study the labels alone, "
                "use ilf.decompose(None, Y)."
            )
        given = without_weightless(X, Y if y is None else y, sample_weight, groups)
        return self._fit_target(given.X, read_target(given.Y), given.weights, given.groups, given.Y)

    def _read_sample(self, X: Any, target: Target, weights: Any, groups: Any, Y: Any) -> Sample:
        sample = target.sample(as_table(X), weights, groups, Y)
        shape = sample.features.shape
        if shape[1] == 0:
            raise InputError(
                f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
            )
        assert sample.feature_schema is not None
        self.feature_schema_ = sample.feature_schema
        self.n_features_in_ = len(sample.feature_schema.names)
        return sample

    def _fit_target(self, X: Any, target: Target, weights: Any, groups: Any, Y: Any = None) -> Self:
        self.label_schema_ = target.schema
        self.is_flat_ = target.is_flat
        sample = with_mean_weight_1(self._read_sample(X, target, weights, groups, Y))
        self.label_names_ = target.schema.names
        self.classes_: Any = [np.array(values) for values in target.schema.spellings]
        if self.is_flat_:
            self.classes_ = self.classes_[0]
        elif sample.is_binary:
            self.classes_ = target.schema.spell(np.outer([0, 1], np.ones(sample.n_labels))).T
        workers = Workers(getattr(self, "n_jobs", None), getattr(self, "progress", False))
        seed = seed_from(getattr(self, "random_state", None))
        with one_thread():
            model = self._learn(sample, seed, workers)
        self.excess_ = excess_of(model)
        self.model_ = model
        return self

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The features' names, if X had any."""
        if not self.feature_schema_.named:
            raise AttributeError("The features had no names.")
        return np.array(self.feature_schema_.names, dtype=object)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable label set of each row, (rows, labels), spelled as in training.

        Parameters
        ----------
        X : DataFrame, ndarray or sparse matrix

        Returns
        -------
        ndarray of shape (rows, labels)
        """
        return self._spell(self._decoded(X))

    def predict_tags(self, X: Any) -> list[list[Any]]:
        """The names of the labels that `predict` turns on, for each row.

        A label whose values are not on and off is always listed, as ``"name=value"``.

        Parameters
        ----------
        X : DataFrame, ndarray or sparse matrix

        Returns
        -------
        list of lists
        """
        sets = self._decoded_sets(X)
        tags: list[list[Any]] = [[] for _ in sets]
        for j, values in enumerate(self.label_schema_.spellings):
            name = self.label_names_[j]
            if is_on_off(values):
                for row in np.flatnonzero(sets[:, j]).tolist():
                    tags[row].append(name)
                continue
            for row, code in enumerate(sets[:, j].clip(max=len(values) - 1)):
                tags[row].append(values[code] if self.is_flat_ else f"{name}={values[code]}")
        return tags

    def predict_proba(self, X: Any) -> Any:
        """The probability that each label is on, (rows, labels).

        Parameters
        ----------
        X : DataFrame, ndarray or sparse matrix

        Returns
        -------
        ndarray of shape (rows, labels), or list of ndarray
            If any label has more than two values, a list with (rows, values) for each label, in
            the order of ``classes_``.
        """
        on = self._by_chunks(X, product.marginals).clip(_EDGE, 1 - _EDGE)
        n_values = self.label_schema_.n_values
        if self.is_flat_:
            return by_label(on, n_values)[0]
        return on if (n_values == 2).all() else by_label(on, n_values)

    def predict_distribution(self, X: Any) -> FactoredDistribution:
        """Each row's distribution over label sets. It holds rows x sets, so pass rows in chunks.

        Parameters
        ----------
        X : DataFrame, ndarray or sparse matrix

        Returns
        -------
        FactoredDistribution
        """
        features = self._encode(X)
        with one_thread():
            tables = self.model_.tables(features)
            values = self.label_schema_.spellings
            return FactoredDistribution(tables, self.label_names_, values=values)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """1 minus the classifier's ``loss``: by default the share of rows whose set is right.

        Missing labels are not counted, and nor is a row that has no others. A tag that the model
        cannot give is a miss. The ranking losses are divided by each row's number of pairs.

        Parameters
        ----------
        X : DataFrame, ndarray or sparse matrix
        y : array-like of shape (rows, labels)
        sample_weight : array-like of shape (rows,), optional

        Returns
        -------
        float
        """
        loss = getattr(self, "loss", _DEFAULT_LOSS)
        predicted = self.predict(X)
        schema = self.label_schema_
        check_same_order(X=X, Y=y)
        y, new_tags = split_off_new_tags(y, schema)
        # A class that training never saw is a miss. Among on and off, any other value is a typo.
        allow_new = self.is_flat_ or not all(map(is_on_off, schema.spellings))
        truth, observed = schema.encode(y, allow_new and loss in GENERAL_LOSSES)
        if loss in RANKING_LOSSES:
            check_complete(observed, schema.names, f"The loss {loss!r}")
        else:
            predicted, _ = schema.encode(predicted)
        check_same_rows(predicted, truth)
        weights = read_weights(sample_weight, len(truth))
        beta = getattr(self, "beta", 1.0)
        return 1 - loss_with_new_tags(truth, observed, new_tags, predicted, loss, beta, weights)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        return tags

    def _decoded_sets(self, X: Any) -> np.ndarray:
        """What `predict` gives, as codes. For a ranking loss, the most probable sets."""
        loss = getattr(self, "loss", _DEFAULT_LOSS)
        if loss in RANKING_LOSSES:
            return self._decoded(X)
        return self._decoded(X, loss, getattr(self, "beta", 1.0))

    def _spell(self, values: np.ndarray) -> np.ndarray:
        spelled = self.label_schema_.spell(values)
        return spelled.ravel() if self.is_flat_ else spelled

    def _encode(self, X: Any) -> Matrix:
        check_is_fitted(self)
        features = self.feature_schema_.encode(X, type(self).__name__)
        if features.shape[0] == 0:
            raise InputError("X has 0 rows, so there is nothing to predict.")
        return features

    def _decoded(
        self,
        X: Any,
        loss: str = _DEFAULT_LOSS,
        beta: float = 1.0,
        penalty: str = "unit",
        progress: bool = False,
        known: np.ndarray | None = None,
    ) -> np.ndarray:
        """The best prediction for a loss, as codes or scores."""
        check_is_fitted(self)
        check_loss(loss, beta, penalty)
        check_labels_suit(loss, self.label_schema_.n_values, self.label_names_)
        if loss in BATCH_LOSSES:
            return self._above_thresholds(
                self._by_chunks(X, product.marginals, progress, known), loss, beta
            )
        return self._by_chunks(
            X, lambda tables: decide(tables, loss, beta, penalty).prediction, progress, known
        )

    def _above_thresholds(self, marginals: np.ndarray, loss: str, beta: float) -> np.ndarray:
        if not hasattr(self, "excess_"):  # a file of format 1 or 2 predicts as it did
            return best_batch_f(marginals, loss, beta)[0]
        if self.excess_ is None:
            raise InputError(
                f"This model has no thresholds for {loss}. Fit an ILFClassifier with "
                f"loss={loss!r} (ilf fit: --loss {loss}), which fixes them on held-out rows."
            )
        return (marginals > f_thresholds(self.excess_, loss, beta)).astype(np.uint8)

    def _by_chunks(
        self,
        X: Any,
        compute: Callable[[product.Tables], np.ndarray],
        progress: bool = False,
        known: np.ndarray | None = None,
    ) -> np.ndarray:
        """Compute something from each chunk's tables, given any ``known`` codes of labels."""
        features = self._encode(X)
        results = []
        with one_thread(), progress_bar("Predicting", features.shape[0], progress) as advance:
            for rows, tables in tables_by_chunk(self.model_, features):
                if known is not None:
                    tables = condition(tables, known[rows], self.label_names_, rows.start)
                results.append(compute(tables))
                advance(rows.stop - rows.start)
        return np.concatenate(results)

    def _log_likelihoods(self, X: Any, states: np.ndarray) -> np.ndarray:
        """The log probability of each row's known labels."""
        with one_thread():
            return log_likelihoods(self.model_, self._encode(X), states)


class LossClassifier(LabelSetClassifier):
    """A classifier whose ``predict`` minimises the loss that its user chose."""

    loss: str
    beta: float

    def predict(self, X: Any) -> np.ndarray:
        """The best prediction for ``loss``, (rows, labels). The ranking losses give scores.

        Parameters
        ----------
        X : DataFrame, ndarray or sparse matrix

        Returns
        -------
        ndarray of shape (rows, labels)
        """
        decoded = self._decoded(X, self.loss, self.beta)
        return decoded if self.loss in RANKING_LOSSES else self._spell(decoded)

    def _check_loss(self, sample: Sample) -> None:
        check_loss(self.loss, self.beta)
        check_labels_suit(self.loss, sample.n_values, sample.names)
        if self.loss not in GENERAL_LOSSES and sample.label_schema is not None:
            doubt = doubt_about_on(sample.label_schema)
            if doubt:
                raise InputError(f"The loss {self.loss!r} counts the labels that are on. {doubt}")
