"""A text column that only spells the labels out, as when a survey exports its answers twice.

Given such a column the labels are constants, so every one of them would stand alone.
"""

import re
from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from ilf.data.distinct import Distinct

_ITEM = re.compile(r"\w+")
_ROWS_TO_JUDGE = 2000
#: An item and a label must each be there, and be absent, in so many rows for a match to count.
_FEWEST_ROWS = 3
#: Two exports of one answer may differ in this share of the rarer outcome's rows, by later edits.
_MOST_SLIPS = 0.02


def lists_items(texts: tuple[str, ...]) -> bool:
    """A quick look at whether `restates` is worth asking of a column with these values."""
    return any(len(_ITEM.findall(text)) > 1 for text in texts[:_ROWS_TO_JUDGE])


def restates(array: Any, name: Hashable, labels: pd.DataFrame, is_alone: bool) -> bool:
    """Whether two or more labels are each on just where the column lists some item.

    That is not enough, since a keyword may well decide a tag. Either those labels are named after
    the column, as ``water/well`` is; or they determine it in turn, and it is not the only feature.
    ``labels`` holds codes, with NaN for gaps.
    """
    step = 1 + len(labels) // _ROWS_TO_JUDGE
    distinct = Distinct(array[::step], name)
    item_sets = [frozenset(_ITEM.findall(text.casefold())) for text in distinct.texts]
    item_sets.append(frozenset())  # for a gap
    by_row = [item_sets[place] for place in distinct.rows]
    counts = Counter(item for items in by_row for item in items)
    items = [item for item, count in counts.most_common(500) if count >= _FEWEST_ROWS]
    if len(items) < 2:
        return False
    has_item = np.array([[item in own for item in items] for own in by_row], dtype=np.float32)
    codes = labels.to_numpy(np.float32)[::step]
    matches = _matches(has_item, codes == 1, codes == 0) | _matches(
        has_item, codes == 0, codes == 1
    )
    spelled = np.flatnonzero(matches.any(axis=0))
    if len(spelled) < 2:
        return False
    if all(str(label).startswith(str(name)) for label in labels.columns[spelled]):
        return True
    is_spelling = matches.any(axis=1)
    if is_alone or 2 * is_spelling.sum() < len(items) or has_item[:, is_spelling].sum(1).max() < 2:
        return False
    known_by = pd.DataFrame(has_item).groupby(list(has_item[:, is_spelling].T))
    n_other_rows = np.minimum(known_by.sum(), known_by.count() - known_by.sum()).sum()
    # Options that are not among the labels vary too, but they are the lesser part of the list.
    return bool(4 * np.count_nonzero(n_other_rows > _MOST_SLIPS * len(by_row)) <= len(items))


def _matches(has_item: np.ndarray, is_on: np.ndarray, is_off: np.ndarray) -> np.ndarray:
    """Which item is there just where which label is on, (items, labels)."""
    n_slips = (1 - has_item).T @ is_on.astype(np.float32) + has_item.T @ is_off.astype(np.float32)
    n_rarer = np.minimum(is_on.sum(axis=0), is_off.sum(axis=0))
    return np.asarray((n_rarer >= _FEWEST_ROWS) & (n_slips <= _MOST_SLIPS * n_rarer))
