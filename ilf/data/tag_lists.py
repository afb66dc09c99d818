"""Labels given as each row's tags: in a list, or joined in one text."""

from typing import Any

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf.data.cells import as_text
from ilf.data.tag_columns import looks_like_tags, refuse_skipped, split_tags

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def holds_tags(Y: Any) -> bool:
    """Whether Y lists each row's tags, and is not a table written as nested lists.

    Nested lists of equal length are a table. So are lists of 0 and 1 whose length differs by
    mistake: they are refused later.
    """
    cells = _cells(Y)
    if cells is None:
        return False
    if (texts := _texts(Y, cells)) is not None:
        return looks_like_tags(texts)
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


def tag_table(Y: Any, is_later: bool = False) -> pd.DataFrame:
    """A column of 0 and 1 for each tag, in sorted order. None in place of a list leaves NaN."""
    from sklearn.preprocessing import MultiLabelBinarizer

    cells = _cells(Y)
    if (texts := _texts(Y, cells)) is not None:
        return _joined_table(texts, is_later)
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


def holds_texts(Y: Any) -> bool:
    """Whether Y is one column of text, which may be tags even if no row has several."""
    return _texts(Y, _cells(Y)) is not None


def _joined_table(texts: pd.Series, is_later: bool) -> pd.DataFrame:
    """pandas reads a blank cell as NaN, so that is a row without tags, as it is in a file."""
    is_joined = looks_like_tags(texts)
    try:
        tags = split_tags(texts, texts.name, None, [], is_long=is_later and not is_joined)
    except InputError as error:
        raise InputError(f"{error} In Python, split the cells into lists of tags.") from None
    if not is_later:
        advice = "If those rows skipped the question, fill them with '?'; if not, with '-'."
        refuse_skipped(texts, texts.name, tags, advice)
    return pd.DataFrame(tags.indicators(), columns=tags.names)


def _texts(Y: Any, cells: Any) -> pd.Series | None:
    if cells is None or pd.api.types.infer_dtype(cells) != "string":
        return None
    name = Y.columns[0] if isinstance(Y, pd.DataFrame) else getattr(Y, "name", None)
    return as_text(pd.Series(cells, dtype=object, name="Y" if name is None else name))


def _cells(Y: Any) -> Any:
    """The cells of a single column that could hold lists, or None."""
    if isinstance(Y, pd.DataFrame) and Y.shape[1] == 1:
        Y = Y.iloc[:, 0]
    if isinstance(Y, pd.Series | np.ndarray) and Y.ndim == 1 and Y.dtype.kind in "OU":
        return None if isinstance(Y.dtype, pd.CategoricalDtype) else Y.tolist()
    return Y if isinstance(Y, list | tuple) else None
