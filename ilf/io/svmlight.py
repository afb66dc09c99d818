"""Read multi-label svmlight: each line is ``label,label index:value index:value``."""

import re
from array import array

import numpy as np
from scipy import sparse

from ilf._utils.errors import InputError
from ilf.io.limits import check_columns, check_dense_cells
from ilf.io.source import split_lines
from ilf.io.table import Columns, Table, check_distinct, sparse_columns
from ilf.io.tags import indicator_columns

FEATURE_NAME = re.compile(r"feature_\d+")

_SIZES = re.compile(r"\s*(\d{1,18}) +(\d{1,18}) +(\d{1,18})\s*")


def looks_like_svmlight(head: str) -> bool:
    """Whether some first line is a list of numbered labels and then entries."""
    return bool(re.search(r"^([\d,]*[ \t]+)?(\d+:[-+.\deE]+([ \t]+|\r?$))+\r?$", head, re.M))


def read_svmlight(text: str, notes: list[str]) -> Table:
    """Columns are named for their numbers in the file, so counting from 0 or 1 never shifts them.

    The first line may give the numbers of rows, features and labels.
    """
    lines = split_lines(text)
    sizes = _SIZES.fullmatch(lines[0])
    label_sets: list[list[str]] = []
    blank_rows = 0
    indices, values, row_ends = array("q"), array("d"), [0]
    for number, line in enumerate(lines[1:] if sizes else lines, 2 if sizes else 1):
        content = line.partition("#")[0]
        # A line of one space is how scikit-learn writes a row with no labels and no features.
        if line != " " and not content.strip():
            continue
        blank_rows += line == " "
        try:
            labels, row_indices, row_values = _read_row(content)
        except InputError as error:
            raise InputError(f"Line {number}: {error}") from None
        label_sets.append(labels)
        indices.extend(row_indices)
        values.extend(row_values)
        row_ends.append(len(indices))
    if blank_rows:
        notes.append(f"Read each line of one space as a row of zeros: {blank_rows:,} in all.")
    rows, width = len(label_sets), max(indices, default=0) + 1
    first = 0 if sizes or 0 in indices else 1
    names = {label for labels in label_sets for label in labels}
    if sizes:
        if int(sizes[1]) != rows:
            raise InputError(f"Line 1 declares {sizes[1]} rows, but {rows} follow.")
        check_columns(max(int(sizes[2]), int(sizes[3])), "Line 1")
        check_dense_cells(rows, int(sizes[3]), "labels")
        width = max(width, int(sizes[2]))
        names |= {f"label_{j}" for j in range(int(sizes[3]))}
    matrix = sparse.csr_array((np.array(values), indices, row_ends), shape=(rows, width))
    columns = {f"feature_{j}": c for j, c in enumerate(sparse_columns(matrix)) if j >= first}
    ordered = sorted(names, key=lambda name: (len(name), name))
    tag_columns = indicator_columns([dict.fromkeys(s, 1.0) for s in label_sets], ordered)
    return Table(Columns(columns), rows, "svmlight", tag_columns=tag_columns)


def _read_row(line: str) -> tuple[list[str], list[int], list[float]]:
    words = re.sub(r",\s+(?=[^\s:]+(\s|$))", ",", line).split()
    listed = words.pop(0).split(",") if words and ":" not in words[0] else []
    if words and words[0].startswith("qid:"):
        del words[0]
    indices, values = [], []
    for word in words:
        index, _, value = word.partition(":")
        try:
            indices.append(int(index))
            values.append(float(value))
        except ValueError:
            raise InputError(f"expected index:value, not {word[:60]!r}.") from None
    if indices:
        if min(indices) < 0:
            raise InputError(f"the index {min(indices)} is negative.")
        check_columns(max(indices), f"the index {max(indices)}")
        check_distinct(indices)
    return [_label_name(label) for label in listed if label], indices, values


def _label_name(label: str) -> str:
    number = re.fullmatch(r"\+?0*(\d+)(\.0*)?", label)
    return f"label_{number[1]}" if number else label
