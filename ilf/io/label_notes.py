"""Notes on labels that are more than on or off, since a stray code would make one so."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from ilf._utils.notes import Note
from ilf._utils.text import listing
from ilf.data.label_values import is_on_off, is_word
from ilf.io.label_cells import Values, distinct_values

_MOST_VALUE_SETS_NOTED = 6
_LabelsByValues = dict[tuple[Any, ...], list[str]]


def note_values(labels: Mapping[str, Values], notes: list[str]) -> None:
    """Say which values they have, and how to respell them."""
    by_values: _LabelsByValues = defaultdict(list)
    only_on = []
    for name, column in labels.items():
        if column.dtype != np.int8 or column.min(initial=0) < 0:
            values = distinct_values(column)
            if values == (1,):
                only_on.append(name)
            elif not (set(values) <= {0, 1} or is_on_off(values)):
                by_values[values].append(name)
    if only_on:
        notes.append(
            Note(
                f"Only 1 and gaps occur in {listing(only_on)}. If a blank means no, set presence.",
                is_doubt=True,
            )
        )
    if coded := by_values.pop((1, 2), None):
        doubt = (
            f"Only 1 and 2 occur in {listing(coded)}. Where it matters, as in F1, 2 counts as on. "
            "If 1 means yes, set label_map to '2=0'."
        )
        notes.append(Note(doubt, is_doubt=True))
    if not by_values:
        return
    by_values = _with_subsets_merged(by_values)
    described = [f"{listing(names, 4)} ({listing(values)})" for values, names in by_values.items()]
    if (n_more := len(described) - _MOST_VALUE_SETS_NOTED) > 0:
        described[_MOST_VALUE_SETS_NOTED:] = [f"and {n_more} more sets of values"]
    advice = ["To merge values, or to make one missing, set label_map."]
    if any(len(values) > 2 and is_word(values[0]) for values in by_values):
        advice.append("To give words an order, set ordinal.")
    if any(re.search("[;|,]", str(value)) for values in by_values for value in values):
        advice.append("If the cells list several answers, set tags to those columns.")
    if any(values[0] == 0 for values in by_values):
        advice.append("For mere presence, set presence.")
    notes.append(f"Labels with values of their own: {'; '.join(described)}. {' '.join(advice)}")


def _with_subsets_merged(by_values: _LabelsByValues) -> _LabelsByValues:
    """Labels that lack some values of the commonest scale, as rare species do, are on it too."""
    scale = max(by_values, key=lambda values: len(by_values[values]))
    merged: _LabelsByValues = defaultdict(list)
    for values, names in by_values.items():
        merged[scale if set(values) <= set(scale) else values] += names
    return merged
