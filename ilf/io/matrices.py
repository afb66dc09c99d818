"""Read a matrix of features and one of labels, from MATLAB's mat or NumPy's npz."""

import io
import math
import re
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ilf._utils.errors import InputError
from ilf._utils.text import listing
from ilf.io import limits
from ilf.io.table import Columns, Table, sparse_columns

_FEATURES = "x|data|features?|feats?|fea|inputs?|instances?"
_LABELS = "y|targets?|labels?|gnd|outputs?|tags?"
_PARTS = ("", "train", "tr", "val", "valid", "test", "te", "ts", "t")


def read_matlab(data: bytes, notes: list[str]) -> Table:
    import scipy.io

    try:
        declared = scipy.io.whosmat(io.BytesIO(data))
        dense = [shape for _, shape, kind in declared if kind != "sparse"]
        limits.check_cells(sum(map(math.prod, dense)), limits.MAX_MATRIX_CELLS)
        wanted = [name for name, _, kind in declared if kind not in ("cell", "struct", "char")]
        arrays = scipy.io.loadmat(io.BytesIO(data), variable_names=wanted)
    except InputError:
        raise
    except Exception as error:  # SciPy passes on whatever zlib, NumPy or its own code raises
        raise InputError(f"It is not a MATLAB file that can be read ({error}).") from error
    return _as_table({name: arrays[name] for name in wanted}, "mat", notes)


def read_npz(data: bytes, notes: list[str]) -> Table:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            n_bytes = sum(member.file_size for member in archive.infolist())
        limits.check_unpacked_bytes(n_bytes, len(data))
        with np.load(io.BytesIO(data), allow_pickle=False) as file:
            arrays = dict(file)
    except InputError:
        raise
    except Exception as error:  # as above
        raise InputError(f"It is not an npz file that can be read ({error}).") from error
    return _as_table(arrays, "npz", notes)


def _as_table(arrays: Mapping[str, Any], format: str, notes: list[str]) -> Table:
    """Parts such as train and test are joined, train first. Either matrix may lie on its side."""
    matrices = {
        name: array
        for name, array in arrays.items()
        if getattr(array, "ndim", 0) == 2 and array.dtype.kind in "biuf"
    }
    parts = [_upright(matrices, *names) for names in _pairs(matrices, notes)]
    if len({(X.shape[1], Y.shape[1]) for X, Y in parts}) > 1:
        raise InputError("Its parts differ in their numbers of features or labels.")
    n_rows = sum(X.shape[0] for X, _ in parts)
    n_features = parts[0][0].shape[1]
    n_labels = parts[0][1].shape[1]
    limits.check_columns(n_features + n_labels, "Its width")
    limits.check_dense_cells(n_rows, n_labels, "labels", limits.MAX_MATRIX_CELLS)
    if any(sparse.issparse(X) for X, _ in parts):
        stacked = sparse.vstack([sparse.csr_array(X, dtype=float) for X, _ in parts], format="csr")
        features = list(sparse_columns(stacked))
    else:
        features = list(map(pd.Series, np.vstack([X for X, _ in parts], dtype=float).T))
    values = np.vstack([Y.toarray() if sparse.issparse(Y) else Y for _, Y in parts])
    columns = {f"feature_{j}": column for j, column in enumerate(features, 1)}
    labels = {f"label_{j}": pd.Series(column, dtype=float) for j, column in enumerate(values.T, 1)}
    return Table(Columns(columns | labels), n_rows, format, label_names=list(labels))


def _pairs(matrices: Mapping[str, Any], notes: list[str]) -> list[tuple[str, str | None]]:
    """The names of each part's features and labels. Rows to predict have only the first."""
    pairs: list[tuple[str, str | None]] = []
    for part in _PARTS:
        features = _named(matrices, _FEATURES, part)
        labels = _named(matrices, _LABELS, part)
        if features is not None and labels is not None:
            pairs.append((features, labels))
            if not part:  # the whole set
                break
    if not pairs and len(matrices) == 1:
        return [(next(iter(matrices)), None)]
    if not pairs and len(matrices) == 2:
        first, second = sorted(matrices, key=lambda name: _is_binary(matrices[name]))
        if _is_binary(matrices[second]) and not _is_binary(matrices[first]):
            pairs.append((first, second))
    if not pairs:
        raise InputError(
            f"Cannot tell the features from the labels among its matrices ({listing(matrices)}). "
            "Save them as X and Y."
        )
    notes.append(
        f"Took the features from {listing(x for x, _ in pairs)}, and the labels from "
        f"{listing(y for _, y in pairs)}."
    )
    return pairs


def _named(matrices: Mapping[str, Any], role: str, part: str) -> str | None:
    pattern = re.compile(rf"{part}_?({role})|({role})_?{part}", re.IGNORECASE)
    return next(filter(pattern.fullmatch, matrices), None)


def _is_binary(matrix: Any) -> bool:
    values = matrix.data if sparse.issparse(matrix) else matrix
    return bool((np.isin(values, (-1, 0, 1)) | np.isnan(values)).all())


def _upright(matrices: Mapping[str, Any], features: str, labels: str | None) -> tuple[Any, Any]:
    """Both with a row per instance. MATLAB's habit is a column per instance for the labels."""
    X = matrices[features]
    if labels is None:
        return X, np.empty((X.shape[0], 0))
    Y = matrices[labels]
    for rows in X, X.T:
        if rows.shape[0] == Y.shape[0] == Y.shape[1]:
            raise InputError(f"{labels!r} is square, so its rows may be instances or labels.")
        for labelled in Y, Y.T:
            if rows.shape[0] == labelled.shape[0]:
                return rows, labelled
    raise InputError(
        f"{features!r} has the shape {X.shape}, which does not fit {labels!r}: {Y.shape}."
    )
