"""One column of tags, such as ``sports;politics``, becomes each row's tags."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ilf._utils.errors import InputError
from ilf._utils.text import listing
from ilf.data.cells import as_text, holds_collections
from ilf.data.filled_rows import too_many_blanks
from ilf.data.spellings import canonical, commonest_spellings
from ilf.data.tag_cells import Tags, as_vectors, tags_of
from ilf.data.tag_text import has_lists, split_cells


class RowTags(NamedTuple):
    """Row i has the tags ``lists[places[i]]``. ``names`` has them all, in the order wanted."""

    lists: Sequence[Tags]
    names: list[str]
    places: np.ndarray

    def indicators(self, items: np.ndarray | None = None) -> np.ndarray:
        """0, 1 or NaN for each row and name. With ``items``, rows of one number become one."""
        lists = self.lists
        rows = np.arange(len(self.places)) if items is None else items
        shape = int(rows.max(initial=-1)) + 1, len(lists)
        position = {name: j for j, name in enumerate(self.names)}
        values = np.array([value for tags in lists if tags for value in tags.values()], dtype=float)
        columns = np.array([position[tag] for tags in lists if tags for tag in tags], dtype=int)
        ends = np.cumsum([0, *(len(tags or ()) for tags in lists)])
        by_list = sparse.csr_array((values, columns, ends), shape=(len(lists), len(position)))
        lists_of_rows = sparse.csr_array((np.ones(len(rows)), (rows, self.places)), shape)
        has = lists_of_rows @ by_list
        if items is not None:
            has.data = np.minimum(has.data, 1)
        is_unknown = lists_of_rows @ np.array([tags is None for tags in lists], dtype=float) > 0
        is_plain = np.isin(has.data, (0, 1)).all() and not is_unknown.any()
        dense = has.astype(np.int8 if is_plain else np.float32).toarray(order="F")
        if is_unknown.any():
            dense[is_unknown] = np.where(dense[is_unknown] == 0, np.nan, dense[is_unknown])
        return np.asarray(dense)


def looks_like_tags(column: pd.Series) -> bool:
    """Whether some cells are lists."""
    if holds_collections(column):
        return any(isinstance(cell, list | dict) for cell in column)
    if column.dtype.kind != "O":
        return False
    return has_lists(as_text(column).dropna().drop_duplicates())


def split_tags(
    column: pd.Series, name: Hashable, separator: str | None, notes: list[str], is_long: bool
) -> RowTags:
    """The tags in alphabetical order. If it ``is_long``, a row is expected to have only one."""
    try:
        if holds_collections(column):
            places = pd.factorize(column.map(repr))[0]
            cells = column.iloc[np.unique(places, return_index=True)[1]].tolist()
            if [] not in cells:  # beside empty lists, a null must mean something else
                cells = [[] if cell is None else cell for cell in cells]
        else:
            places, texts = pd.factorize(as_text(column).fillna("").str.strip())
            texts = texts.str.replace(r"\r\n?", "\n", regex=True).str.replace("\u00a0", " ")
            cells = split_cells(texts.tolist(), str(name), separator, is_long, notes)
        if vectors := as_vectors(cells):
            names = list(next(filter(None, vectors)))
            notes.append(f"Read {name!r} as vectors: the labels are label_1 to {names[-1]}.")
            return RowTags(vectors, names, places)
        lists = [None if cell is None else tags_of(cell) for cell in cells]
    except InputError as error:
        raise InputError(f"Column {name!r}: {error}") from None
    _check_values(cells, lists, name, notes)
    counts: Counter[str] = Counter()
    for tags, count in zip(lists, np.bincount(places).tolist(), strict=True):
        for tag in tags or ():
            counts[tag] += count
    spelling = common_spellings(counts, notes)
    lists = [
        tags and {spelling[tag]: on for tag, on in tags.items() if tag in spelling}
        for tags in lists
    ]
    return RowTags(lists, sorted(set(spelling.values())), places)


def refuse_skipped(column: pd.Series, name: Hashable, tags: RowTags, advice: str) -> None:
    """Ask what blank cells mean, if there are too many for rows that merely have no tag."""
    is_blank = as_text(column).fillna("").str.strip().eq("").to_numpy(bool)
    if not is_blank.any():
        return
    values = tags.indicators()
    is_known = ~np.isnan(values[:, :1]).any(axis=1)
    if too_many_blanks(values[is_known] > 0, is_blank[is_known]):
        raise InputError(
            f"{name!r} is blank in {is_blank.sum():,} of {len(column):,} rows, far more than the "
            f"other rows predict, which alone would join its tags. {advice}"
        )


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


def _check_values(cells: list[Any], lists: list[Tags], name: Hashable, notes: list[str]) -> None:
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
