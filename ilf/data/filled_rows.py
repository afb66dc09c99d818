"""A value that fills whole rows beyond chance, as "don't know" and a skipped question do.

Such rows make every pair of labels look dependent. Whether they are answers only the user knows.
"""

from collections.abc import Sequence

import numpy as np

#: With two labels, rows filled by one value cannot be told from plain dependence.
_FEWEST_LABELS = 3
_MOST_LABELS = 40
_FEWEST_FILLED_ROWS = 5
#: If the median pair has this z-score, some of the pairs will be edges. A convention.
_DEPENDENT = 1.5
#: A value is a filler, whatever the other rows show, if this share of its cells is in full rows.
_NEARLY_ALL = 0.9
#: Blank rows are too many at this multiple of what the other rows predict. A convention.
_FAR_BEYOND = 3.0
#: ... and by so many standard errors of that prediction.
_CLEARLY = 1.5


def filler_rows(has_value: np.ndarray, others: Sequence[np.ndarray]) -> int:
    """How many rows one value fills, if that is beyond chance, or else 0.

    ``has_value`` marks the value's cells, (rows, labels), and ``others`` those of each other value.
    Labels that are near copies fill rows with all their values, and then none is a filler.
    """
    is_full = np.asarray(has_value.all(axis=1))
    n_full = int(is_full.sum())
    n_labels = has_value.shape[1]
    if n_labels < _FEWEST_LABELS or n_full < _FEWEST_FILLED_ROWS:
        return 0
    share = n_full * n_labels / has_value.sum()
    by_chance = len(has_value) * has_value.mean(axis=0).prod()
    if n_full < _FAR_BEYOND * by_chance or share < 0.5:
        return 0
    rest = [marks[~is_full] for marks in others]
    if share >= _NEARLY_ALL > sum(marks.all(axis=1).mean() for marks in rest):
        return n_full
    is_rest_apart = all(_typical_z(marks) < _DEPENDENT for marks in rest)
    return n_full if is_rest_apart and _alone_join_the_labels(has_value, is_full) else 0


def too_many_blanks(is_on: np.ndarray, is_blank: np.ndarray) -> bool:
    """Whether far more rows of tags are blank than the filled rows predict.

    With N_k rows that have k of the K tags, and m_k = N_k / C(K, k), independent tags of like
    rates have log m_k linear in k. Dependence bends that line, so a parabola through k = 1, 2, 3
    predicts N_0 = m_1³ m_3 / m_2³, if that is more than the line's m_1² / m_2.
    """
    n_tags = is_on.shape[1]
    n_blank = int(is_blank.sum())
    if n_tags < _FEWEST_LABELS or n_blank < _FEWEST_FILLED_ROWS:
        return False
    sizes = np.bincount(is_on.sum(axis=1), minlength=4)[1:4] + 0.5
    n_sets = np.cumprod((n_tags - np.arange(3)) / np.arange(1, 4))
    log_means = np.log(sizes / n_sets)
    for powers in np.array([[2, -1, 0], [3, -3, 1]]):
        excess = np.log(n_blank) - powers @ log_means
        error = np.sqrt(powers**2 @ (1 / sizes) + 1 / n_blank)
        if excess < max(np.log(_FAR_BEYOND), _CLEARLY * error):
            return False
    return _alone_join_the_labels(is_on, is_blank)


def _alone_join_the_labels(marks: np.ndarray, rows: np.ndarray) -> bool:
    """Whether the typical pair of marks is dependent, and is not without the rows."""
    return _typical_z(marks) > _DEPENDENT and _typical_z(marks[~rows]) < _DEPENDENT


def _typical_z(marks: np.ndarray) -> float:
    """The median, over the pairs of the commonest marks, of their correlation times √n."""
    marks = marks[:, np.argsort(-marks.sum(axis=0), kind="stable")[:_MOST_LABELS]]
    centred = marks - marks.mean(axis=0)
    scaled = centred / np.maximum(centred.std(axis=0), 1e-12)
    z = scaled.T @ scaled / np.sqrt(len(marks))
    return float(np.median(z[np.triu_indices(len(z), 1)]))
