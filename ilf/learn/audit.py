"""Which training labels are wrong?"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ilf._utils.parallel import Workers, one_thread, progress_bar
from ilf._utils.settings import check_whole, seed_from
from ilf.data.duplicates import grouped_by_duplicates
from ilf.data.probabilities import with_probabilities
from ilf.data.sample import Sample
from ilf.data.stratified import stratified_folds
from ilf.decision.cells import CellFit, given_the_others
from ilf.decision.conditioning import as_states
from ilf.decision.product import Tables
from ilf.decision.table import UNKNOWN
from ilf.learn.base import tables_by_chunk
from ilf.learn.calibrator import JointCalibrator
from ilf.learn.joint.classifier import JointClassifier


def find_label_issues(
    X: Any,
    Y: Any,
    *,
    groups: Any = None,
    probabilities: Any = None,
    all_cells: bool = False,
    n_folds: int = 5,
    n_jobs: int | None = None,
    random_state: Any = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Rank the cells of Y by how badly they fit the features and the row's other labels.

    A cell's probability is P(its value | x, the row's other labels), from a `JointClassifier` that
    was trained on the other folds. It is not the chance that the label is right: where mistakes are
    rare, most surprising labels are just surprising. Nothing is changed.

    Parameters
    ----------
    X : DataFrame, ndarray, sparse matrix or None
        With None, cells are judged by the other labels alone, or with ``probabilities``.
    Y : array-like of shape (rows, labels), or lists of tags
        A missing label is never listed, and is summed over where it is one of the others.
    groups : array-like of shape (rows,), optional
        Each row's subject. A subject's rows share a fold, and so do duplicate rows.
    probabilities : array-like of shape (rows, labels), optional
        Your own model's held-out probabilities. They take the features' place, and a
        `JointCalibrator` that of the classifier.
    all_cells : bool, default False
        List every cell, and not only those where another value fits better.
    n_folds : int, default 5
    n_jobs, random_state, progress
        As in `ILFClassifier`.

    Returns
    -------
    DataFrame
        A line per cell, worst first: its ``row`` and ``label``, the value ``given``, the likeliest
        value as ``suggested``, and the given value's ``probability``. The row is that of the
        frames' index if it is unique, and otherwise a position from 0.

    Examples
    --------
    >>> Y = pd.DataFrame({"cat": [0, 1] * 40, "pet": [0, 1] * 40, "dog": [1, 0] * 40})
    >>> Y.loc[7, "pet"] = 0
    >>> find_label_issues(None, Y).iloc[:1, :4].to_dict("records")
    [{'row': 7, 'label': 'pet', 'given': 0, 'suggested': 1}]
    """
    check_whole("n_folds", n_folds, 2)
    sample = read_rows(X, Y, groups, probabilities)
    states = as_states(sample.labels, sample.observed)
    fit = CellFit(np.empty(states.shape), np.empty_like(states))
    workers = Workers(n_jobs)
    with one_thread(), progress_bar("Auditing", sample.n_rows, progress) as advance:
        for rows, tables in held_out_tables(sample, n_folds, seed_from(random_state), workers):
            fit.probabilities[rows], fit.best[rows] = given_the_others(tables, states[rows])
            advance(len(rows))
    is_listed = states != UNKNOWN if all_cells else states != fit.best
    return _as_frame(sample, fit, is_listed)


def read_rows(X: Any, Y: Any, groups: Any = None, probabilities: Any = None) -> Sample:
    """The sample to learn from, with duplicate rows as groups."""
    sample = Sample.from_data(X, Y, groups=groups)
    if probabilities is not None:
        sample = with_probabilities(sample, probabilities)
    sample = grouped_by_duplicates(sample)
    if probabilities is None and sample.features.shape[1] > 0:
        return sample
    features = np.zeros((sample.n_rows, 1)) if probabilities is None else sample.probabilities
    assert features is not None
    return replace(
        sample,
        features=features,
        categorical=np.zeros(features.shape[1], bool),
        names=(*sample.names[: sample.n_labels], *range(features.shape[1])),
        feature_schema=None,
    )


def held_out_tables(
    sample: Sample, n_folds: int, seed: int, workers: Workers
) -> Iterator[tuple[np.ndarray, Tables]]:
    """Chunks of rows, each with its distribution under a model that has not seen it."""
    learner = JointClassifier() if sample.probabilities is None else JointCalibrator()
    for fold in stratified_folds(sample, n_folds, seed):
        model = learner._learn(sample.take(fold.train), seed, workers)
        for rows, tables in tables_by_chunk(model, sample.features[fold.validation]):
            yield fold.validation[rows], tables


def _as_frame(sample: Sample, fit: CellFit, is_listed: np.ndarray) -> pd.DataFrame:
    schema = sample.label_schema
    assert schema is not None
    rows, labels = np.nonzero(is_listed)
    order = np.argsort(fit.probabilities[rows, labels], kind="stable")
    rows = rows[order]
    labels = labels[order]
    # Each label's values by their codes, (values, labels).
    values = schema.spell(np.tile(np.arange(schema.n_values.max())[:, None], sample.n_labels))
    has_names = sample.index is not None and sample.index.is_unique
    index = sample.index if has_names else pd.RangeIndex(sample.n_rows)
    assert index is not None
    return pd.DataFrame(
        {
            "row": index.to_flat_index()[rows],
            "label": pd.Index(schema.names, tupleize_cols=False)[labels],
            "given": values[sample.labels[rows, labels], labels],
            "suggested": values[fit.best[rows, labels], labels],
            "probability": fit.probabilities[rows, labels],
        }
    )
