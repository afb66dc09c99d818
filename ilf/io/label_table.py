"""The label columns, or the tags that the rows list, become Y."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf._utils.text import listing
from ilf.data.cells import as_text
from ilf.data.tag_columns import looks_like_tags
from ilf.io import label_choice
from ilf.io.dataset import ON_OFF_WORDS
from ilf.io.label_cells import Values, is_binary
from ilf.io.label_choice import Labels
from ilf.io.label_reader import LabelReader
from ilf.io.limits import check_dense_cells
from ilf.io.long_format import Items, find_items, is_long, merge_rows
from ilf.io.roles import Roles
from ilf.io.selection import expand, find
from ilf.io.table import Columns
from ilf.io.tags import read_tag_columns, read_tags, without_gap_words

_TAGS_NAME = re.compile(r"labels?|tags?", re.IGNORECASE)


def take_labels(
    roles: Roles,
    reader: LabelReader,
    path: Path,
    labels: Labels | None,
    tags: str | None,
    tag_separator: str | None,
    merge_by: str | None,
) -> pd.DataFrame:
    """Read the labels, and merge the rows of ``roles`` if they are in long format."""
    table = roles.table
    respelling = dict(reader.label_map or {})
    if reader.presence or not roles.is_training:
        respelling.setdefault("", 0)
    if tags is None and table.tag_columns is not None:
        if merge_by and not roles.is_auto(merge_by):
            raise InputError(f"merge_by cannot be used with {table.format} files.")
        return _listed_labels(roles, reader, table.tag_columns, labels)
    if tags is None:
        names = _label_names(roles, labels, path)
        if len(names) != 1 or not _holds_tags(roles, names[0], reader, merge_by):
            return _column_labels(roles, reader, names, merge_by)
        tags, labels = names[0], None
    elif isinstance(tags, str) and len(several := expand(tags, roles.free)) > 1:
        if merge_by and not roles.is_auto(merge_by):
            raise InputError("merge_by takes one column of tags, not several.")
        found = table.columns.only(roles.take(several, "tags", roles.is_training).values())
        listed = read_tag_columns(found, tag_separator, roles.notes, respelling) if found else found
        return _listed_labels(roles, reader, listed, labels)
    column = roles.take([tags], "tags", roles.is_training).get(tags)
    outcome = None if column is None else _take_outcome(roles, labels, table.columns[column])
    items, listed = find_items(roles, merge_by, column), Columns({})
    if column is not None and outcome is not None:
        if items is None:
            raise InputError(
                f"{outcome!r} is a column, not a tag. If it holds each tag's value, set merge_by "
                "to the id of the items."
            )
        ranks = None
        if reader.presence:  # then one record above 0 is enough
            on = reader.read(table.columns.only([outcome]), "", [])[outcome]
            ranks = np.nan_to_num(np.asarray(on, dtype=float), nan=0.5)
        listed = items.spread(table.columns[column], table.columns[outcome], ranks, roles.notes)
        if not reader.presence and len(listed) * len(items.ids) > table.rows:
            roles.notes.append("A pair without a row is a blank. If it means no, set presence.")
    elif column is not None:
        rows = None if items is None else items.of_row
        cells = table.columns[column]
        if items is not None or reader.presence:
            cells = without_gap_words(cells)
        listed = read_tags(cells, column, tag_separator, roles.notes, rows, respelling)
    if items is not None:
        # If every item has every tag, another column must say which of them hold.
        is_full = outcome is None and len(listed) > 1 and all(c.all() for c in listed.values())
        merge_rows(roles, items, roles.is_auto(merge_by), needs_all=is_full)
    if outcome is not None:
        return _frame(roles, list(listed), reader.read(listed, "", roles.notes))
    return _listed_labels(roles, reader, listed, labels)


def _column_labels(
    roles: Roles, reader: LabelReader, names: list[str], merge_by: str | None
) -> pd.DataFrame:
    table = roles.table
    check_dense_cells(table.rows, len(names), "labels")
    found = roles.take(names, "label", roles.is_training)
    columns = Columns({name: table.columns.cells[old] for name, old in found.items()})
    try:
        values = reader.read(columns, "?" if table.format == "arff" else "", roles.notes)
    except InputError as error:
        if "label_map" in str(error) or not (slots := label_choice.tag_slots(columns)):
            raise
        raise InputError(f"{error} If each column holds one tag, set tags to {slots!r}.") from None
    if items := find_items(roles, merge_by, None):
        values = {name: _merged(column, name, items) for name, column in values.items()}
        merge_rows(roles, items, is_guess=False)
    Y = _frame(roles, names, values)
    if reader.words and not (Y.isin((0, 1)) | Y.isna()).all(axis=None):
        Y.attrs[ON_OFF_WORDS] = reader.words
    return Y


def _label_names(roles: Roles, labels: Labels | None, path: Path) -> list[str]:
    table, required = roles.table, roles.is_training
    apart = {*table.joined, *table.keys}
    own = table.columns.only(name for name in table.columns if name not in apart)
    if labels is not None:
        uncounted = {*roles.ids, *table.unnamed, roles.groups or "", roles.weights or ""}
        names = label_choice.named_labels(labels, own, uncounted, required)
        label_choice.note_overruled(labels, names, table, path, roles.notes)
    else:
        names = label_choice.declared_labels(table, own, path, required, roles.notes)
    if not names and labels is None and required:
        if table.joined:
            others = {*roles.text, *table.shared}
            names = [name for name in own if name in roles.free and name not in others]
        elif table.format == "jsonl":
            names = [name for name in table.free_text if _TAGS_NAME.fullmatch(name)]
            names = names if len(names) == 1 else []
        if names:
            roles.notes.append(f"Took the labels from {listing(names)}.")
    if required and not names:
        raise label_choice.no_labels_error(table)
    return names


def _holds_tags(roles: Roles, name: str, reader: LabelReader, merge_by: str | None) -> bool:
    """Whether the one column named as the labels is a column of tags."""
    found = find([name], roles.free)[name]
    if found is None or reader.ordinal or (reader.like is not None and name in reader.like):
        return False
    column = roles.table.columns[found]
    if looks_like_tags(column):
        return True
    return not is_binary(column) and is_long(roles, merge_by, found)


def _take_outcome(roles: Roles, labels: Labels | None, tags: pd.Series) -> str | None:
    """In long format, ``labels`` may name the column with each tag's value."""
    names = [labels] if isinstance(labels, str) else labels
    if not isinstance(names, list | tuple) or len(names) != 1 or not roles.is_training:
        return None
    if looks_like_tags(tags) and as_text(tags).str.contains(str(names[0]), regex=False).any():
        return None
    if as_text(tags).eq(str(names[0])).any():
        return None
    return roles.take(names, "label", required=False).get(names[0])


