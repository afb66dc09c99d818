"""One column of tags, such as ``sports;politics``, becomes one column of 0 and 1 per tag."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ilf._utils.errors import InputError
from ilf._utils.text import listing
from ilf.data.cells import PRINTED_GAPS, as_text
from ilf.data.spellings import canonical, commonest_spellings
from ilf.io.limits import check_columns, check_dense_cells
from ilf.io.table import Columns, is_text
from ilf.io.tag_cells import Tags, as_vectors, is_printed, tags_of
from ilf.io.tag_text import has_lists, split_cells


def looks_like_tags(column: pd.Series) -> bool:
    """Whether some cells are lists."""
    if column.dtype == object:
        return any(isinstance(cell, list | dict) for cell in column)
    if not (is_text(column) or isinstance(column.dtype, pd.CategoricalDtype)):
        return False
    return has_lists(as_text(column).dropna().drop_duplicates())


def read_tags(
    column: pd.Series,
    name: str,
    separator: str | None,
    notes: list[str],
    items: np.ndarray | None = None,
) -> Columns:
    """The tags in alphabetical order. An empty cell has no tags, and ``?`` leaves them unknown.

    ``items`` numbers the rows of the result, if several cells go into one.
    """
    try:
        if column.dtype == object:
            codes = pd.factorize(column.map(repr))[0]
            cells = column.iloc[np.unique(codes, return_index=True)[1]].tolist()
            if [] not in cells:  # beside empty lists, a null must mean something else
                cells = [[] if cell is None else cell for cell in cells]
        else:
            codes, texts = pd.factorize(as_text(column).fillna(""))
            texts = texts.str.replace(r"\r\n?", "\n", regex=True).str.replace("\u00a0", " ")
            cells = split_cells(texts.tolist(), name, separator, items is not None, notes)
        if vectors := as_vectors(cells):
            names = list(next(filter(None, vectors)))
            notes.append(f"Read {name!r} as vectors: the labels are label_1 to {names[-1]}.")
            return indicator_columns(vectors, names, codes, items)
        lists = [None if cell is None else tags_of(cell) for cell in cells]
    except InputError as error:
        raise InputError(f"Column {name!r}: {error}") from None
    _check_values(cells, lists, name, notes)
    counts: Counter[str] = Counter()
    for tags, count in zip(lists, np.bincount(codes).tolist(), strict=True):
        for tag in tags or ():
            counts[tag] += count
    spelling = common_spellings(counts, notes)
    lists = [
        tags and {spelling[tag]: on for tag, on in tags.items() if tag in spelling}
        for tags in lists
    ]
    return indicator_columns(lists, sorted(set(spelling.values())), codes, items)


def read_tag_columns(columns: Columns, separator: str | None, notes: list[str]) -> Columns:
    """Places for one tag each, as tag1 and tag2 are; or else questions with several answers."""
    stacked = pd.concat(map(as_text, columns.values()), ignore_index=True)
    cells = set(stacked.dropna())
    # A comma proves no list, as in "Diabetes, type 2", unless a part also stands alone.
    split = (re.split("[;|,\n]", cell) for cell in cells)
    parts = {part.strip() for pieces in split if len(pieces) > 1 for part in pieces}
    n_marked = sum(is_printed(cell) or ";" in cell or "|" in cell for cell in cells)
    if not (separator or parts & cells or 4 * n_marked > len(cells)):
        rows = np.arange(len(stacked)) % (len(stacked) // len(columns))
        return read_tags(without_gap_words(stacked), ", ".join(columns), "\n", notes, rows)
    labels = {}
    for name, column in columns.items():
        for tag, values in read_tags(column, name, separator, notes).items():
            labels[f"{name}: {tag}"] = values
    return Columns(labels)


def without_gap_words(column: pd.Series) -> pd.Series:
    """R writes NA where there is no tag. Only ``?`` still says that the tags are unknown."""
    return column.mask(column.isin({*PRINTED_GAPS} - {"?"})) if is_text(column) else column


def indicator_columns(
    lists: Sequence[Tags],
    names: list[str],
    cells: np.ndarray | None = None,
    items: np.ndarray | None = None,
) -> Columns:
    """One column for each name. The row ``items[i]`` has the tags of ``lists[cells[i]]``."""
    cells = np.arange(len(lists)) if cells is None else cells
    rows = np.arange(len(cells)) if items is None else items
    n_rows = int(rows.max(initial=-1)) + 1
    check_columns(len(names), "The number of labels")
    check_dense_cells(n_rows, len(names), "labels")
    position = {name: j for j, name in enumerate(names)}
    values = np.array([value for tags in lists if tags for value in tags.values()], dtype=float)
    columns = np.array([position[tag] for tags in lists if tags for tag in tags], dtype=int)
    ends = np.cumsum([0, *(len(tags or ()) for tags in lists)])
    by_list = sparse.csr_array((values, columns, ends), shape=(len(lists), len(names)))
    lists_of_rows = sparse.csr_array((np.ones(len(rows)), (rows, cells)), (n_rows, len(lists)))
    has = lists_of_rows @ by_list
    if items is not None:
        has.data = np.minimum(has.data, 1)
    is_unknown = lists_of_rows @ np.array([tags is None for tags in lists], dtype=float) > 0
    is_plain = np.isin(has.data, (0, 1)).all() and not is_unknown.any()
    dense = has.astype(np.int8 if is_plain else np.float32).toarray(order="F")
    if is_unknown.any():
        dense[is_unknown] = np.where(dense[is_unknown] == 0, np.nan, dense[is_unknown])
    return Columns({name: pd.Series(dense[:, j], copy=False) for name, j in position.items()})


def common_spellings(typed: Mapping[str, int], notes: list[str]) -> dict[str, str]:
    """``Sports`` and ``sports`` are one tag, under whichever spelling is commoner."""
    clean = {tag: name for tag in typed if (name := canonical(tag).removeprefix("__label__"))}
    counts: Counter[str] = Counter()
    for tag, name in clean.items():
        counts[name] += typed[tag]
    spelling = commonest_spellings(counts)
    if merged := [name for name in counts if spelling[name] != name]:
        notes.append(
            f"Merged {listing(merged)} with the same words in another letter case or form."
        )
    return {tag: spelling[name] for tag, name in clean.items()}


def _check_values(cells: list[Any], lists: list[Tags], name: str, notes: list[str]) -> None:
    """Refuse cells that differ only in what stands beside their tags, as a model's scores do."""
    known = [tags for tags in lists if tags]
    if len(known) > 1 and len(known[0]) > 1 and all(tags == known[0] for tags in known):
        first = next(filter(None, cells))
        if isinstance(first, dict) or any(isinstance(item, dict | tuple) for item in first):
            raise InputError(
                f"Every cell of {name!r} has the same names, and none is 0, so they come with "
                "scores and are no tags. Keep only the names that apply to each row."
            )
    if any(isinstance(c, dict) and not all(isinstance(v, list) for v in c.values()) for c in cells):
        notes.append(f"Read {name!r} as objects: a tag is on if it is there with a value above 0.")
