"""Each label's neighbours, which tell something about it given the rest, and its final models."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ilf.data.chunks import row_chunks
from ilf.factors.inside.coarse import within_ranges
from ilf.factors.inside.latent import component_weights
from ilf.factors.inside.residuals import LabelResiduals
from ilf.marginals.given_labels import GivenLabels, Regressors, screen

# These constants were tuned on synthetic networks with missing labels.
#: A neighbour must be known if its gaps could add this much to another one's z-score.
_MOST_SPURIOUS_Z = 0.5
#: For that a model gives up rows down to this share, and for its strongest neighbour to this many.
_LEAST_KEPT = 0.25
_FEWEST_ROWS = 100
#: At least this many models are grown at a time, so that they share the screen.
_FEWEST_AT_ONCE = 8


class Selected(NamedTuple):
    """A dichotomy's model after forward selection: a and b, and each chosen term's c and d."""

    own: np.ndarray
    of_terms: dict[int, np.ndarray]


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """What forward selection found among some of the labels.

    Attributes
    ----------
    entry_gain : the deviance that let a term in.
    neighbours : for each label, those that it chose or that chose it.
    selected : each dichotomy's coefficients, from which its final model starts.
    loadings : each dichotomy's weight in the residuals' first principal component.
    component : that component as a regressor, of shape (rows,).
    """

    data: LabelResiduals
    entry_gain: float
    neighbours: dict[int, list[int]]
    selected: dict[int, Selected]
    loadings: np.ndarray
    component: Regressors

    @classmethod
    def of(cls, data: LabelResiduals, labels: np.ndarray, entry_gain: float) -> Self:
        dichotomies = data.dichotomies.of_labels(labels)
        owner = data.dichotomies.owner.tolist()
        selected = _select(data, dichotomies, entry_gain * data.kish_effect)
        chosen: dict[int, set[int]] = {}
        for dichotomy, model in selected.items():
            for term in model.of_terms:
                chosen.setdefault(owner[dichotomy], set()).add(owner[term])
                chosen.setdefault(owner[term], set()).add(owner[dichotomy])
        neighbours = {label: sorted(chosen[label]) for label in sorted(chosen)}
        loadings = np.zeros(len(owner), dtype=np.float32)
        loadings[dichotomies] = component_weights(data.gram(dichotomies), data.n_rows)
        component = Regressors(loadings @ data.residuals, loadings @ data.p)
        return cls(data, entry_gain, neighbours, selected, loadings, component)

    def models_of(self, label: int) -> list[GivenLabels]:
        """A model of each of a label's dichotomies, whose first terms are all its neighbours'.

        Then come the finer scores of those that are cut (`coarse`). The last term, if it gains
        enough, is the principal component of the labels that are left. It stands for a latent
        factor, whose ties are each too weak to be chosen.
        """
        own = self.data.dichotomies.of_labels([label])
        given = self.data.dichotomies.of_labels(self.neighbours[label])
        rest = self._component_without(np.append(given, own))
        finer = within_ranges(self.data, self.neighbours[label])
        regressors = Regressors.joined([self.data.regressors.take(given), *finer, rest])
        n_fixed = len(given) + len(finer)
        models = []
        for dichotomy in own.tolist():
            selected = self.selected[dichotomy]
            of_terms = [selected.of_terms.get(term, np.zeros(2)) for term in given.tolist()]
            model = self.data.model_of(dichotomy, regressors)
            start = np.concatenate([selected.own, *of_terms, np.zeros(2 * len(finer))])
            model.add(range(n_fixed), start)
            model.select(np.array([n_fixed]), self.entry_gain * self.data.kish_effect)
            models.append(model)
        if self.data.sample.observed is None:
            return models
        is_kept = self._rows_with_strong_neighbours(label, models, self.data.sample.observed)
        if (is_kept == self.data.sample.observed[:, label]).all():
            return models
        return [
            self.data.model_of(dichotomy, regressors, is_kept).add(model.terms, model.coefficients)
            for dichotomy, model in zip(own.tolist(), models, strict=True)
        ]

    def _component_without(self, dichotomies: np.ndarray) -> Regressors:
        loadings = self.loadings[dichotomies]
        return Regressors(
            residuals=self.component.residuals - loadings @ self.data.residuals[dichotomies],
            p=self.component.p - loadings @ self.data.p[dichotomies],
        )

    def _rows_with_strong_neighbours(
        self, label: int, models: list[GivenLabels], observed: np.ndarray
    ) -> np.ndarray:
        """The rows in which a label's strong neighbours are known, as far as rows can be spared.

        Where the middle of a chain is missing, its ends depend on each other. A neighbour with the
        Wald statistic W that is missing in a share f of n rows can so add about W f / √n to the
        z-score of another one.
        """
        neighbours = self.neighbours[label]
        owners = self.data.dichotomies.owner[self.data.dichotomies.of_labels(neighbours)]
        by_term = [(model.log_odds_ratios**2 / model.variances)[: len(owners)] for model in models]
        wald = np.bincount(owners, np.sum(by_term, axis=0))
        is_kept = observed[:, label]
        n_rows = int(is_kept.sum())
        fewest = float(_FEWEST_ROWS)
        for other in sorted(neighbours, key=lambda other: -wald[other]):
            has_both = is_kept & observed[:, other]
            missing = 1 - has_both.sum() / max(is_kept.sum(), 1)
            matters = wald[other] * missing > _MOST_SPURIOUS_Z * math.sqrt(n_rows)
            if matters and has_both.sum() >= fewest:
                is_kept = has_both
            fewest = max(_FEWEST_ROWS, _LEAST_KEPT * n_rows)
        return is_kept


def _select(
    data: LabelResiduals, dichotomies: np.ndarray, entry_gain: float
) -> dict[int, Selected]:
    """Grow each dichotomy's model from the other labels' dichotomies, many models at a time."""
    owner = data.dichotomies.owner
    residuals = data.residuals[dichotomies]
    selected = {}
    for part in row_chunks(len(dichotomies), data.n_rows, _FEWEST_AT_ONCE):
        models = {k: data.model_of(k, data.regressors) for k in dichotomies[part].tolist()}
        growing = list(models)
        while growing:
            is_promising = screen([models[k] for k in growing], residuals, entry_gain)
            is_promising &= owner[dichotomies] != owner[growing, None]
            growing = [
                k
                for k, promising in zip(growing, is_promising, strict=True)
                if models[k].select(dichotomies[promising], entry_gain)
            ]
        for k, model in models.items():
            pairs = model.coefficients.reshape(-1, 2)
            selected[k] = Selected(pairs[0], dict(zip(model.terms, pairs[1:], strict=True)))
    return selected
