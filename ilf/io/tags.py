"""One column of tags, such as ``sports;politics``, becomes one column of 0 and 1 per tag."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ilf._utils.errors import InputError
from ilf.data.cells import PRINTED_GAPS, TEXT, as_text
from ilf.data.label_values import meaning_of
from ilf.data.tag_cells import Tags, is_printed
from ilf.data.tag_columns import RowTags, refuse_skipped, split_tags
from ilf.io import limits
from ilf.io.limits import check_columns, check_dense_cells
from ilf.io.table import Columns, holds_lists, is_text

#: A value is taken for a filler if so many of its cells, and this share, repeat within a row.
_FEWEST_REPEATS = 5
_LEAST_SHARE_REPEATED = 0.3


def read_tags(
    column: pd.Series,
    name: str,
    separator: str | None,
    notes: list[str],
    items: np.ndarray | None = None,
    respelling: Mapping[Any, Any] | None = None,
) -> Columns:
    """A column for each tag. An empty cell has no tags, and ``?`` leaves them unknown.

    ``items`` numbers the rows of the result, if several cells go into one. ``respelling`` is the
    user's ``label_map``.
    """
    check_columns(_quick_count(column, separator), "The number of labels")
    column, is_blank_settled = _respelled(column, respelling or {})
    tags = split_tags(column, name, separator, notes, is_long=items is not None)
    columns = _as_columns(tags, items)
    if items is None and not is_blank_settled:
        refuse_skipped(
            column,
            name,
            tags,
            "If those rows skipped the question, set label_map to '='. If they have no tag, set "
            "label_map to '=0'.",
        )
    return columns


def _quick_count(column: pd.Series, separator: str | None) -> int:
    """About how many plain tags there are, if there may be too many: to read them takes long."""
    if holds_lists(column):
        lists = (cell for cell in column if isinstance(cell, list | dict))
        return len({tag for tags in lists for tag in tags if isinstance(tag, str | int)})
    if not is_text(column) or column.str.len().sum() <= limits.MAX_COLUMNS:
        return 0
    cells = pa.array(column.dropna().array)
    # Objects hold values beside their tags, and vectors hold only values.
    cells = cells.filter(pc.invert(pc.match_substring_regex(cells, r"[:=]\s*\d|\d\.\d|[{]")))
    marks = re.escape(separator) if separator else "[;|,\n]"
    pieces = pc.list_flatten(pc.split_pattern_regex(cells, marks))
    words = pc.utf8_lower(pc.utf8_trim(pieces, " '\"[]()"))
    return int(pc.count_distinct(words.filter(pc.not_equal(words, ""))).as_py())


def _respelled(column: pd.Series, respelling: Mapping[Any, Any]) -> tuple[pd.Series, bool]:
    """Whole cells in their new spelling, and whether that says what a blank means.

    A gap leaves the row's tags unknown, and 0 means that it has none.
    """
    if not respelling or holds_lists(column):
        return column, False
    cells = as_text(column).fillna("")
    new_cells = {}
    for old, new in respelling.items():
        text = "?" if pd.isna(new) else "-" if meaning_of(new) in (0, None) else str(new)
        new_cells[meaning_of("" if pd.isna(old) else old)] = text
    spelled = {cell: new_cells.get(meaning_of(cell), cell) for cell in cells.unique()}
    return cells.map(spelled).astype(TEXT), None in new_cells


def read_tag_columns(
    columns: Columns, separator: str | None, notes: list[str], respelling: Mapping[Any, Any]
) -> Columns:
    """Places for one tag each, as tag1 and tag2 are; or else questions with several answers."""
    stacked = pd.concat(map(as_text, columns.values()), ignore_index=True)
    cells = set(stacked.dropna())
    # A comma proves no list, as in "Diabetes, type 2", unless a part also stands alone.
    split = (re.split("[;|,\n]", cell) for cell in cells)
    parts = {part.strip() for pieces in split if len(pieces) > 1 for part in pieces}
    n_marked = sum(is_printed(cell) or ";" in cell or "|" in cell for cell in cells)
    if not (separator or parts & cells or 4 * n_marked > len(cells)):
        rows = np.arange(len(stacked)) % (len(stacked) // len(columns))
        stacked = without_gap_words(stacked)
        _refuse_filler(stacked, rows, respelling)
        return read_tags(stacked, ", ".join(columns), "\n", notes, rows, respelling)
    labels = {}
    for name, column in columns.items():
        for tag, values in read_tags(column, name, separator, notes, None, respelling).items():
            labels[f"{name}: {tag}"] = values
    return Columns(labels)


def _refuse_filler(cells: pd.Series, rows: np.ndarray, respelling: Mapping[Any, Any]) -> None:
    """A row has each tag once, so a value that often comes twice fills the unused places."""
    is_again = pd.DataFrame({"row": rows, "cell": cells}).duplicated() & cells.notna()
    n_cells = cells.value_counts()
    settled = {"?", "-", *map(meaning_of, respelling)}
    for value, n_again in cells[is_again].value_counts().items():
        is_common = n_again >= max(_FEWEST_REPEATS, _LEAST_SHARE_REPEATED * n_cells[value])
        if is_common and meaning_of(value) not in settled:
            raise InputError(
                f"{value!r} often fills several of a row's tag columns. If it marks an unused one, "
                f"set label_map to {value + '=0'!r}; if it is a tag, to {value + '=' + value!r}."
            )


def without_gap_words(column: pd.Series) -> pd.Series:
    """R writes NA where there is no tag. Only ``?`` still says that the tags are unknown."""
    return column.mask(column.isin({*PRINTED_GAPS} - {"?"})) if is_text(column) else column


def indicator_columns(lists: Sequence[Tags], names: list[str]) -> Columns:
    """One column for each name, from each row's tags."""
    return _as_columns(RowTags(lists, names, np.arange(len(lists))), None)


def _as_columns(tags: RowTags, items: np.ndarray | None) -> Columns:
    n_rows = len(tags.places) if items is None else int(items.max(initial=-1)) + 1
    check_columns(len(tags.names), "The number of labels")
    check_dense_cells(n_rows, len(tags.names), "labels")
    values = tags.indicators(items)
    return Columns({name: pd.Series(values[:, j], copy=False) for j, name in enumerate(tags.names)})
