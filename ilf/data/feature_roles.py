"""What only the labels tell about a column: that it restates them, holds codes, or is groups."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ilf._utils.notes import Note
from ilf.data import restating
from ilf.data.coded_numbers import numbers_like_codes
from ilf.data.column_kinds import has_id_name, is_coded_category
from ilf.data.feature_kinds import Guesses, Reading, choose_reading, left_out
from ilf.data.subjects import find_subject, is_nested, subject_numbers

RESTATES = Reading(
    "id", note=Note("Left {} out of the features, since it only spells out the labels.")
)
_AS_CODES = Note("Read as categories, since the labels jump from one number to the next: {}.")
_AS_IDS = Note("Read as categories, since they are named like ids: {}.")
_AS_GROUPS = Note("Took {} as groups, whose rows may depend on each other. It is no feature.")


def given_labels(
    columns: Mapping[Any, Any],
    readings: Mapping[Any, Reading],
    labels: pd.DataFrame,
    declared: Mapping[Any, str],
    groups: np.ndarray | None,
    finds_groups: bool,
    listed: Collection[Hashable] = (),
) -> dict[Any, Reading]:
    """The readings, of which those that were not ``declared`` are mended in view of the labels.

    ``labels`` holds codes, with NaN for gaps. ``groups`` numbers the subjects, if they are known;
    otherwise, with ``finds_groups``, one column may get the kind "groups".
    """
    readings = dict(readings)
    guessed = {name: array for name, array in columns.items() if name not in declared}
    n_features = sum(reading.kind not in ("id", "groups") for reading in readings.values())
    for name, array in guessed.items():
        may_list = readings[name].kind == "text" or restating.lists_items(readings[name].categories)
        if may_list and restating.restates(array, name, labels, is_alone=n_features == 1):
            readings[name] = RESTATES
    guessed = {name: array for name, array in guessed.items() if readings[name] is not RESTATES}
    subject = next((name for name in readings if readings[name].kind == "groups"), None)
    if finds_groups and subject is None:
        subject = find_subject(guessed, readings, labels, listed)
    if finds_groups and subject is not None:
        groups = subject_numbers(columns[subject], subject)
        readings[subject] = Reading("groups", note=_AS_GROUPS)
    readings |= _other_ids(guessed, readings, groups)
    numbers = {name: array for name, array in guessed.items() if readings[name] == Reading()}
    described = [columns[name] for name in columns if readings[name].kind != "id"]
    for name in numbers_like_codes(numbers, described, labels, groups):
        readings[name] = as_category(columns[name], name)._replace(note=_AS_CODES)
        is_open = finds_groups and subject is None
        if is_open and find_subject({name: columns[name]}, readings, labels) is not None:
            subject = name
            readings[name] = Reading("groups", note=_AS_GROUPS)
    return readings


def as_category(array: Any, name: Hashable) -> Reading:
    return choose_reading(array, name, Guesses({name: "category"}))


def _other_ids(
    columns: Mapping[Any, Any], readings: Mapping[Any, Reading], groups: np.ndarray | None
) -> dict[Hashable, Reading]:
    """Repeating ids are categories, as raters and wards are, unless the groups cover them."""
    found = {}
    for name, array in columns.items():
        if readings[name].kind not in ("number", "category") or not has_id_name(str(name)):
            continue
        if not is_coded_category(pd.Series(array, copy=False), str(name)):
            continue
        if groups is not None and is_nested(subject_numbers(array, name), groups):
            found[name] = left_out("it only tells subjects apart")
        elif readings[name].kind == "number":
            found[name] = as_category(array, name)._replace(note=_AS_IDS)
    return found
