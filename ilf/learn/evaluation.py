"""Did decomposing help? ilf beside per-label, powerset and chain training, on the same folds."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from ilf._errors import InputError, check_choice, listing
from ilf._parallel import progress_bar
from ilf._settings import check_whole, seed_from
from ilf.data.features import as_table
from ilf.data.folds import repeated_folds
from ilf.data.sample import Sample
from ilf.decision import mean_loss
from ilf.learn.base import LabelSetClassifier
from ilf.learn.chain import ChainClassifier
from ilf.learn.classifier import ILFClassifier
from ilf.learn.powerset import PowersetClassifier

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
    n_jobs: int | None = None,
    random_state: Any = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Cross-validate `ILFClassifier` and its baselines. Everything is learned inside the folds.

    ``estimator`` is the scikit-learn classifier under every method. If it is None (ilf's default
    learner) or a joint learner, the baselines use logistic regression. The chain is the greedy one.

    Parameters
    ----------
    X, Y, sample_weight
        As in `ILFClassifier.fit`.
    estimator, decomposer, blocks, n_jobs, random_state, progress
        As in `ILFClassifier`.
    methods : sequence of {"ilf", "per-label", "powerset", "chain"}
    n_folds, n_repeats : int, default 2

    Returns
    -------
    DataFrame
        A row per method: the mean over folds of ``subset_accuracy``, ``hamming_loss`` and ``f1``
        (per row), the standard deviation of each (``..._std``), and the ``seconds`` per fold.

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
    sample = Sample.from_data(X, Y, sample_weight)
    values, names = sample.labels, sample.names[: sample.n_labels]
    table, labels = as_table(X), pd.DataFrame(values, columns=list(names))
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
    folds = repeated_folds(sample, n_folds, n_repeats, seed)
    results = []
    with progress_bar("Evaluating", n_folds * n_repeats * len(methods), progress) as advance:
        for train, test, _ in folds:
            fit_weights, test_weights = sample.take(train).weights, sample.take(test).weights
            if test_weights is not None and not test_weights.any():
                raise InputError("Every sample_weight in one fold is zero. Drop those rows first.")
            for method in methods:
                start = time.perf_counter()
                model = clone(models[method]).fit(rows[train], labels.iloc[train], fit_weights)
                scores = _scores(values[test], model.predict(rows[test]), test_weights)
                results.append({"method": method, **scores, "seconds": time.perf_counter() - start})
                advance(1)
    by_method = pd.DataFrame(results).groupby("method", sort=False)
    summary = by_method.mean().join(by_method.std().add_suffix("_std"))
    return summary[[name + suffix for name in scores for suffix in ("", "_std")] + ["seconds"]]


def _scores(truth: np.ndarray, predicted: np.ndarray, weights: Any) -> dict[str, float]:
    loss = partial(mean_loss, truth, predicted, sample_weight=weights)
    return {"subset_accuracy": 1 - loss(), "hamming_loss": loss("hamming"), "f1": 1 - loss("f1")}
