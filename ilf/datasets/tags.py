"""One column of tags, such as ``sports;politics``, becomes one column of 0 and 1 per tag."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ilf._errors import InputError, listing
from ilf.data.cells import as_text
from ilf.datasets.limits import check_columns, check_dense_cells
from ilf.datasets.number_text import looks_like_a_value
from ilf.datasets.table import Columns, canonical, is_text
from ilf.datasets.tag_cells import Tags, as_vectors, is_printed, parse_printed, tags_of

_SEPARATORS = ";|,\n"
_UNKNOWN = ("?", "NA", "N/A", "#N/A", "NaN", "nan")
# A separator in brackets or quotes is part of its tag, as in "Rail (tram, metro)".
_BRACKETED = r"\([\w<>][^()]*\)|\[\w[^\]\[]*\]"
_ENCLOSED = rf'{_BRACKETED}|(?<!\w)"[^"]+"(?!\w)'
_MARK = re.compile(r"\s*[^\w\s]+\s*|\t")
_CELLS_TO_JUDGE = 5000


def looks_like_tags(column: pd.Series) -> bool:
    """Whether some cells are lists."""
    if column.dtype == object:
        return any(isinstance(cell, list | dict) for cell in column)
    if not (is_text(column) or isinstance(column.dtype, pd.CategoricalDtype)):
        return False
    cells = as_text(column).dropna().drop_duplicates()
    # 1,5 is more likely a number.
    lists = r"[;|\n]|[^0-9],|,[^0-9]|^\d,\d,\d|^\d \d|^0[01]{2,}$"
    if cells.str.replace(_BRACKETED, "", regex=True).str.contains(lists).any():
        return True
    judged = cells.iloc[:_CELLS_TO_JUDGE].tolist()
    return any(map(is_printed, judged)) or _unusual_separator(judged) is not None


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
            texts = (
                texts.str.replace(r"\r\n?", "\n", regex=True).str.replace("\u00a0", " ").tolist()
            )
            cells = _parse(texts, name, separator, items is not None, notes)
        if vectors := as_vectors(cells):
            names = list(next(filter(None, vectors)))
            notes.append(f"Read {name!r} as vectors: the labels are label_1 to {names[-1]}.")
            return indicator_columns(vectors, names, codes, items)
        lists = [None if cell is None else tags_of(cell) for cell in cells]
    except InputError as error:
        raise InputError(f"Column {name!r}: {error}") from None
    if any(isinstance(cell, dict) for cell in cells):
        _check_objects(lists, name, notes)
    spelling = common_spellings(lists, np.bincount(codes), notes)
    lists = [
        tags and {spelling[tag]: on for tag, on in tags.items() if tag in spelling}
        for tags in lists
    ]
    return indicator_columns(lists, sorted(set(spelling.values())), codes, items)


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


def common_spellings(lists: Sequence[Tags], rows: np.ndarray, notes: list[str]) -> dict[str, str]:
    """``Sports`` and ``sports`` are one tag, under whichever spelling is commoner."""
    typed: Counter[str] = Counter()
    for tags, count in zip(lists, rows.tolist(), strict=True):
        for tag in tags or ():
            typed[tag] += count
    clean = {tag: name for tag in typed if (name := canonical(tag))}
    counts: Counter[str] = Counter()
    for tag, name in clean.items():
        counts[name] += typed[tag]
    commonest: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name.swapcase())):
        commonest.setdefault(_core(name), name)
    if merged := [name for name in counts if commonest[_core(name)] != name]:
        notes.append(
            f"Merged {listing(merged)} with the same words in another letter case or form."
        )
    return {tag: commonest[_core(name)] for tag, name in clean.items()}


def _core(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")


def _check_objects(lists: list[Tags], name: str, notes: list[str]) -> None:
    known = [tags for tags in lists if tags]
    if len(known) > 1 and len(known[0]) > 1 and all(tags == known[0] for tags in known):
        raise InputError(
            f"Every object in {name!r} has the same keys, all above 0, so they are scores and no "
            "tags. Keep only the keys that apply to each row."
        )
    notes.append(f"Read {name!r} as objects: a tag is on if it is there with a value above 0.")


def _parse(
    cells: list[str], name: str, separator: str | None, is_long: bool, notes: list[str]
) -> list[Any]:
    """Each cell's collection, or None where it is unknown."""
    known = [cell for cell in cells if cell and cell not in _UNKNOWN]
    printed = [cell for cell in known if is_printed(cell)]
    parsed: dict[str, Any] = {"": []}
    are_all_printed = len(printed) == len(known) and separator in (None, ",", " ")
    # Among plain tags, [draft] is one more. Quotes, or no item at all, prove a list.
    has_proof = separator is None and any(re.search(r"""['"]|^..$|\(0?\)""", c) for c in printed)
    if printed and (are_all_printed or has_proof):
        for cell in known:
            # R prints a list of one bare.
            if not is_printed(cell) and re.search(r"""^[\[{]|^\(['"]|[;|,]""", cell):
                raise InputError(
                    f"{cell[:60]!r} is not written like {printed[0][:60]!r}. "
                    "Mend it, or set tag_separator if the brackets are part of the tags."
                )
            parsed[cell] = parse_printed(cell) if is_printed(cell) else [cell]
    elif separator is None and _are_bit_strings(known):
        parsed |= {cell: list(cell) for cell in known}
    else:
        if broken := [
            cell for cell in known if not separator and re.match(r"""[\[{]\s*['"]""", cell)
        ]:
            raise InputError(f"The list {broken[0][:60]!r} is not closed.")
        mark = separator or _guess_separator(known, name, is_long, notes)
        item = re.compile(rf"(?:{_ENCLOSED}|(?!{re.escape(mark)}).)+|{re.escape(mark)}", re.DOTALL)
        for cell in known:
            parts = [part.strip() for part in item.findall(cell) if part != mark]
            parsed[cell] = [_unquoted(part, mark) for part in parts if part]
        if mark in ", ":
            _note_inseparable(list(parsed.values()), mark, notes)
    return [parsed.get(cell) for cell in cells]


