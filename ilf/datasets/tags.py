"""One column of tags, such as ``sports;politics``, becomes one column of 0 and 1 per tag."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ilf._errors import InputError, listing
from ilf.datasets.limits import check_columns, check_dense_cells
from ilf.datasets.table import Columns, as_text, canonical, is_text

_SEPARATORS = ";|,\n"
_UNKNOWN = ("?", "NA", "N/A", "#N/A", "NaN", "nan")
_PRINTED_LIST = re.compile(r"\[.*\]|\{.*\}", re.DOTALL)
_LIST_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[^\s,][^,]*""")

Tags = list[str] | None  # None where a row's labels are unknown


def looks_like_tags(column: pd.Series) -> bool:
    """Whether some cells are lists."""
    if column.dtype == object:
        return any(isinstance(cell, list) for cell in column)
    if not (is_text(column) or isinstance(column.dtype, pd.CategoricalDtype)):
        return False
    lists = r"[;|]|^[\[{].*[\]}]$|[^0-9],|,[^0-9]"  # 1,5 is more likely a number
    return bool(as_text(column).str.contains(lists, na=False).any())


def read_tags(column: pd.Series, name: str, separator: str | None, notes: list[str]) -> Columns:
    """The tags in alphabetical order. An empty cell has no tags, and ``?`` leaves them unknown."""
    if column.dtype == object and looks_like_tags(column):
        codes = np.arange(len(column))
        lists: list[Tags] = [[str(t) for t in cell or () if t is not None] for cell in column]
    else:
        codes, cells = pd.factorize(as_text(column).fillna(""))
        lists = _split(list(cells), name, separator, notes)
    lists = [tags and list(map(canonical, tags)) for tags in lists]
    spelling = _commonest_spellings(lists, np.bincount(codes), notes)
    lists = [tags and [spelling[tag] for tag in tags if tag] for tags in lists]
    return indicator_columns(lists, sorted(set(spelling.values())), codes)


def indicator_columns(lists: Sequence[Tags], names: list[str], rows: np.ndarray) -> Columns:
    """One column for each name. ``rows`` gives each row's position in ``lists``."""
    check_columns(len(names), "The number of labels")
    check_dense_cells(len(rows), len(names), "labels")
    position = {name: j for j, name in enumerate(names)}
    has = np.zeros((len(names), len(lists)), dtype=np.float32 if None in lists else np.int8)
    for i, tags in enumerate(lists):
        if tags is None:
            has[:, i] = np.nan
        else:
            has[[position[tag] for tag in tags], i] = 1
    return {name: pd.Series(has[j, rows], copy=False) for name, j in position.items()}


def _split(cells: list[str], name: str, separator: str | None, notes: list[str]) -> list[Tags]:
    known = [cell for cell in cells if cell and cell not in _UNKNOWN]
    printed = separator is None and all(map(_PRINTED_LIST.fullmatch, known))
    if separator is None and not printed:
        separator = _guess_separator(known, name)
        notes.append(f"Split the tags in {name!r} at {separator!r}.")
    return [
        None if cell in _UNKNOWN else _list_items(cell) if printed else cell.split(separator)
        for cell in cells
    ]


def _guess_separator(cells: list[str], name: str) -> str:
    found = [mark for mark in _SEPARATORS if any(mark in cell for cell in cells)]
    if len(found) > 1:
        raise InputError(
            f"The tags in {name!r} hold {listing(found)}. Set tag_separator to one of them."
        )
    if not found and (spaced := next((cell for cell in cells if " " in cell), None)):
        raise InputError(
            f"{spaced[:60]!r} in {name!r} may be one tag or several. "
            "Set tag_separator to ' ' for several, or to ';' for one."
        )
    return found[0] if found else ";"


def _list_items(cell: str) -> list[str]:
    """The items of a list as Python, numpy or JSON print it."""
    items: list[str] = []
    for item in _LIST_ITEM.findall(cell[1:-1]):
        if item[0] not in "'\"":
            items += item.split() if re.fullmatch(r"[\d\s]+", item) else [item]
            continue
        try:
            with warnings.catch_warnings(action="ignore"):  # about unknown escapes
                text = ast.literal_eval(item)
            items.append(text.encode("utf-16", "surrogatepass").decode("utf-16"))  # JSON's pairs
        except (SyntaxError, ValueError):
            raise InputError(f"Cannot read the list of tags {cell[:60]!r}.") from None
    return items


def _commonest_spellings(lists: list[Tags], rows: np.ndarray, notes: list[str]) -> dict[str, str]:
    """``Sports`` and ``sports`` are one tag, under whichever spelling is commoner."""
    counts: Counter[str] = Counter()
    for tags, count in zip(lists, rows, strict=True):
        counts.update(dict.fromkeys(filter(None, tags or ()), count))
    commonest: dict[str, str] = {}
    for tag in sorted(counts, key=lambda tag: (-counts[tag], tag.swapcase())):
        commonest.setdefault(tag.casefold(), tag)
    spelling = {tag: commonest[tag.casefold()] for tag in counts}
    if merged := [tag for tag in counts if spelling[tag] != tag]:
        notes.append(f"Merged {listing(merged)} with the same tags in another letter case.")
    return spelling
