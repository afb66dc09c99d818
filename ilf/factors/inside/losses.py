"""What each split of a tree loses in held-out log-likelihood.

The joint model is a chain in the order of the leaves: P(y | x) = Π_j P(y_j | x, labels before j).
Splitting a branch into independent sides takes the left side from the models of the right side:

    loss = Σ_(j on the right) log P(y_j | x, the branch before j) / P(y_j | x, its side before j)

So the losses of a tree add up to the chain's whole gain over independent labels. Each `Conditional`
model is grown on one half of the rows, split by split from its leaf up, and scored on the other.
"""

import math

import numpy as np

from ilf.data.folds import k_folds
from ilf.factors.inside.conditional import Conditional, Terms, skewed_deviances
from ilf.factors.inside.errors import Errors, leading_direction
from ilf.factors.inside.tree import Tree

#: More rows than this add time, but little to a loss per row.
_MOST_ROWS = 40_000
#: Up to these rows times questions, the halves also swap roles.
_MOST_TO_SWAP = 500_000
#: A side with this many questions is also offered as one summary: its first principal component.
_FEWEST_TO_SUM = 4


def halves_of(errors: Errors, seed: int) -> list[Errors]:
    """Two sets of rows, with each group in one."""
    errors = errors.at_most(_MOST_ROWS, seed)
    return [errors.take(fold.check) for fold in k_folds(errors.sample, 2, seed=[seed, 6])]


def with_losses(tree: Tree, halves: list[Errors]) -> Tree:
    """The tree with each split's loss."""
    if len(halves) < 2:
        return tree
    questions = halves[0].questions
    own = questions.of_labels(tree.order)
    first = np.cumsum([0, *np.diff(questions.first)[list(tree.order)]])
    lefts = [slice(first[split.start], first[split.middle]) for split in tree.splits]
    terms = _terms(halves, own, lefts)
    lost, turns = np.zeros(len(tree.splits)), [(0, 1)]
    if len(own) * (halves[0].n_rows + halves[1].n_rows) <= _MOST_TO_SWAP:
        turns.append((1, 0))
    for position, question in enumerate(own):
        above = [
            k for k, left in enumerate(lefts) if left.stop <= position < first[tree.splits[k].stop]
        ]
        for learned, scored in turns:
            model, judge = (_model(halves[k], question, terms[k]) for k in (learned, scored))
            before = math.nan
            for k in reversed(above):
                candidates = np.r_[lefts[k], len(own) + k]
                # The best of m scores that are mere chance is about 2 log m.
                entry = (4 + 2 * math.log(len(candidates))) * np.mean(halves[learned].weights ** 2)
                if not len(candidates := _promising(model, candidates, entry)):
                    continue
                if math.isnan(before):
                    model.add([])
                    before = model.loss_on(judge)
                if model.grow(candidates, entry):
                    after = model.loss_on(judge)
                    lost[k], before = lost[k] + before - after, after
    per_row = (lost / sum(halves[scored].n_rows for _, scored in turns)).tolist()
    splits = (split._replace(loss=loss) for split, loss in zip(tree.splits, per_row, strict=True))
    return tree._replace(splits=tuple(splits))


def _model(half: Errors, question: int, terms: Terms) -> Conditional:
    return Conditional(half.y[question], half.p[question], half.weights_of(question), terms)


def _promising(model: Conditional, candidates: np.ndarray, entry: float) -> np.ndarray:
    """The candidates that come near ``entry`` even before the chosen terms are allowed for."""
    errors, variance, third = model.cumulants()
    values = model.terms.e[candidates]
    squares = values * values
    rough = skewed_deviances(values @ errors, squares @ variance, (squares * values) @ third)
    return np.asarray(candidates[rough > (entry / 2 if model.chosen else entry)])


def _terms(halves: list[Errors], own: np.ndarray, lefts: list[slice]) -> list[Terms]:
    """For each half: the questions in the order of the leaves, then each left side's summary.

    A summary's loadings come from the left side alone, so they tell nothing of the right one.
    """
    gram = sum((half.e[own] * half.weights) @ half.e[own].T for half in halves)
    size = np.sqrt(np.maximum(np.diagonal(gram), 1) / sum(half.n_rows for half in halves))
    correlation = gram / np.outer(size, size)
    mix = np.zeros((len(lefts), len(own)), dtype=np.float32)
    for k, left in enumerate(lefts):
        if left.stop - left.start >= _FEWEST_TO_SUM:
            mix[k, left] = leading_direction(correlation[left, left]) / size[left] / 2
    return [
        Terms(*(np.vstack([values, mix @ values]) for values in (half.e[own], half.p[own])))
        for half in halves
    ]