def _unquoted(tag: str, mark: str) -> str:
    return tag[1:-1] if mark in tag and tag[0] == tag[-1] == '"' else tag


def _are_bit_strings(cells: list[str]) -> bool:
    if not cells or not all(re.fullmatch("[01]+", cell) for cell in cells):
        return False
    widths = set(map(len, cells))
    if len(widths) > 1 and max(widths) > 2:
        raise InputError(
            "Its strings of 0 and 1 differ in length, as when a spreadsheet drops leading zeros. "
            "Mend them, or set tag_separator to ';' if each is one tag."
        )
    return len(widths) == 1 and widths != {1}


def _guess_separator(cells: list[str], name: str, is_long: bool, notes: list[str]) -> str:
    bare = [re.sub(_ENCLOSED, "_", cell) for cell in cells]
    found = [mark for mark in _SEPARATORS if any(mark in cell for cell in bare)]
    if len(found) > 1:
        raise InputError(f"The tags hold {listing(found)}. Set tag_separator to one of them.")
    if mark := found[0] if found else _unusual_separator(bare[:_CELLS_TO_JUDGE]):
        notes.append(f"Split the tags in {name!r} at {mark!r}.")
        return mark
    if all(re.fullmatch(r"[01]( [01])+", cell) for cell in cells) and cells:
        return " "
    if not is_long and (spaced := next((cell for cell in cells if " " in cell), None)):
        raise InputError(
            f"{spaced[:60]!r} may be one tag or several. "
            "Set tag_separator to ' ' for several, or to ';' for one."
        )
    if cells and not is_long:
        notes.append(f"Read each cell of {name!r} as one tag. Set tag_separator if it has several.")
    return ";"


def _unusual_separator(cells: list[str]) -> str | None:
    """A mark such as ``#`` between pieces that also stand alone, or in another place."""
    marks = Counter(m.strip(" ") for cell in cells for m in set(_MARK.findall(cell.strip())))
    for mark, _ in marks.most_common(5):
        lists = [[p.strip() for p in cell.split(mark) if p.strip()] for cell in cells]
        several = [pieces for pieces in lists if len(pieces) > 1]
        if mark in ".,-" and all(map(looks_like_a_value, chain.from_iterable(several))):
            continue  # numbers or ranges
        firsts = {pieces[0] for pieces in lists if pieces}
        lasts = {pieces[-1] for pieces in lists if pieces}
        # In a hierarchy such as cs.AI, no piece comes both first and last.
        n_free = sum(all(p in firsts and p in lasts for p in pieces) for pieces in several)
        if 4 * n_free > len(several):
            return mark
    return None


def _note_inseparable(lists: list[list[str]], mark: str, notes: list[str]) -> None:
    """Two tags that always stand side by side may be the halves of one."""
    counts = Counter(tag for tags in lists for tag in tags)
    neighbours = Counter(pair for tags in lists for pair in pairwise(tags))
    pairs = [(a, b) for (a, b), n in neighbours.items() if counts[a] == counts[b] == n > 1]
    if pairs:
        notes.append(
            f"These always stand side by side, and may each be one tag that holds {mark!r}: "
            f"{listing(f'{a}{mark.strip()} {b}' for a, b in pairs)}. If so, put it in quotes."
        )
