"""Decide which columns are the labels: an argument beats Mulan's XML, which beats MEKA's -C."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from numbers import Integral
from pathlib import Path

from ilf._utils.errors import InputError
from ilf._utils.files import PathLike
from ilf._utils.text import listing
from ilf.data.cells import as_text, looks_like_a_value
from ilf.data.column_kinds import FEW_VALUES, is_prose
from ilf.data.tag_columns import looks_like_tags
from ilf.io.label_cells import is_binary
from ilf.io.label_xml import find_label_xml, read_label_xml
from ilf.io.selection import expand
from ilf.io.table import Columns, Table, holds_lists

Labels = int | str | PathLike | Iterable[str]
COUNT = re.compile(r"\s*[-+]?\d{1,18}\s*")


def named_labels(
    labels: Labels, columns: Columns, uncounted: Collection[str], required: bool
) -> list[str]:
    """The names that the ``labels`` argument stands for. A count passes over ``uncounted``."""
    if isinstance(labels, str) and labels not in columns:
        if COUNT.fullmatch(labels):
            labels = int(labels)
        elif labels.lower().endswith(".xml"):
            labels = Path(labels)
    if isinstance(labels, os.PathLike):
        return _listed_in(Path(labels).expanduser(), columns, required)
    if isinstance(labels, Integral | int):
        counted = [name for name in columns if name not in uncounted]
        return _counted(int(labels), counted, f"labels is {labels}")
    names = expand(labels, columns, lambda name: is_binary(columns[name]))
    if isinstance(labels, str) and not required:  # a pattern that matches nothing is no name
        return [name for name in names if name in columns or "*" not in name]
    return names


def declared_labels(
    table: Table, columns: Columns, path: Path, required: bool, notes: list[str]
) -> list[str]:
    """The labels that the file, or the XML beside it, declares."""
    if table.format == "arff" and (xml := find_label_xml(path)):
        names = _listed_in(xml, columns, required)
        notes.append(f"Took the labels from {xml.name}.")
        _note_other_count(names, table, xml.name, notes)
        return names
    if table.label_count is None:
        return table.label_names
    option = f"-C {table.label_count}"
    notes.append(f"Took the labels from {option} in the relation's name.")
    return _counted(table.label_count, list(columns), f"The relation's name says {option}")


def note_overruled(
    labels: Labels, names: list[str], table: Table, path: Path, notes: list[str]
) -> None:
    """Say where the file declares other labels than the argument does."""
    if table.format != "arff":
        return
    winner = Path(labels).name if isinstance(labels, os.PathLike) else "the choice given"
    if xml := find_label_xml(path):
        with suppress(InputError):  # naming the labels is the way around a broken XML file
            if set(read_label_xml(xml)) != set(names):
                notes.append(f"{xml.name} lists other labels; {winner} wins.")
    _note_other_count(names, table, winner, notes)


def no_labels_error(table: Table) -> InputError:
    """Ask for the labels, and list the likely columns."""
    names = list(table.columns)
    likely = [name for name in names if is_binary(table.columns[name])]
    advice = []
    answers = _last_answers(table)
    if len(answers) > 1 and not set(answers) <= set(likely):
        advice.append(
            f"The last {len(answers)} columns, from {answers[0]!r} on, each hold a few values. "
            f"To take them all, set labels to -{len(answers)}."
        )
    elif likely:
        advice.append(f"These columns could be labels: {listing(likely, 30)}.")
        for count in (-len(likely), len(likely)):
            if likely == _counted(count, names, ""):
                advice.append(f"To take them all, set labels to {count:+}.")
                break
    lists = [name for name in names if looks_like_tags(table.columns[name])]
    if lists:
        # Prose has commas and semicolons too.
        likeliest = [name for name in lists if not is_prose(table.columns[name])] or lists
        advice.append(f"For a column of tags, set tags: perhaps {listing(likeliest)}.")
    if slots := tag_slots(table.columns):
        advice.append(f"For a tag in each of several columns, set tags: perhaps {slots!r}.")
    if not advice:
        advice.append(f"No column holds only 0/1 or yes/no; they are {listing(names, 30)}.")
        advice.append("If one of them names each row's labels, set tags to it.")
    return InputError(
        "Say which columns are the labels: set labels to their names, a pattern such as 'tag_*', "
        f"+k for the first k, -k for the last k, or an XML file. {' '.join(advice)}"
    )


def _last_answers(table: Table) -> list[str]:
    """The columns at the table's end that each repeat a few values, as answers and counts do."""
    found = []
    for name in reversed(list(table.columns)):
        column = table.columns[name]
        if holds_lists(column) or column.nunique() > min(FEW_VALUES, table.rows / 2):
            break
        found.append(name)
    return found[::-1]


def tag_slots(columns: Columns) -> str | None:
    """A pattern for numbered columns of words that share their values, as DIAG1 and DIAG2 do."""
    numbered = defaultdict(list)
    for name in columns:
        if stem := re.fullmatch(r"(\D+)\d+", name):
            numbered[stem[1]].append(name)
    for start, names in numbered.items():
        if len(names) > 1 and not is_binary(columns[names[0]]):
            first, second = (set(as_text(columns[name]).dropna()) for name in names[:2])
            if not all(map(looks_like_a_value, first & second)):
                return f"{start}*"
    return None


def _listed_in(xml: Path, columns: Columns, required: bool) -> list[str]:
    listed = dict.fromkeys(read_label_xml(xml))
    absent = [name for name in listed if name not in columns]
    if absent and required:
        raise InputError(f"{xml.name} lists labels that the file lacks: {listing(absent)}.")
    return [name for name in columns if name in listed] + absent


def _counted(count: int, names: list[str], source: str) -> list[str]:
    if not 0 < abs(count) <= len(names):
        raise InputError(f"{source}, but a count must be from 1 to the {len(names)} columns.")
    return names[:count] if count > 0 else names[count:]


def _note_other_count(names: list[str], table: Table, winner: str, notes: list[str]) -> None:
    if count := table.label_count:
        columns = list(table.columns)
        if set(columns[:count] if count > 0 else columns[count:]) != set(names):
            notes.append(f"-C {count} in the relation's name means other labels; {winner} wins.")
