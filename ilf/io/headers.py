"""Find a table's column names among its first rows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, zip_longest

from ilf._utils.errors import InputError
from ilf._utils.text import listing
from ilf.data.cells import GAPS, looks_like_a_value
from ilf.data.spellings import loose

Row = tuple[int, list[str]]  # its number in the file, from 1, and its cells

# The layout is guessed from so many filled rows, or from fewer if they hold so many cells.
_HEAD_ROWS, _FEWEST_HEAD_ROWS, _HEAD_CELLS = 60, 6, 100_000
_MOST_CAPTION_ROWS = 3
_OBJECT = re.compile(r"\{.*\}", re.DOTALL)


@dataclass(frozen=True)
class Header:
    """The column names, if there are any, and the number of the last row above the data."""

    names: list[str] | None
    row: int
    width: int


@dataclass(frozen=True)
class HeaderHint:
    """What the user says of the header: its row (0 if there is none), or names that it holds.

    ``keeps_empty_rows`` is for rows to predict, where each one needs its answer.
    """

    row: int | None = None
    names: Sequence[str] = ()
    keeps_empty_rows: bool = False


def head_of(rows: Iterable[Row], skipped: int = 0) -> Iterator[Row]:
    """The rows to guess from, and so many more."""
    n_cells = 0
    for count, row in enumerate(rows, 1 - skipped):
        yield row
        n_cells += len(row[1])
        if count >= _HEAD_ROWS or (count >= _FEWEST_HEAD_ROWS and n_cells > _HEAD_CELLS):
            return


def find_header(head: Sequence[Row], hint: HeaderHint, notes: list[str]) -> Header:
    """Find the names among the first filled rows, below any title and above any captions."""
    if not head:
        raise InputError("It is empty.")
    if hint.row == 0:
        return Header(None, 0, len(head[0][1]))
    numbers, rows = [number for number, _ in head], [cells for _, cells in head]
    if hint.row is not None:
        if hint.row not in numbers:
            raise InputError(f"header_row is {hint.row}, but that row is empty or absent.")
        return _above_data(rows[numbers.index(hint.row)], numbers.index(hint.row), head, notes)
    guess, wanted = _header_position(rows), set(map(loose, hint.names))
    named = _naming_position(rows, guess, wanted)
    position = guess if named is None else named
    if named is None and _is_data(rows[position], rows[position + 1 :]):
        while position and _is_data(rows[position - 1], rows[position:]):  # rows with many gaps
            position -= 1
        notes.append(
            f"Found no column names, as row {numbers[position]} looks like data: they are "
            "column_1, column_2 and so on. Set header_row if a row holds the names."
        )
        return Header(None, numbers[position] - 1, len(rows[guess]))
    for top in range(max(position - 1, 0), min(position + 1, len(rows) - 1)):
        if _spans(rows[top], rows[top + 1], rows[top + 2 :]):
            notes.append(f"Took the column names from rows {numbers[top]} and {numbers[top + 1]}.")
            return _above_data(_combined(rows[top], rows[top + 1], wanted), top + 1, head, notes)
    if position or any(map(looks_like_a_value, rows[position])):
        notes.append(f"Took the column names from row {numbers[position]}.")
    return _above_data(rows[position], position, head, notes)


def distinct_names(names: list[str], notes: list[str]) -> list[str]:
    """Number the columns that share a name, so that the bare name picks none of them."""
    counts = Counter(filter(None, names))
    twins = {name: 0 for name, count in counts.items() if count > 1}
    distinct = []
    for name in names:
        unused = name
        while name in twins and unused in counts:
            twins[name] += 1
            unused = f"{name} ({twins[name]})"
        distinct.append(unused)
    if twins:
        renamed = listing(name for name in distinct if name and name not in counts)
        notes.append(f"More than one column is named {listing(twins)}, so they are {renamed}.")
    return distinct


def _naming_position(rows: list[list[str]], guess: int, wanted: set[str]) -> int | None:
    """The guessed row if it holds the wanted names, or else the first row of words that does."""
    if not wanted:
        return None
    of_words = (i for i, cells in enumerate(rows) if not any(map(looks_like_a_value, cells)))
    return next((i for i in chain([guess], of_words) if wanted <= set(map(loose, rows[i]))), None)


def _header_position(rows: list[list[str]]) -> int:
    """The first row that is over half full, unless a fuller row of names follows it."""
    filled = [1 + sum(map(bool, cells[1:])) for cells in rows]  # an index often has no name
    best = next(i for i, count in enumerate(filled) if 2 * count > max(filled))
    for i in range(best + 1, min(best + 6, len(rows))):
        if any(map(looks_like_a_value, rows[i])):
            if filled[i] == max(filled):
                break
        elif _count_names(rows[i]) > _count_names(rows[best]):
            if _spans(rows[best], rows[i], rows[i + 1 :]):
                break
            best = i
    return best


def _count_names(cells: list[str]) -> int:
    return len({cells[0], *filter(None, cells)})  # an index column's name is often empty


def _is_filled(cell: str) -> bool:
    return bool(cell) and cell.lower() not in GAPS


def _column(rows: list[list[str]], j: int) -> list[str]:
    return [cells[j] for cells in rows if j < len(cells) and _is_filled(cells[j])]


def _is_data(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row has a value or a gap at the top of every column of values."""
    tops = []
    distinct = len(set(cells)) == len(cells)
    for j, top in enumerate(cells):
        column = _column(below, j) if below else [top]
        if not (_is_filled(top) and column and all(map(looks_like_a_value, column))):
            continue
        if not looks_like_a_value(top):
            return False
        if distinct and top.isdecimal() and int(top[:9]) > 1 and {*column} <= {"0", "1"}:
            return False  # a label with a number for a name
        tops.append(top)
    if not tops:
        return _is_tagged_text(cells, below)
    if _is_tagged_text(cells, below) or not all(top.isdecimal() and len(top) < 10 for top in tops):
        return True
    numbers = list(map(int, tops))
    # pandas names columns 0, 1, 2, ... With only 0 and 1, fractions below tell names from labels.
    has_fractions = not cells[0] and any("." in cell.rstrip("0")[:-1] for cell in _column(below, 1))
    are_positions = all(a + 1 == b for a, b in pairwise(numbers))
    return not (are_positions and (numbers[-1] > 1 or (cells[1:2] == ["0"] and has_fractions)))


