"""What each split of a tree loses in held-out log-likelihood.

The joint model is a chain in the order of the leaves: P(y | x) = Π_j P(y_j | x, labels before j).
Splitting a branch into independent sides takes the left side from the models of the right side:

    loss = Σ_(j on the right) log P(y_j | x, the branch before j) / P(y_j | x, its side before j)

So the losses of a tree add up to the chain's whole gain over independent labels. Each `GivenLabels`
model is grown on one half of the rows, split by split from its leaf up, and scored on the other.
"""

import math
from collections.abc import Iterator

import numpy as np

from ilf.data.folds import k_folds
from ilf.factors.inside.latent import component_weights
from ilf.factors.inside.residuals import LabelResiduals
from ilf.factors.inside.tree import Tree
from ilf.marginals.given_labels import GivenLabels, Regressors, screen

#: More rows than this add time, but little to a loss per row.
_MOST_ROWS = 40_000
#: Up to these rows times dichotomies, the halves also swap roles.
_MOST_TO_SWAP = 500_000
#: A side with this many dichotomies is a candidate as a whole too, by its principal component.
_FEWEST_TO_SUM = 4
#: The best of m scores that are mere chance gains about 2 log m. A term needs this more. Tuned.
_ENTRY_MARGIN = 4.0
#: A balanced dichotomy's standard deviation. A component is scaled by it, to suit the same ridge.
_DEVIATION = 0.5


def halves_of(data: LabelResiduals, seed: int) -> list[LabelResiduals]:
    """Two sets of rows, with each group in one."""
    data = data.at_most(_MOST_ROWS, seed)
    return [data.take(fold.validation) for fold in k_folds(data.sample, 2, seed=[seed, 6])]


def with_losses(tree: Tree, halves: list[LabelResiduals]) -> Tree:
    """The tree with each split's loss."""
    if len(halves) < 2:
        return tree
    # From here on a dichotomy goes by its position in the order of the leaves.
    chain = halves[0].dichotomies.of_labels(tree.order)
    first = np.cumsum([0, *np.diff(halves[0].dichotomies.first)[list(tree.order)]])
    lefts = [slice(first[split.start], first[split.middle]) for split in tree.splits]
    rights = [range(first[split.middle], first[split.stop]) for split in tree.splits]
    regressors = _regressors(halves, chain, lefts)
    may_swap = len(chain) * (halves[0].n_rows + halves[1].n_rows) <= _MOST_TO_SWAP
    turns = [(0, 1), (1, 0)] if may_swap else [(0, 1)]
    lost = np.zeros(len(tree.splits))
    for position, dichotomy in enumerate(chain):
        upwards = [k for k in reversed(range(len(rights))) if position in rights[k]]
        sides = [np.r_[lefts[k], len(chain) + k] for k in upwards]
        for learned, scored in turns:
            model = halves[learned].model_of(dichotomy, regressors[learned])
            held_out = halves[scored].model_of(dichotomy, regressors[scored])
            lost[upwards] += list(_gains(model, held_out, sides, halves[learned].kish_effect))
    per_row = lost / sum(halves[scored].n_rows for _, scored in turns)
    splits = [split._replace(loss=float(per_row[k])) for k, split in enumerate(tree.splits)]
    return tree._replace(splits=tuple(splits))


def _gains(
    model: GivenLabels, held_out: GivenLabels, sides: list[np.ndarray], design_effect: float
) -> Iterator[float]:
    """The held-out log-likelihood that the model gains from each side's regressors in turn."""
    loss = None
    for side in sides:
        entry_gain = (_ENTRY_MARGIN + 2 * math.log(len(side))) * design_effect
        candidates = side[screen([model], model.regressors.residuals[side], entry_gain)[0]]
        if len(candidates) == 0:
            yield 0.0
            continue
        # Most models of rare labels never get a candidate, and so need no fit at all.
        before = model.fit().loss_on(held_out) if loss is None else loss
        loss = model.loss_on(held_out) if model.select(candidates, entry_gain) else before
        yield before - loss


def _regressors(
    halves: list[LabelResiduals], chain: np.ndarray, lefts: list[slice]
) -> list[Regressors]:
    """For each half: the dichotomies of the chain, then each left side's principal component.

    A component's loadings come from the left side alone, so they tell nothing of the right one.
    """
    gram = halves[0].gram(chain) + halves[1].gram(chain)
    n_rows = halves[0].n_rows + halves[1].n_rows
    loadings = np.zeros((len(lefts), len(chain)), dtype=np.float32)
    for k, left in enumerate(lefts):
        if left.stop - left.start >= _FEWEST_TO_SUM:
            loadings[k, left] = _DEVIATION * component_weights(gram[left, left], n_rows)

    def with_components(values: np.ndarray) -> np.ndarray:
        return np.vstack([values, loadings @ values])

    return [
        Regressors(with_components(half.residuals[chain]), with_components(half.p[chain]))
        for half in halves
    ]
