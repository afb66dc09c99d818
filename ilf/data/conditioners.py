"""X, in view of the labels, becomes the features to condition on and the rows' groups."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ilf._utils.errors import InputError, warn
from ilf._utils.notes import Note
from ilf._utils.text import listing
from ilf.data.coded_numbers import numbers_like_codes
from ilf.data.feature_kinds import Guesses, Reading, choose_readings, declared_in
from ilf.data.feature_roles import given_labels
from ilf.data.features import (
    FeatureSchema,
    Matrix,
    check_same_rows,
    fit_frame,
    named_columns,
    read_features,
)
from ilf.data.subjects import FEWEST_GROUPS, subject_numbers
from ilf.data.tables import as_table
from ilf.data.vectors import with_vectors_opened

#: A feature that correlates so with the label of its name is a copy of it. A convention.
_LIKE_A_COPY = 0.7


class Conditioners(NamedTuple):
    features: Matrix
    schema: FeatureSchema
    groups: np.ndarray | None
    notes: tuple[Note, ...]


def read_conditioners(X: Any, labels: pd.DataFrame, groups: Any, pools_rare: bool) -> Conditioners:
    """``groups`` is each row's subject, None to look for them in X, or False for none.

    ``pools_rare`` is for a sample to train on: see `fit_frame`.
    """
    table = as_table(np.empty((len(labels), 0)) if X is None else X)
    check_same_rows(table, labels)
    finds_groups = groups is None
    subjects = _given_groups(groups, len(labels))
    if not isinstance(table, pd.DataFrame):
        features, schema = read_features(table)
        columns: dict[Any, Any] = {} if sparse.issparse(features) else dict(enumerate(features.T))
        if not numbers_like_codes(columns, list(columns.values()), labels, subjects):
            subjects = _shared_groups(subjects)
            return Conditioners(features, schema, subjects, _too_few(subjects))
        table = pd.DataFrame(features)
    frame = with_vectors_opened(table, known=None)
    columns = named_columns(frame)
    declared = declared_in(frame)
    readings = choose_readings(columns, Guesses(declared))
    readings = given_labels(columns, readings, labels, declared, subjects, finds_groups)
    features, schema, notes = fit_frame(frame, readings, pools_rare)
    if pools_rare and columns and not schema.used_names:
        raise InputError(" ".join(["X has no column to learn from.", *notes]))
    found = [name for name, reading in readings.items() if reading.kind == "groups"]
    if finds_groups and found:
        subjects = subject_numbers(columns[found[0]], found[0])
    subjects = _shared_groups(subjects)
    return Conditioners(
        features,
        schema,
        subjects,
        (*notes, *_also_labels(columns, readings, labels), *_too_few(subjects)),
    )


def _also_labels(
    columns: dict[Any, Any], readings: dict[Any, Reading], labels: pd.DataFrame
) -> tuple[Note, ...]:
    """Columns that have a label's name and go with it. The words of a text are no columns."""
    both = []
    for name in labels:
        if isinstance(name, str) and name in columns and readings[name].kind != "text":
            values = pd.Series(columns[name]).astype(object)
            codes = pd.Series(pd.factorize(values, sort=True)[0]).mask(values.isna())
            do_both_vary = min(codes.nunique(), labels[name].nunique()) > 1
            if do_both_vary and abs(codes.corr(labels[name])) > _LIKE_A_COPY:
                both.append(name)
    doubt = (
        f"Named as both a label and a feature: {listing(both)}. A label that is also in X always "
        "stands alone."
    )
    return (Note(doubt, is_doubt=True),) if both else ()


def read_groups(groups: Any, n_rows: int) -> np.ndarray | None:
    """A number for each row's group, in order of appearance; None if no two rows share one."""
    return _shared_groups(_given_groups(groups, n_rows))


def _given_groups(groups: Any, n_rows: int) -> np.ndarray | None:
    """A number for each row's group, in order of appearance, or -1."""
    if groups is None or groups is False:
        return None
    ids = np.asarray(groups, dtype=None if hasattr(groups, "shape") else object)
    if ids.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"groups needs one id for each of the {n_rows} rows, but its shape is {ids.shape}."
        )
    return np.asarray(pd.factorize(ids.ravel())[0])


def _shared_groups(numbers: np.ndarray | None) -> np.ndarray | None:
    """The numbers without gaps, or None if no two rows share one."""
    if numbers is None:
        return None
    is_unknown = numbers < 0
    if n_unknown := np.count_nonzero(is_unknown):
        warn(f"{n_unknown:,} rows have no group, so each is taken as a group of its own.")
        numbers = np.where(is_unknown, numbers.max() + np.cumsum(is_unknown), numbers)
    if numbers.max() + 1 == len(numbers):
        return None
    if numbers.max() == 0:
        raise InputError("All rows are in one group, so there is nothing to compare it with.")
    return numbers


def _too_few(groups: np.ndarray | None) -> tuple[Note, ...]:
    if groups is None or groups.max() + 1 >= FEWEST_GROUPS:
        return ()
    message = (
        f"There are only {groups.max() + 1} groups. With fewer than {FEWEST_GROUPS}, the tests "
        "have little power and their p-values are rough. For a few sites or batches, use a "
        "category in X."
    )
    warn(message)
    return (Note(message, is_doubt=True),)
