"""Train one joint learner per block of labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ilf._utils.parallel import Workers
from ilf._utils.settings import seed_from
from ilf.data.folds import k_folds
from ilf.data.labels import check_binary
from ilf.data.sample import Sample
from ilf.decision import product
from ilf.decision.thresholds import excess_curves
from ilf.learn.base import LabelSetClassifier, Model, excess_of, tables_by_chunk
from ilf.learn.block_model import BlockModel, JointPlugIn
from ilf.learn.joint.filling import fill_gaps
from ilf.learn.plug_in import cells_of, design_for, fit_clone
from ilf.learn.powerset import PowersetClassifier
from ilf.learn.rows import without_huge_groups

_N_FOLDS = 3
#: A bound on time: no further fold is used.
_ENOUGH_VALIDATION_ROWS = 3000


class Block(NamedTuple):
    """Label positions, and the positions of their features, or None for all."""

    labels: tuple[int, ...]
    features: np.ndarray | None = None


def fit_blocks(
    estimator: Any, blocks: Sequence[Block], sample: Sample, seed: int, workers: Workers
) -> BlockModel:
    """Blocks train in parallel. If one block is most of the work, its own parts do instead."""
    if 2 * max(len(block.labels) for block in blocks) > sample.n_labels:
        models = [_fit_block(block, estimator, sample, seed, workers) for block in blocks]
    else:
        models = workers.map(
            "Fitting blocks", _fit_block, blocks, estimator, sample, seed, Workers(1)
        )
    return BlockModel(
        labels=[block.labels for block in blocks],
        features=[block.features for block in blocks],
        models=models,
        excess=_joined_excess(blocks, models) if sample.is_binary else None,
    )


def _joined_excess(blocks: Sequence[Block], models: list[Model]) -> np.ndarray | None:
    parts = [excess for excess in map(excess_of, models) if excess is not None]
    if len(parts) < len(blocks):
        return None
    return np.vstack(parts)[np.argsort(np.concatenate([block.labels for block in blocks]))]


def cross_fitted_excess(
    estimator: Any, blocks: Sequence[Block], sample: Sample, seed: int, workers: Workers
) -> np.ndarray:
    """For a learner that holds out no rows by itself."""
    rows = []
    marginals = []
    for fold in k_folds(without_huge_groups(sample), _N_FOLDS, seed=seed):
        model = fit_blocks(estimator, blocks, sample.take(fold.train), seed, workers)
        for _, tables in tables_by_chunk(model, sample.features[fold.validation]):
            marginals.append(product.marginals(tables))
        rows += fold.validation.tolist()
        if len(rows) >= _ENOUGH_VALIDATION_ROWS:
            break
    weights = None if sample.weights is None else sample.weights[rows]
    return excess_curves(np.vstack(marginals), weights) * (sample.n_rows / len(rows))


def _fit_block(block: Block, estimator: Any, sample: Sample, seed: int, workers: Workers) -> Model:
    part = sample.select(block.labels, block.features)
    if _is_unchanged_learner(estimator):
        own_seed = getattr(estimator, "random_state", None)
        return clone(estimator)._learn(
            part, seed if own_seed is None else seed_from(own_seed), workers
        )
    if not hasattr(estimator, "predict_distribution"):
        return PowersetClassifier(estimator)._learn(part, seed, workers)
    who = f"Your own joint learner, {type(estimator).__name__},"
    check_binary(part.n_values, part.names, who, "JointClassifier and ChainClassifier take them.")
    part = fill_gaps(part, seed, workers).sample
    design = design_for(estimator, part)
    fitted = fit_clone(estimator, design.apply(part.features), part.labels, part, seed)
    return JointPlugIn(design, fitted, min(2**part.n_labels, part.n_rows) + cells_of(design))


def _is_unchanged_learner(estimator: Any) -> bool:
    """ilf's learners can take the sample as it is, unless a subclass has its own way in or out."""
    return isinstance(estimator, LabelSetClassifier) and all(
        getattr(type(estimator), name) is getattr(LabelSetClassifier, name)
        for name in ("fit", "predict_distribution")
    )