def _is_tagged_text(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row is a sentence above sentences, beside one of the tags that come below."""
    has_sentence = has_tag = False
    for j, top in enumerate(cells):
        column = _column(below, j)
        has_sentence |= top.count(" ") > 3 and 2 * len({c for c in column if " " in c}) > len(below)
        tags = {tag.strip() for cell in column for tag in re.split("[;|,]", cell)}
        has_tag |= len(set(column)) > 1 and re.split("[;|,]", top)[0] in tags
    return len(cells) <= 3 and has_sentence and has_tag and cells not in below


def _spans(top: list[str], bottom: list[str], data: list[list[str]]) -> bool:
    """Whether two rows share the naming: a question above, and its options below.

    The lower row then lacks the id that all rows of data start with, and has no answer under any
    question with one column.
    """
    if not top[0] or bottom[0] or sum(map(bool, top)) < 2 or any(map(looks_like_a_value, top)):
        return False
    pairs = list(zip_longest(top, bottom, fillvalue=""))
    if not (
        data and all(cells[0] for cells in data) and any(low and not high for high, low in pairs)
    ):
        return False
    for j, ((high, low), (next_high, _)) in enumerate(pairwise([*pairs, ("end", "")])):
        if high and next_high and (looks_like_a_value(low) or low in _column(data, j)):
            return False
    return not all(map(looks_like_a_value, filter(None, bottom)))


def _combined(top: list[str], bottom: list[str], wanted: set[str]) -> list[str]:
    """A question with one column names it. Options name theirs, after the question if need be."""
    pairs = list(zip_longest(top, bottom, fillvalue=""))
    counts, names, question = Counter([*top, *bottom]), [], ""
    for (high, low), (next_high, next_low) in pairwise([*pairs, ("", "")]):
        question = high or question
        is_option = not high or bool(next_low and not next_high) or loose(low) in wanted
        if not (low and is_option):
            names.append(high)
        else:
            names.append(low if counts[low] == 1 else f"{question} - {low}")
    return names


def _above_data(names: list[str], position: int, head: Sequence[Row], notes: list[str]) -> Header:
    """Pass over the rows below the names that describe the columns, as survey tools write."""
    below = [cells for _, cells in head[position + 1 :]]
    for count in range(min(_MOST_CAPTION_ROWS, len(below) - 1), 0, -1):
        captions, data = below[:count], below[count:]
        if _holds_metadata(captions[-1], data) or all(
            _is_caption(cells, data) for cells in captions
        ):
            which = " and ".join(str(n) for n, _ in head[position + 1 : position + count + 1])
            rows = (
                f"row {which}, which describes" if count == 1 else f"rows {which}, which describe"
            )
            notes.append(f"Left out {rows} the columns.")
            position += count
            break
    return Header(names, head[position][0], len(names))


def _holds_metadata(cells: list[str], data: list[list[str]]) -> bool:
    """Whether a row has JSON objects above two or more columns that hold none."""
    objects = [j for j, cell in enumerate(cells) if _OBJECT.fullmatch(cell)]
    below = [cell for j in objects for cell in _column(data, j)]
    return len(objects) > 1 and bool(below) and not any(map(_OBJECT.fullmatch, below))


def _is_caption(cells: list[str], data: list[list[str]]) -> bool:
    """Whether a row has nothing that data has, and twice words above values or a lone question."""
    n_above_values = n_questions = n_above_choices = 0
    for j, cell in enumerate(cells):
        if not _is_filled(cell):
            continue
        column = _column(data, j)
        if looks_like_a_value(cell) or cell in column:
            return False
        if column and all(map(looks_like_a_value, column)):
            n_above_values += 1
        elif "?" in cell and not any("?" in other for other in column):
            n_questions += 1
            n_above_choices += 0 < 2 * len(set(column)) <= len(column)
    if 0 < n_above_values == sum(map(bool, cells)) < len(cells) - 1:  # a unit, and else nothing
        return True
    return n_above_values + n_above_choices >= 1 and n_above_values + n_questions >= 2
