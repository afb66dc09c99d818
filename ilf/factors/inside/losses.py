"""What each split of a tree loses in held-out log-likelihood.

The joint model is a chain in the order of the leaves: P(y | x) = Π_j P(y_j | x, labels before j).
Splitting a branch into independent sides takes the left side from the models of the right side:

    loss = Σ_(j on the right) log P(y_j | x, the branch before j) / P(y_j | x, its side before j)

So the losses of a tree add up to the chain's whole gain over independent labels. Each `GivenLabels`
model is grown on one half of the rows, split by split from its leaf up, and scored on the other.
"""

import math
from itertools import compress
from typing import NamedTuple

import numpy as np

from ilf._utils.parallel import Workers
from ilf.data.folds import k_folds
from ilf.factors.inside.latent import component_weights
from ilf.factors.inside.residuals import LabelResiduals
from ilf.factors.inside.screen import MOST_TRIED, Screen, in_pieces, most_promising
from ilf.factors.inside.tree import Tree
from ilf.marginals.given_labels import Regressors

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


class _Half(NamedTuple):
    """Some rows. Its regressors are all the dichotomies, and then each left side's component."""

    data: LabelResiduals
    regressors: Regressors


class _Sides(NamedTuple):
    """A split's regressors on the left, and its dichotomies on the right."""

    left: np.ndarray
    right: np.ndarray


class _Piece(NamedTuple):
    """Some dichotomies whose models are grown together, and the half that they learn from."""

    dichotomies: np.ndarray
    learned: int


def with_losses(trees: list[Tree], data: LabelResiduals, seed: int, workers: Workers) -> list[Tree]:
    """The trees with each split's loss."""
    if not trees:
        return trees
    data = data.at_most(_MOST_ROWS, seed)
    folds = k_folds(data.sample, 2, seed=[seed, 6])
    if len(folds) < 2:
        return trees
    sides, components = _sides_of(trees, data)
    halves = []
    for fold in folds:
        half = data.take(fold.validation)
        own = Regressors(components.residuals[:, fold.validation], components.p[:, fold.validation])
        halves.append(_Half(half, Regressors.joined([half.regressors, own])))
    chains = [data.dichotomies.of_labels(tree.order) for tree in trees]
    swaps = [len(chain) * data.n_rows <= _MOST_TO_SWAP for chain in chains]
    pieces = []
    for learned, own_chains in enumerate([chains, list(compress(chains, swaps))]):
        if own_chains:
            chain = np.concatenate(own_chains)
            parts = in_pieces(len(chain), halves[learned].data.n_rows)
            pieces += [_Piece(chain[part], learned) for part in parts]
    lost = iter(np.sum(workers.map("Weighing splits", _losses, pieces, sides, halves), axis=0))
    found = []
    for tree, is_swapped in zip(trees, swaps, strict=True):
        n_scored = data.n_rows if is_swapped else halves[1].data.n_rows
        splits = [split._replace(loss=float(next(lost) / n_scored)) for split in tree.splits]
        found.append(tree._replace(splits=tuple(splits)))
    return found


def _sides_of(trees: list[Tree], data: LabelResiduals) -> tuple[list[_Sides], Regressors]:
    """Those of all the trees' splits in turn, and the principal components of large left sides.

    A component's loadings come from the left side alone, so they tell nothing of the right one.
    """
    sides = []
    components = [data.regressors.take([])]
    n_regressors = len(data.y)
    for tree in trees:
        chain = data.dichotomies.of_labels(tree.order)
        first = np.cumsum([0, *np.diff(data.dichotomies.first)[list(tree.order)]])
        gram = data.gram(chain)
        loadings = []
        for split in tree.splits:
            left = slice(first[split.start], first[split.middle])
            candidates = chain[left]
            if len(candidates) >= _FEWEST_TO_SUM:
                own = np.zeros(len(chain), dtype=np.float32)
                own[left] = _DEVIATION * component_weights(gram[left, left], data.n_rows)
                candidates = np.append(candidates, n_regressors)
                loadings.append(own)
                n_regressors += 1
            sides.append(_Sides(candidates, chain[left.stop : first[split.stop]]))
        if loadings:
            taken = data.regressors.take(chain)
            matrix = np.array(loadings)
            components.append(Regressors(matrix @ taken.residuals, matrix @ taken.p))
    return sides, Regressors.joined(components)


def _losses(piece: _Piece, sides: list[_Sides], halves: list[_Half]) -> np.ndarray:
    """For each split, the held-out log-likelihood that the piece's models gain from its left."""
    learned = halves[piece.learned]
    scored = halves[1 - piece.learned]
    number = {dichotomy: k for k, dichotomy in enumerate(piece.dichotomies.tolist())}
    models = [learned.data.model_of(dichotomy, learned.regressors) for dichotomy in number]
    held_out = [scored.data.model_of(dichotomy, scored.regressors) for dichotomy in number]
    screen = Screen(len(models), learned.data.n_rows)
    for k, model in enumerate(models):
        screen.update(k, model)
    losses: dict[int, float] = {}
    lost = np.zeros(len(sides))
    for split, (left, right) in reversed(list(enumerate(sides))):
        entry_gain = (_ENTRY_MARGIN + 2 * math.log(len(left))) * learned.data.kish_effect
        growing = [number[dichotomy] for dichotomy in right.tolist() if dichotomy in number]
        while growing:
            gains = screen.gains(growing, learned.regressors.residuals[left], entry_gain)
            has_more = []
            for k, own_gains in zip(growing, gains, strict=True):
                tried = left[most_promising(own_gains, entry_gain)]
                if len(tried) == 0:
                    continue
                # Most models of rare labels never get a candidate, and so need no fit at all.
                if k not in losses:
                    losses[k] = models[k].fit().loss_on(held_out[k])
                if not models[k].select(tried, entry_gain):
                    continue
                loss = models[k].loss_on(held_out[k])
                lost[split] += losses[k] - loss
                losses[k] = loss
                screen.update(k, models[k])
                if len(tried) == MOST_TRIED:
                    has_more.append(k)
            growing = has_more
    return lost
