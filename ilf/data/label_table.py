"""What only the whole table of labels can tell: a rare count from a typo, and a filler."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf._utils.text import listing
from ilf.data.filled_rows import filler_rows
from ilf.data.label_values import LabelColumn, meaning_of, read_label_column


def read_label_columns(
    columns: Iterable[pd.Series],
    names: Sequence[Hashable],
    n_labels: int,
    settled: Collection[Hashable],
) -> list[LabelColumn]:
    """Read these of a table's ``n_labels`` columns. The others are known to be 0 and 1.

    The labels named in ``settled`` have values that the user vouches for.
    """
    labels = list(map(read_label_column, columns, names))
    typos = [label for label in labels if label.typo is not None]
    n_counts = sum(label.typo is None and _is_count(label) for label in labels)
    n_rare_counts = sum(map(_is_count, typos))
    is_of_counts = n_counts > 0 and 2 * (n_counts + n_rare_counts) > n_labels
    for label in typos:
        if not (is_of_counts and _is_count(label)):
            raise InputError(label.typo)
    _refuse_fillers({n: c for n, c in zip(names, labels, strict=True) if n not in settled})
    return labels


def _is_count(label: LabelColumn) -> bool:
    """Whether a label starts at 0 and goes beyond 1."""
    if label.cuts:
        return label.values[0] == "0" or label.kind == "count"
    numbers = list(map(meaning_of, label.values))
    if not all(isinstance(number, int | float) and number % 1 == 0 for number in numbers):
        return False
    return bool(numbers and min(numbers) == 0 and max(numbers) > 1)


def _refuse_fillers(labels: dict[Hashable, LabelColumn]) -> None:
    """Ask about a value, beside two or more others, that fills whole rows beyond chance."""
    holders: dict[object, dict[Hashable, int]] = defaultdict(dict)
    for name, label in labels.items():
        if len(label.values) > 2 and not label.cuts:
            for code, value in enumerate(label.values):
                holders[meaning_of(value)][name] = code
    marks = {
        meaning: np.column_stack([labels[name].codes == code for name, code in codes.items()])
        for meaning, codes in holders.items()
        if len(codes) > 2
    }
    for meaning, has_value in marks.items():
        if meaning == 0 or has_value.all():  # a site may well have no species at all
            continue
        name, code = next(iter(holders[meaning].items()))
        others = [other for key, other in marks.items() if key != meaning]
        if n_rows := filler_rows(has_value, others):
            value = labels[name].values[code]
            text = f"{value:g}" if isinstance(value, float) else str(value)
            raise InputError(
                f"In {n_rows:,} rows, {listing(holders[meaning], 4)} all have the value {text!r}, "
                "which is far beyond chance, and would join them. If it means that the answer is "
                f"unknown, set label_map to {text + '='!r}. If it is an answer like the others, "
                f"set label_map to {text + '=' + text!r}. In a frame, replace it by NaN, or make "
                "these labels categories."
            )