def _merged(values: Values, name: str, items: Items) -> Values:
    """A label that is on in any of an item's rows is on. Any other must agree among them."""
    column = pd.Series(values)
    if isinstance(values, np.ndarray) and column.dropna().isin((0, 1)).all():
        return np.asarray(column.groupby(items.of_row).max())
    return items.merge(Columns({name: column}), [name], ())[0][name].array


def _listed_labels(
    roles: Roles, reader: LabelReader, listed: Columns, labels: Labels | None
) -> pd.DataFrame:
    """Labels that rows list by name: one that no row lists is 0, unless none lists any."""
    names, notes = list(listed), roles.notes
    if labels is not None:
        names = label_choice.named_labels(labels, listed, (), required=False)
    if roles.is_training and not names:
        raise InputError("No row lists any label.")
    found = find(names, listed)
    columns = Columns({name: listed[tag] for name, tag in found.items() if tag is not None})
    if unwanted := sorted(listed.keys() - found.values()):
        notes.append(f"Left out the labels {listing(unwanted)}.")
    if not any(column.any() for column in listed.values()):
        return _frame(roles, names, {})
    if absent := [name for name in names if name not in columns]:
        notes.append(f"No row lists {listing(absent)}.")
    zeros = next(iter(listed.values())).to_numpy() * 0
    are_vectors = "label_1" in listed
    values = reader.for_tags(are_vectors).read(columns, "?", notes)
    return _frame(roles, names, dict.fromkeys(absent, zeros) | values)


def _frame(roles: Roles, names: list[str], values: Mapping[str, Values]) -> pd.DataFrame:
    """A label that has no values is missing in every row."""
    unknown, notes = np.full(roles.table.rows, np.nan, np.float32), roles.notes
    Y = pd.DataFrame({name: values.get(name, unknown) for name in names}, range(len(unknown)))
    gaps = Y.isna()
    if gaps.all(axis=None):
        if roles.is_training:
            notes.append("The file has no label values: it serves to predict, not to fit.")
    elif n_gaps := int(gaps.to_numpy().sum()):
        notes.append(
            f"Some values are missing in the labels {listing(Y.columns[gaps.any()])}: "
            f"{n_gaps:,} of {gaps.size:,} cells. They count as unknown, not as off."
        )
    return Y
