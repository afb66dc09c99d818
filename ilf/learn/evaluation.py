"""Did decomposing help? ilf beside per-label, powerset and chain training, on the same folds."""

import time
from collections.abc import Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import check_cv

from ilf._utils.errors import InputError, check_choice, warn
from ilf._utils.parallel import progress_bar
from ilf._utils.settings import check_whole, seed_from
from ilf._utils.text import listing
from ilf.data.features import as_table
from ilf.data.folds import Fold
from ilf.data.label_sets import label_sets
from ilf.data.sample import Sample
from ilf.data.stratified import LabelStratifiedKFold, stratified_folds
from ilf.decision.conditioning import as_states
from ilf.decision.metrics import loss_of_codes
from ilf.learn.base import LabelSetClassifier
from ilf.learn.chain import ChainClassifier
from ilf.learn.classifier import ILFClassifier
from ilf.learn.joint.filling import labels_alone
from ilf.learn.powerset import PowersetClassifier
from ilf.learn.rows import GivenRows, with_mean_weight_1, without_weightless
from ilf.learn.targets import doubt_about_on, read_target

METHODS = ("ilf", "per-label", "powerset", "chain")


def evaluate(
    X: Any,
    Y: Any,
    *,
    estimator: Any = None,
    decomposer: Any = None,
    blocks: str = "auto",
    methods: Sequence[str] = METHODS,
    n_folds: int = 2,
    n_repeats: int = 2,
    sample_weight: Any = None,
    groups: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Cross-validate `ILFClassifier` and its baselines. Everything is learned inside the folds.

    ``estimator`` is the scikit-learn classifier under every method. If it is None (ilf's default
    learner) or a joint learner, the baselines use logistic regression. The chain is the greedy one.

    Parameters
    ----------
    X, Y, sample_weight, groups
        As in `ILFClassifier.fit`. No group is split between training and test.
    estimator, decomposer, blocks, n_jobs, random_state, progress
        As in `ILFClassifier`.
    methods : sequence of {"ilf", "per-label", "powerset", "chain"}
    n_folds, n_repeats : int, default 2
    cv : int, splitter or iterable of (train, test), optional
        The folds, as in scikit-learn, in place of ``n_folds`` and ``n_repeats``. A number is that
        many folds. Without a splitter, the folds are those of `LabelStratifiedKFold`.

    Returns
    -------
    DataFrame
        A row per method: the mean over folds of ``subset_accuracy``, ``hamming_loss``, ``f1`` (per
        row, and only for binary labels) and ``log_loss`` (of a row's set, in nats), the standard
        deviation of each (``..._std``), and the ``seconds`` per fold. Only observed labels are
        scored. The log loss is infinite for a method that gives a true set probability 0.

    Examples
    --------
    >>> X, Y = [[0], [1], [8], [9]], [[0, 1], [0, 1], [1, 0], [1, 0]]
    >>> float(evaluate(X * 9, Y * 9, methods=["powerset"]).loc["powerset", "subset_accuracy"])
    1.0
    """
    methods = [methods] if isinstance(methods, str) else list(dict.fromkeys(methods))
    if not methods:
        raise InputError(f"methods is empty. Choose from {listing(METHODS)}.")
    for method in methods:
        check_choice("Each method", method, METHODS)
    check_whole("n_folds", n_folds, 2)
    check_whole("n_repeats", n_repeats, 1)
    given = without_weightless(X, Y, sample_weight, groups)
    target = read_target(given.Y)._replace(is_flat=False)
    table = as_table(given.X)
    sample = labels_alone(target.sample(table, given.weights, given.groups, given.Y))
    sample = with_mean_weight_1(sample)
    doubt = doubt_about_on(target.schema)
    if doubt:
        warn(f"F1 is left out. {doubt}")
    names = target.schema.names
    rows = table.tocsr() if sparse.issparse(table) else getattr(table, "iloc", table)
    seed = seed_from(random_state)
    base = None if hasattr(estimator, "predict_distribution") else estimator
    common: dict[str, Any] = {"n_jobs": n_jobs, "random_state": seed}
    models: dict[str, LabelSetClassifier] = {
        "ilf": ILFClassifier(estimator, decomposer=decomposer, blocks=blocks, **common),
        "per-label": ILFClassifier(
            PowersetClassifier(base), decomposer=[[name] for name in names], **common
        ),
        "powerset": PowersetClassifier(base, random_state=seed),
        "chain": ChainClassifier(base, beam_width=1, **common),
    }
    if isinstance(cv, Integral):
        check_whole("cv", cv, 2)
        n_folds = int(cv)
        n_repeats = 1
        cv = None
    if cv is None:
        folds = [f for k in range(n_repeats) for f in stratified_folds(sample, n_folds, [seed, k])]
    else:
        folds = _given_folds(cv, table, sample, given)
    results = []
    is_empty: list[bool] = []
    with progress_bar("Evaluating", len(folds) * len(methods), progress) as advance:
        for fold in folds:
            train = fold.train
            test = fold.validation
            fitted = sample.take(train)
            tested = sample.take(test)
            subjects = False if fitted.groups is None else fitted.groups
            for method in methods:
                start = time.perf_counter()
                model = clone(models[method])
                model._fit_target(rows[train], target.take(train), fitted.weights, subjects)
                predicted = model._decoded(rows[test])
                seconds = time.perf_counter() - start
                scores = _scores(tested, predicted, has_f1=sample.is_binary and not doubt)
                scores["log_loss"] = _log_loss(model, rows[test], tested)
                results.append({"method": method, **scores, "seconds": seconds})
                if method == methods[0]:
                    is_empty.extend(~predicted.any(axis=1))
                advance(1)
    by_method = pd.DataFrame(results).groupby("method", sort=False)
    summary = by_method.agg(np.average).join(by_method.std().add_suffix("_std"))
    summary.attrs["share_empty"] = float(np.mean(is_empty))  # of the first method's predictions
    return summary[[name + suffix for name in scores for suffix in ("", "_std")] + ["seconds"]]


def _given_folds(cv: Any, table: Any, sample: Sample, given: GivenRows) -> list[Fold]:
    """A splitter gets each row's label set as its class, so that it can stratify."""
    if isinstance(cv, LabelStratifiedKFold):  # it balances single labels
        return cv.folds_of(sample)
    # A splitter may look groups up by their own names.
    groups = given.groups if np.ndim(given.groups) else sample.groups
    try:
        splits = list(check_cv(cv).split(table, label_sets(sample.labels).codes, groups))
        if given.kept is not None and not hasattr(cv, "split"):  # these count the dropped rows
            splits = [[_places_among(given.kept, rows) for rows in split] for split in splits]
        every = np.arange(sample.n_rows)
        folds = [Fold(every[train], every[test]) for train, test in splits]
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(f"cv cannot split these rows: {error}") from error
    if not folds or not all(len(fold.train) and len(fold.validation) for fold in folds):
        raise InputError("cv must give one or more folds, each with rows to train on and to test.")
    subjects = every if sample.groups is None else sample.groups
    if any(np.isin(subjects[fold.validation], subjects[fold.train]).any() for fold in folds):
        unit = "rows" if sample.groups is None else "groups"
        message = f"cv puts some {unit} in both training and test, so the scores are too good."
        warn(message)
    return folds


def _places_among(kept: np.ndarray, rows: Any) -> np.ndarray:
    """Where some rows, given by number or by a mask, are among those that were kept."""
    rows = np.asarray(rows)
    return np.flatnonzero(np.isin(kept, np.flatnonzero(rows) if rows.dtype == bool else rows))


def _scores(truth: Sample, predicted: np.ndarray, has_f1: bool) -> dict[str, float]:
    loss = partial(loss_of_codes, truth.labels, truth.observed, predicted, weights=truth.weights)
    scores = {"subset_accuracy": 1 - loss("subset_zero_one"), "hamming_loss": loss("hamming")}
    return scores | {"f1": 1 - loss("f1")} if has_f1 else scores


def _log_loss(model: LabelSetClassifier, X: Any, truth: Sample) -> float:
    logs = model._log_likelihoods(X, as_states(truth.labels, truth.observed))
    weights = np.ones(truth.n_rows) if truth.weights is None else truth.weights
    if truth.observed is not None:
        weights = weights * truth.observed.any(axis=1)
    return -float(np.average(logs[weights > 0], weights=weights[weights > 0]))
