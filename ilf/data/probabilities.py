"""A user's own model's probabilities for each label."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from ilf._utils.errors import InputError, warn
from ilf._utils.notes import Note
from ilf.data.design import as_dense
from ilf.data.frames import check_same_order
from ilf.data.labels import LabelSchema, check_binary
from ilf.data.names import align_columns
from ilf.data.sample import Sample

#: Held-out rows are seldom ranked this well; nor this well by a model that expects to do far worse.
#: Conventions, checked on forests and logistic models of the benchmark sets.
_PERFECT_AUC, _HIGH_AUC, _LOW_LOSS = 0.995, 0.95, 0.75
_FEWEST_ROWS = 5


def read_probabilities(P: Any, schema: LabelSchema, n_rows: int | None = None) -> np.ndarray:
    """The probability that each label is on, (rows, labels), in the order of the schema.

    P is a frame, which is matched by name, an array, or scikit-learn's list of an array per label.
    """
    check_binary(schema.n_values, schema.names, "A table of probabilities")
    if isinstance(P, list) and P and all(np.ndim(part) == 2 for part in P):
        if any(np.shape(part)[1] != 2 for part in P):
            raise InputError("In a list of probabilities, each label needs two columns: off, on.")
        P = np.column_stack([np.asarray(part)[:, 1] for part in P])
    try:
        table = as_dense(align_columns(P, schema.names, "probability"))
        if isinstance(table, pd.DataFrame):
            table = table.to_numpy(np.float64, na_value=np.nan)
        values = np.asarray(table, dtype=np.float64)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"The probabilities must be a table of numbers ({error}).") from error
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2 or values.shape[1] != len(schema.names):
        raise InputError(
            f"The probabilities need a column for each of the {len(schema.names)} labels, "
            f"but their shape is {values.shape}."
        )
    if n_rows is not None and len(values) != n_rows:
        raise InputError(f"The probabilities have {len(values)} rows, but Y has {n_rows}.")
    if (bad := ~((values >= 0) & (values <= 1 + 1e-6))).any():
        row, label = np.argwhere(bad)[0]
        raise InputError(
            f"The probability of {schema.names[label]!r} in row {row + 1} is {values[row, label]}. "
            "It must be from 0 to 1: pass logits through a sigmoid first."
        )
    return values.clip(0, 1)


def with_probabilities(sample: Sample, P: Any) -> Sample:
    """The sample with a model's probabilities for its labels."""
    assert sample.label_schema is not None
    if sample.index is not None:
        check_same_order(Y=pd.DataFrame(index=sample.index), probabilities=P)
    values = read_probabilities(P, sample.label_schema, sample.n_rows)
    doubt = doubt_if_trained_on(values, sample.labels, sample.observed)
    return replace(
        sample,
        probabilities=values,
        notes=(*sample.notes, Note(doubt, is_doubt=True)) if doubt else sample.notes,
    )


def doubt_if_trained_on(P: np.ndarray, labels: np.ndarray, observed: np.ndarray | None) -> str:
    """Warn if P looks as if its model had seen these rows. Give the warning's text, if any."""
    aucs, loss, expected = [], 0.0, 0.0
    for j in range(P.shape[1]):
        rows = slice(None) if observed is None else observed[:, j]
        p, y = P[rows, j].clip(1e-6, 1 - 1e-6), labels[rows, j]
        if min(y.sum(), len(y) - y.sum()) >= _FEWEST_ROWS:
            aucs.append(auc(P[rows, j], y))
            loss -= (xlogy(y, p) + xlogy(1 - y, 1 - p)).sum()
            expected -= (xlogy(p, p) + xlogy(1 - p, 1 - p)).sum()
    typical = np.median(aucs) if aucs else 0.5
    if typical < _HIGH_AUC or (typical < _PERFECT_AUC and loss > _LOW_LOSS * expected):
        return ""
    message = (
        f"The probabilities fit these rows so well (median AUC {typical:.3f}) that they may come "
        "from the model's training rows. Use held-out ones, as from cross_val_predict."
    )
    warn(message)
    return message


def auc(scores: np.ndarray, y: np.ndarray) -> float:
    """The chance that a row with y = 1 scores above one with y = 0; NaN if y is constant."""
    n_on = int(np.count_nonzero(y))
    if n_on in (0, len(y)):
        return np.nan
    off, on = np.sort(scores[y == 0]), np.sort(scores[y != 0])
    below = off.searchsorted(on, "left") + off.searchsorted(on, "right")  # a tie counts half
    return float(below.mean() / 2 / len(off))
