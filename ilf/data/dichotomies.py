"""A label of K values as K - 1 dichotomies, so that binary models and tests serve it.

These are nested dichotomies (Frank and Kramer, 2004). The first dichotomy splits the values into
two halves of like frequency, and each later one splits a half again. A dichotomy is observed only
in the rows that reach it. The label's probability is the product of its answers' probabilities, and
under a correct model the dichotomies' residuals are uncorrelated.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ilf.data.sample import Sample

_NOT_ASKED = -1


@dataclass(frozen=True, eq=False)
class Dichotomies:
    """A sample's labels as dichotomies. A binary label is its own dichotomy.

    Attributes
    ----------
    sample : the same rows without their features, with the dichotomies as labels.
    first : label j has the dichotomies ``first[j]:first[j + 1]``.
    answers : for each dichotomy, and each of its label's values: 0, 1, or -1 if it is not asked.
    steps : for each dichotomy, by how much a yes raises the label's mean rank, on a scale of 0 to
        1.
    """

    sample: Sample
    first: np.ndarray
    answers: list[np.ndarray]
    steps: np.ndarray

    @classmethod
    def of(cls, sample: Sample) -> Self:
        n_labels = sample.n_labels
        sample = sample.select(range(n_labels), np.arange(0))
        if sample.is_binary:
            answers = [np.array([0, 1], dtype=np.int8)] * n_labels
            return cls(sample, np.arange(n_labels + 1), answers, np.full(n_labels, 0.5))
        answers = []
        steps = []
        owner = []
        for label in range(n_labels):
            codes = sample.labels[sample.rows_with([label]), label]
            counts = np.bincount(codes, minlength=sample.n_values[label])
            values = np.flatnonzero(counts)
            if len(counts) == 2 or len(values) < 2:
                values = np.arange(len(counts)) if len(counts) == 2 else np.argsort(counts)[-2:]
            elif not sample.ordered[label]:
                values = values[np.argsort(-counts[values], kind="stable")]
            ranks = (np.cumsum(counts) - counts / 2) / max(len(codes), 1)
            for no, yes in _splits(values, counts):
                answer = np.full(len(counts), _NOT_ASKED, dtype=np.int8)
                answer[no] = 0
                answer[yes] = 1
                low, high = (ranks[s] @ counts[s] / max(counts[s].sum(), 1) for s in (no, yes))
                answers.append(answer)
                steps.append(high - low)
                owner.append(label)
        # Stored dichotomy by dichotomy, as they are read.
        by_label = np.ascontiguousarray(sample.labels.T)
        given = np.array([a.take(by_label[j]) for a, j in zip(answers, owner, strict=True)]).T
        observed = given != _NOT_ASKED
        if sample.observed is not None:
            observed &= sample.observed[:, owner]
        dichotomies = replace(
            sample.select(owner),
            labels=((given == 1) & observed).astype(np.uint8),
            observed=observed,
            n_values=np.full(len(owner), 2),
            ordered=np.ones(len(owner), dtype=bool),
        )
        return cls(
            dichotomies, np.searchsorted(owner, range(n_labels + 1)), answers, np.array(steps)
        )

    @property
    def owner(self) -> np.ndarray:
        """Each dichotomy's label."""
        return np.repeat(np.arange(len(self.first) - 1), np.diff(self.first))

    def leading(self, ordered: np.ndarray) -> np.ndarray:
        """Which dichotomies stand for their labels in a costly search.

        Of a label that is ``ordered``, that is the first: the cut near its median.
        """
        is_leading = ~ordered[self.owner]
        is_leading[self.first[:-1]] = True
        return is_leading

    def of_labels(self, labels: np.ndarray | list[int] | tuple[int, ...]) -> np.ndarray:
        """The dichotomies of some labels, label by label."""
        labels = np.asarray(labels, dtype=np.int64)
        sizes = self.first[labels + 1] - self.first[labels]
        return np.arange(sizes.sum()) + np.repeat(
            self.first[labels] - sizes.cumsum() + sizes, sizes
        )

    def select(self, labels: np.ndarray) -> Self:
        """The dichotomies of some labels."""
        own = self.of_labels(labels)
        first = np.cumsum([0, *np.diff(self.first)[labels]])
        answers = [self.answers[dichotomy] for dichotomy in own]
        return type(self)(self.sample.select(own), first, answers, self.steps[own])

    def value_probabilities(self, label: int, p: np.ndarray) -> np.ndarray:
        """From each dichotomy's P(yes), (dichotomies, rows), to one label's (values, rows)."""
        own = self.of_labels([label])
        is_asked = np.any([self.answers[dichotomy] != _NOT_ASKED for dichotomy in own], axis=0)
        result = np.repeat(is_asked[:, None], p.shape[1], axis=1).astype(p.dtype)
        for dichotomy in own:
            result[self.answers[dichotomy] == 1] *= p[dichotomy]
            result[self.answers[dichotomy] == 0] *= 1 - p[dichotomy]
        return result


def _splits(values: np.ndarray, counts: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    if len(values) < 2:
        return
    below = np.cumsum(counts[values])
    cut = 1 + int(np.abs(below[:-1] - below[-1] / 2).argmin())
    yield values[:cut], values[cut:]
    yield from _splits(values[:cut], counts)
    yield from _splits(values[cut:], counts)
