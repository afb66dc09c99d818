"""Labels given as each row's list of tags."""

from typing import Any

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def holds_tags(Y: Any) -> bool:
    """Whether Y lists each row's tags, and is not a table written as nested lists.

    Nested lists of equal length are a table. So are lists of 0 and 1 whose length differs by
    mistake: they are refused later.
    """
    cells = _cells(Y)
    if cells is None:
        return False
    lists = [cell for cell in cells if isinstance(cell, _COLLECTIONS)]
    is_gap = [not isinstance(cell, _COLLECTIONS) and pd.isna(cell) is True for cell in cells]
    if not lists or len(lists) + sum(is_gap) < len(cells):
        return False
    if any(isinstance(cell, set | frozenset) for cell in lists):
        return True
    lengths, is_column = set(map(len, lists)), not isinstance(Y, list | tuple)
    if len(lengths) == 1 and len(lists) == len(cells) and not is_column:
        return False
    if not all(np.isscalar(item) for cell in lists for item in cell):
        return False
    return 0 in lengths or not all(item in (0, 1) for cell in lists for item in cell)


def tag_table(Y: Any) -> pd.DataFrame:
    """A column of 0 and 1 for each tag, in sorted order. None in place of a list leaves NaN."""
    from sklearn.preprocessing import MultiLabelBinarizer

    cells = _cells(Y)
    is_known = np.array([isinstance(cell, _COLLECTIONS) for cell in cells])
    lists = [cell if known else () for cell, known in zip(cells, is_known, strict=True)]
    try:
        binarizer = MultiLabelBinarizer(sparse_output=True).fit(lists)
    except TypeError as error:
        raise InputError(f"The tags must be all text or all numbers ({error}).") from error
    values = binarizer.transform(lists).astype(np.uint8).toarray()
    if not is_known.all():
        values = np.where(is_known[:, None], values, np.float32("nan"))
    return pd.DataFrame(values, columns=binarizer.classes_.tolist())


def _cells(Y: Any) -> Any:
    """The cells of a single column that could hold lists, or None."""
    if isinstance(Y, pd.DataFrame) and Y.shape[1] == 1:
        Y = Y.iloc[:, 0]
    if isinstance(Y, pd.Series | np.ndarray) and Y.ndim == 1 and Y.dtype.kind == "O":
        return Y.tolist()
    return Y if isinstance(Y, list | tuple) else None
