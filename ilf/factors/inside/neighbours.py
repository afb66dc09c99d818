"""Each label's neighbours, which tell something about it given the rest, and its final models."""

import math
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from ilf._utils.parallel import Workers
from ilf.factors.inside.coarse import within_ranges
from ilf.factors.inside.latent import component_weights
from ilf.factors.inside.residuals import LabelResiduals
from ilf.factors.inside.screen import Screen, in_pieces, most_promising
from ilf.marginals.given_labels import GivenLabels, Regressors

# These constants were tuned on synthetic networks with missing labels.
#: A neighbour must be known if its gaps could add this much to another one's z-score.
_MOST_SPURIOUS_Z = 0.5
#: For that a model gives up rows down to this share, and for its strongest neighbour to this many.
_LEAST_KEPT = 0.25
_FEWEST_ROWS = 100
#: Among a model's terms, these stand for the `Rest` and for a finer score, which none chooses.
_REST = -1
_FINER = -2


class Selected(NamedTuple):
    """A dichotomy's model after forward selection: a and b, and each chosen term's c and d."""

    own: np.ndarray
    of_terms: dict[int, np.ndarray]

    def pairs(self, terms: list[int]) -> np.ndarray:
        """Those of a model with these terms, with 0 for any that was not chosen."""
        absent = np.zeros(2)
        return np.array([self.own, *(self.of_terms.get(term, absent) for term in terms)])


