"""The steps of `ILFClassifier.fit`: find the factors, choose the blocks, and train them."""

from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from sklearn.base import clone

from ilf._utils.parallel import Workers
from ilf._utils.settings import seed_from
from ilf.data.duplicates import grouped_by_duplicates
from ilf.data.names import known_as
from ilf.data.partitions import read_partition
from ilf.data.sample import Sample
from ilf.decision.losses import BATCH_LOSSES
from ilf.decision.thresholds import excess_curves
from ilf.decomposition import Decomposition, ILFDecomposer
from ilf.factors.pipeline import check_settings, find_factors, rows_to_test
from ilf.learn.block_model import BlockModel
from ilf.learn.blocks import Block, cross_fitted_excess, fit_blocks
from ilf.learn.grouping import Grouping, choose_blocks
from ilf.learn.joint.classifier import JointClassifier
from ilf.marginals import BuiltIn

_WANTED = "decomposer must be an ILFDecomposer, a Decomposition"


class Settings(Protocol):
    """Those of `ILFClassifier`."""

    estimator: Any
    decomposer: Any
    blocks: str
    loss: str


class Choice(NamedTuple):
    """The blocks; what the tests found; and the label models' `excess_curves`, if needed.

    Those serve if ``loss`` is changed after the fit.
    """

    grouping: Grouping
    decomposition: Decomposition | None = None
    excess: np.ndarray | None = None


def fit_decomposed(
    settings: Settings, sample: Sample, seed: int, workers: Workers
) -> tuple[BlockModel, Choice]:
    """The fitted blocks, and how they were chosen."""
    estimator = JointClassifier() if settings.estimator is None else settings.estimator
    choice = _choose(settings, estimator, sample, seed, workers)
    blocks = choice.grouping.blocks
    sample = grouped_by_duplicates(sample)
    model = fit_blocks(estimator, blocks, sample, seed, workers)
    if model.excess is not None:
        return model, choice
    excess = choice.excess
    if settings.loss in BATCH_LOSSES:
        excess = cross_fitted_excess(estimator, blocks, sample, seed, workers)
    return replace(model, excess=excess), choice


def _choose(
    settings: Settings, estimator: Any, sample: Sample, seed: int, workers: Workers
) -> Choice:
    label_names = sample.names[: sample.n_labels]
    given = ILFDecomposer() if settings.decomposer is None else settings.decomposer
    if not isinstance(given, ILFDecomposer | Decomposition):
        partition = read_partition(given, label_names, _WANTED)
        reason = "The given partition was trained as it is."
        return Choice(Grouping(list(map(Block, partition)), reason))

    decomposer = given if isinstance(given, ILFDecomposer) else ILFDecomposer()
    check_settings(decomposer)
    test_seed = seed if decomposer.random_state is None else seed_from(decomposer.random_state)
    testers = Workers(decomposer.n_jobs or workers.n_jobs, decomposer.progress or workers.progress)
    sample = rows_to_test(sample, decomposer)
    models = None
    if settings.blocks == "auto":  # one fit of the label models serves the tests and the choice
        ordered, original = sample.in_name_order()
        models = BuiltIn().held_out(ordered, test_seed, testers)
        del ordered  # a copy of the features, of which the tests make their own
    if isinstance(given, ILFDecomposer):
        decomposer = clone(given).set_params(random_state=test_seed)
        given = Decomposition(find_factors(sample, decomposer, testers, models, inside=False))
    factors = read_partition(given.factors, known_as(label_names, given.labels), _WANTED)
    if models is None:
        reason = "The connected components were trained as found."
        return Choice(Grouping(list(map(Block, factors)), reason), given)
    models = models.renumbered(original)
    grouping = choose_blocks(factors, given, models, estimator, sample, seed, workers)
    if sample.is_binary and not isinstance(estimator, JointClassifier):
        return Choice(grouping, given, excess_curves(models.p.T, sample.weights))
    return Choice(grouping, given)
