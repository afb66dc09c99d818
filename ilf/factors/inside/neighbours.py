"""Each label's neighbours: the other labels that tell something about it, given the rest."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ilf.data.chunks import row_chunks
from ilf.factors.inside.conditional import Conditional, Terms, skewed_deviances
from ilf.factors.inside.errors import Errors, leading_direction

#: A model keeps at least this share of its rows when it drops those that lack a neighbour.
_LEAST_KEPT = 0.25
#: For its strongest neighbour it goes down to this many rows.
_FEWEST_ROWS = 100


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """What forward selection found among some of the labels.

    Attributes
    ----------
    entry : the score statistic that let a term in.
    neighbours : for each label, those that it chose or that chose it.
    starts : for each question, its model's two coefficients of each chosen question, and of -1:
        the intercept and the slope.
    loadings, summed : the errors' first principal component, and its terms, of shape (rows,).
    """

    errors: Errors
    entry: float
    neighbours: dict[int, list[int]]
    starts: dict[int, dict[int, np.ndarray]]
    loadings: np.ndarray
    summed: Terms

    @classmethod
    def of(cls, errors: Errors, labels: np.ndarray, entry: float) -> Self:
        own, owner = errors.questions.of_labels(labels), errors.questions.owner.tolist()
        starts = _select(errors, own, entry * float(np.mean(errors.weights**2)))
        neighbours: dict[int, set[int]] = {}
        for question, terms in starts.items():
            for term in terms.keys() - {-1}:
                neighbours.setdefault(owner[question], set()).add(owner[term])
                neighbours.setdefault(owner[term], set()).add(owner[question])
        gram = (errors.e[own] * errors.weights) @ errors.e[own].T
        size = np.sqrt(np.maximum(gram.diagonal(), 1))
        loadings = np.zeros(len(owner), dtype=np.float32)
        loadings[own] = leading_direction(gram / np.outer(size, size)) * errors.n_rows**0.5 / size
        summed = Terms(loadings @ errors.e, loadings @ errors.p)
        in_order = {label: sorted(others) for label, others in sorted(neighbours.items())}
        return cls(errors, entry, in_order, starts, loadings, summed)

    def models_of(self, label: int) -> list[Conditional]:
        """A model of each of a label's questions, whose first terms are all its neighbours'.

        Their last term, if it adds anything, is the principal component of the labels that are
        left. It stands in for ties that are each too weak to be chosen.
        """
        errors, questions = self.errors, self.errors.questions
        own, given = questions.of_labels([label]), questions.of_labels(self.neighbours[label])
        taken = np.append(given, own)
        e, p = (
            np.vstack([values[given], total - self.loadings[taken] @ values[taken]])
            for values, total in zip((errors.e, errors.p), self.summed, strict=True)
        )
        models = []
        for question in own.tolist():
            y, weights = errors.y[question], errors.weights_of(question)
            model = Conditional(y, errors.p[question], weights, Terms(e, p))
            start = [self.starts[question].get(term, np.zeros(2)) for term in (-1, *given.tolist())]
            model.add(range(len(given)), np.concatenate(start))
            model.grow(np.array([len(given)]), self.entry)
            models.append(model)
        if errors.sample.observed is not None:
            is_dropped = self._rows_without_neighbours(label, models, errors.sample.observed)
            for model in models:
                if model.weights[is_dropped].any():
                    model.weights = model.weights * ~is_dropped
                    model.add([])
        return models

    def _rows_without_neighbours(
        self, label: int, models: list[Conditional], observed: np.ndarray
    ) -> np.ndarray:
        """The rows in which a strong neighbour is missing, as far as they can be spared.

        Where the middle of a chain is missing, its ends depend on each other. A neighbour with the
        statistic z² that is missing in a share f of n rows can so add about z² f / √n to the
        z-score of another one. It is asked for if that is over a half.
        """
        questions = self.errors.questions
        owners = questions.owner[questions.of_labels(self.neighbours[label])]
        at = 2 + 2 * np.arange(len(owners))
        squares = sum(model.coefficients[at] ** 2 / model.covariance[at, at] for model in models)
        strength = np.bincount(owners, squares)
        is_kept = observed[:, label]
        n_rows, fewest = int(is_kept.sum()), float(_FEWEST_ROWS)
        for other in sorted(self.neighbours[label], key=lambda other: -strength[other]):
            both = is_kept & observed[:, other]
            missing = 1 - both.sum() / max(is_kept.sum(), 1)
            if strength[other] * missing > math.sqrt(n_rows) / 2 and both.sum() >= fewest:
                is_kept = both
            fewest = max(_FEWEST_ROWS, _LEAST_KEPT * n_rows)
        return ~is_kept


def _select(errors: Errors, own: np.ndarray, entry: float) -> dict[int, dict[int, np.ndarray]]:
    """Grow a model of each question. Each round scans all the others by three matrix products."""
    owner, terms = errors.questions.owner, Terms(errors.e, errors.p)
    offered = errors.e[own]
    squares = offered * offered
    powers = offered, squares, squares * offered
    starts = {}
    for part in row_chunks(len(own), errors.n_rows, 8):
        growing = own[part].tolist()
        models = {
            q: Conditional(errors.y[q], errors.p[q], errors.weights_of(q), terms) for q in growing
        }
        while growing:
            cumulants = np.stack([models[q].cumulants() for q in growing], axis=1)
            rough = skewed_deviances(*(c @ z.T for c, z in zip(cumulants, powers, strict=True)))
            # These ignore what a term shares with the chosen ones, and so run low.
            least = [[entry / 2 if models[q].chosen else entry] for q in growing]
            is_promising = (rough > least) & (owner[own] != owner[growing, None])
            growing = [
                q
                for q, promising in zip(growing, is_promising, strict=True)
                if models[q].grow(own[promising], entry)
            ]
        for q, model in models.items():
            starts[q] = dict(
                zip([-1, *model.chosen], model.coefficients.reshape(-1, 2), strict=True)
            )
    return starts