class Rest(NamedTuple):
    """The residuals' first principal component, less the labels that a model has one by one.

    It stands for a latent factor, whose ties are each too weak to be chosen. Without it, a model
    would take in label after label in that factor's place.

    Attributes
    ----------
    loadings : each dichotomy's weight in the whole component.
    whole : that component, of shape (rows,).
    """

    data: LabelResiduals
    loadings: np.ndarray
    whole: Regressors

    @classmethod
    def of(cls, data: LabelResiduals, dichotomies: np.ndarray) -> Self:
        loadings = np.zeros(len(data.y), dtype=np.float32)
        loadings[dichotomies] = component_weights(data.gram(dichotomies), data.n_rows)
        return cls(data, loadings, Regressors(loadings @ data.residuals, loadings @ data.p))

    def after(self, terms: list[int], label: int) -> Regressors:
        """The regressors of some dichotomies, and then the rest but for the label itself."""
        first = self.data.dichotomies.first
        left_out = [*terms, *range(first[label], first[label + 1])]
        taken = self.data.regressors.take(left_out)
        loadings = self.loadings[left_out]
        # The rest takes the place of the label's first dichotomy.
        taken.residuals[len(terms)] = self.whole.residuals - loadings @ taken.residuals
        p = self.whole.p - loadings @ taken.p
        # Centred, so that a model's intercept holds as the rest changes.
        taken.p[len(terms)] = p - p.mean()
        kept = slice(len(terms) + 1)
        return Regressors(taken.residuals[kept], taken.p[kept], taken.have_d(range(kept.stop)))


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """What forward selection found among some of the labels.

    Attributes
    ----------
    entry_gain : the deviance that let a term in.
    neighbours : for each label, those that it chose or that chose it.
    selected : each dichotomy's coefficients, from which its final model starts.
    """

    data: LabelResiduals
    entry_gain: float
    neighbours: dict[int, list[int]]
    selected: dict[int, Selected]
    rest: Rest

    @classmethod
    def of(
        cls, data: LabelResiduals, labels: np.ndarray, entry_gain: float, workers: Workers
    ) -> Self:
        dichotomies = data.dichotomies.of_labels(labels)
        rest = Rest.of(data, dichotomies)
        pieces = [dichotomies[piece] for piece in in_pieces(len(dichotomies), data.n_rows)]
        least_gain = entry_gain * data.kish_effect
        found = workers.map("Seeking links", _select, pieces, dichotomies, rest, least_gain)
        selected = dict(zip(dichotomies.tolist(), chain.from_iterable(found), strict=True))
        owner = data.dichotomies.owner.tolist()
        chosen: dict[int, set[int]] = {}
        for dichotomy, model in selected.items():
            for term in model.of_terms.keys() - {_REST}:
                chosen.setdefault(owner[dichotomy], set()).add(owner[term])
                chosen.setdefault(owner[term], set()).add(owner[dichotomy])
        neighbours = {label: sorted(chosen[label]) for label in sorted(chosen)}
        return cls(data, entry_gain, neighbours, selected, rest)

    def models_of(self, label: int) -> list[GivenLabels]:
        """A model of each of a label's dichotomies, whose first terms are all its neighbours'.

        Then come the finer scores of those that are cut (`coarse`). The `Rest` is the last, if it
        passes Wald's test in one of the models.
        """
        own = self.data.dichotomies.of_labels([label]).tolist()
        given = self.data.dichotomies.of_labels(self.neighbours[label]).tolist()
        regressors = self.rest.after(given, label)
        finer = within_ranges(self.data, self.neighbours[label])
        if finer:
            regressors = Regressors.joined([regressors, *finer])
        terms = [*range(len(given)), *range(len(given) + 1, len(regressors.p)), len(given)]
        named = [*given, *[_FINER] * len(finer), _REST]
        models = [
            self.data.model_of(k, regressors).add(terms, self.selected[k].pairs(named)) for k in own
        ]
        wald = max(model.log_odds_ratios[-1] ** 2 / model.variances[-1] for model in models)
        if wald < self.entry_gain * self.data.kish_effect:
            models = [model.without_last() for model in models]
        if self.data.sample.observed is None:
            return models
        is_kept = self._rows_with_strong_neighbours(label, models, self.data.sample.observed)
        if (is_kept == self.data.sample.observed[:, label]).all():
            return models
        return [
            self.data.model_of(dichotomy, regressors, is_kept).add(model.terms, model.pairs)
            for dichotomy, model in zip(own, models, strict=True)
        ]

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
    piece: np.ndarray, dichotomies: np.ndarray, rest: Rest, entry_gain: float
) -> list[Selected]:
    """Grow some dichotomies' models from the other labels' dichotomies, under one screen."""
    data = rest.data
    owner = data.dichotomies.owner
    candidates = data.residuals if len(dichotomies) == len(owner) else data.residuals[dichotomies]
    screen = Screen(len(piece), data.n_rows)
    without_terms = [data.model_of(dichotomy, data.regressors) for dichotomy in piece]
    for k, model in enumerate(without_terms):
        screen.update(k, model)
    selected = [Selected(np.zeros(2), {}) for _ in piece]
    is_open = owner[piece, None] != owner
    # The slope that each model gives each dichotomy through its rest.
    slopes = np.zeros(is_open.shape)
    growing = list(range(len(piece)))
    while growing:
        block = np.ix_(np.array(growing), dichotomies)
        gains = screen.gains(growing, candidates, entry_gain, slopes[block]) * is_open[block]
        grown = []
        for k, own_gains in zip(growing, gains, strict=True):
            tried = dichotomies[most_promising(own_gains, entry_gain)].tolist()
            if not tried:
                continue
            chosen = [term for term in selected[k].of_terms if term != _REST]
            offered = [*chosen, *tried, _REST]
            present = list(selected[k].of_terms)
            model = without_terms[k].given(
                rest.after(offered[:-1], owner[piece[k]]),
                terms=[offered.index(term) for term in present],
                pairs=selected[k].pairs(present),
            )
            if not model.select(np.arange(len(offered)), entry_gain):
                continue
            pairs = model.pairs
            terms = [offered[term] for term in model.terms]
            selected[k] = Selected(pairs[0], dict(zip(terms, pairs[1:], strict=True)))
            screen.update(k, model)
            is_open[k, [term for term in terms if term != _REST]] = False
            if _REST in terms:
                slopes[k] = selected[k].of_terms[_REST][0] * rest.loadings
                slopes[k, tried] = 0
            grown.append(k)
        growing = grown
    return selected
