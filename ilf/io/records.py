"""Read the formats with a record on each line: JSON Lines and fastText."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ilf._utils.errors import InputError
from ilf.data.spellings import canonical
from ilf.io.limits import MAX_COLUMNS, MAX_JSON_CELLS, check_columns, check_dense_cells
from ilf.io.nested import as_cells
from ilf.io.source import split_lines
from ilf.io.table import Columns, Table, holds_lists, text_cells
from ilf.io.tags import indicator_columns

_PREFIX = "__label__"
_LABELLED_LINE = re.compile(rf"^\s*{_PREFIX}\S|\s{_PREFIX}\S+\s*$")
_LABEL = re.compile(rf"(?<![^\s,]){_PREFIX}((?:(?!,{_PREFIX})\S)*),?")
_LABEL_IN_A_TABLE = re.compile(rf"(?<![^\s,]){_PREFIX}([^\s,]*),?")
_IN_QUOTES = re.compile(rf'"(?=.*{_PREFIX})(?:[^"]|"")*+"')
_SPACE = re.compile(r"\s*")


def looks_like_fasttext(head: str) -> bool:
    """Whether most lines start or end with a label, and the first is no header of a table."""
    lines = _lines(head)
    labelled = [bool(_LABELLED_LINE.search(line)) for line in lines]
    if 2 * sum(labelled) < max(len(lines), 1):
        return any(labelled[:1])
    return labelled[0] or any(line.lstrip().startswith(_PREFIX) for line in lines)


def read_fasttext(text: str, notes: list[str], is_csv: bool) -> Table:
    """Each word that starts with ``__label__`` is a label. The rest of the line is its text."""
    tags, texts = [], []
    lines = _lines(text)
    if lines and re.fullmatch(r"(?i)labels?\W+text|text\W+labels?", lines[0]):
        del lines[0]
    check_columns(_count_labels(text), "The number of labels")
    # Written as two columns of a CSV file, the labels end at a comma in every line.
    is_table = all(re.search(rf"{_PREFIX}\S*,", line) for line in lines if _PREFIX in line)
    is_table = is_table and not _commas_are_in_labels(lines, is_csv)
    for parts in map((_LABEL_IN_A_TABLE if is_table else _LABEL).split, lines):
        names = (canonical(name.rstrip(",")) for name in parts[1::2])
        tags.append(dict.fromkeys(filter(None, names), 1.0))
        texts.append(" ".join(filter(None, map(str.strip, parts[::2]))))
    if 0 < (n_bare := tags.count({})) < len(tags):
        notes.append(f"Read each line without a label as a row with none on: {n_bare:,} in all.")
    labels = indicator_columns(tags, sorted({name for names in tags for name in names}))
    columns = Columns({"text": text_cells(texts)})
    return Table(columns, len(tags), "fasttext", tag_columns=labels, prose={"text"})


def _count_labels(text: str) -> int:
    """A quick count, where there could be too many."""
    if text.count(_PREFIX) <= MAX_COLUMNS:
        return 0
    return len(set(re.findall(rf"{_PREFIX}([^\s,]+)", text)))


def _commas_are_in_labels(lines: list[str], is_csv: bool) -> bool:
    """Whether what follows a comma is the rest of a label, and not the first word of the text.

    It is if another label comes after it, or the line ends in one, or it seldom changes.
    """
    if any(re.search(rf"{_PREFIX}\S*,(?!{_PREFIX})\S+\s+{_PREFIX}", line) for line in lines):
        return True
    if not all(line.startswith(_PREFIX) for line in lines if _PREFIX in line):
        return True
    whole = [name for line in lines for name in _LABEL.findall(line)]
    starts = {name.partition(",")[0] for name in whole}
    return not is_csv and len(set(whole)) <= min(len(whole) / 2, 3 * len(starts))


def _lines(text: str) -> list[str]:
    """The filled lines, without the quotes that a CSV writer puts around those with a comma."""
    lines = filter(None, map(str.strip, split_lines(text)))
    return [x[1:-1].replace('""', '"') if _IN_QUOTES.fullmatch(x) else x for x in lines]


def read_json_lines(text: str) -> Table:
    """Each object is a row, and each key a column. One list of such objects is read alike."""
    values: dict[str, list[Any]] = {}
    rows = 0
    for record in _records(text):
        if not rows and {"images", "annotations", "categories"} <= record.keys():
            raise InputError(
                "ilf does not read COCO annotations. Export a CSV file with a row for each "
                "annotation, and set tags to its category and merge_by to its image's id."
            )
        check_columns(len(record), "The number of its keys")
        for key, value in record.items():
            if key not in values:
                check_columns(len(values) + 1, "The number of its keys")
                values[key] = []
            column = values[key]
            if len(column) < rows:
                column += [None] * (rows - len(column))
            column.append(value)
        rows += 1
        check_dense_cells(rows, len(values), "keys", MAX_JSON_CELLS)
    columns = {key: as_cells(v + [None] * (rows - len(v))) for key, v in values.items()}
    nested = {key for key, c in columns.items() if holds_lists(c)}
    if rows == 1 and columns and len(nested) == len(columns):
        raise InputError("It is one object, with no rows. Write an object per row (records).")
    return Table(Columns(columns), rows, "jsonl", free_text=nested)


def _records(text: str) -> Iterator[dict[str, Any]]:
    decoder, end = json.JSONDecoder(object_pairs_hook=_without_twins), 0
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, end = decoder.raw_decode(text, start)
            for record in value if isinstance(value, list) else [value]:
                if not isinstance(record, dict):
                    raise InputError(f"each row must be an object, not {str(record)[:60]!r}")
                yield record
        except json.JSONDecodeError as error:
            raise InputError(f"Line {error.lineno} is not JSON: {error.msg}.") from None
        except (ValueError, RecursionError) as error:
            fault = "it is nested too deeply" if isinstance(error, RecursionError) else error
            raise InputError(f"Line {len(split_lines(text[:start]))}: {fault}.") from None


def _without_twins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        twin = next(key for key, _ in pairs if record.pop(key, pairs) is pairs)
        raise InputError(f"the key {twin!r} is given twice")
    return record
