"""Decompose the labels, then train one joint classifier per block."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from ilf._utils.errors import InputError, check_choice
from ilf._utils.parallel import Workers
from ilf._utils.settings import seed_from
from ilf._utils.text import counted
from ilf.data.duplicates import grouped_by_duplicates
from ilf.data.names import known_as
from ilf.data.partitions import read_partition
from ilf.data.sample import Sample
from ilf.decision.losses import BATCH_LOSSES
from ilf.decision.thresholds import excess_curves
from ilf.decomposition import Decomposition, ILFDecomposer
from ilf.factors.pipeline import check_settings, find_factors, rows_to_test
from ilf.learn.base import LossClassifier, Model
from ilf.learn.blocks import Block, cross_fitted_excess, fit_blocks
from ilf.learn.grouping import Grouping, choose_blocks
from ilf.learn.joint import JointClassifier
from ilf.marginals import BuiltIn


class ILFClassifier(LossClassifier):
    """Predict label sets with one joint classifier per group of dependent labels.

    Parameters
    ----------
    estimator : classifier, optional
        The learner for each block. By default `JointClassifier`. A scikit-learn classifier is used
        as a label powerset; anything with ``predict_distribution`` is used as it is.
    decomposer : ILFDecomposer, Decomposition or list of lists of labels, optional
        How to find the factors, or the finished result. A partition, such as a decomposition's
        ``subgroups``, is trained exactly as given.
    blocks : {"auto", "components"}
        ``"components"`` trains one learner per connected component. ``"auto"`` splits the labels
        between components only where held-out training rows clearly favour that over one block.
        A block of such a split may keep only its relevant features.
    loss : str, default "subset_zero_one"
        What `predict` minimises and `score` reports: see `FactoredDistribution.decode`. The
        thresholds for ``"macro_f1"`` and ``"micro_f1"`` are fixed when fitting.
    beta : float, default 1
        Turns the loss ``"f1"`` into F-beta.
    n_jobs, random_state : int, optional
        As in scikit-learn, except that None is a fixed seed.
    progress : bool, default False
        Show progress bars.

    Attributes
    ----------
    decomposition_ : Decomposition or None
        What the tests found, or None if a partition was given.
    blocks_ : tuple of tuples
        The groups of labels that were trained together.
    block_features_ : tuple
        Each block's features, or None for all.
    label_names_ : tuple
        The labels, in the order of the predictions' columns.

    Examples
    --------
    >>> X, Y = [[0], [1], [8], [9]], [[0, 1], [0, 1], [1, 0], [1, 0]]
    >>> ILFClassifier(decomposer=[[0, 1]]).fit(X * 5, Y * 5).predict([[9]]).tolist()
    [[1, 0]]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        decomposer: Any = None,
        blocks: str = "auto",
        loss: str = "subset_zero_one",
        beta: float = 1.0,
        n_jobs: int | None = None,
        random_state: Any = None,
        progress: bool = False,
    ) -> None:
        self.estimator = estimator
        self.decomposer = decomposer
        self.blocks = blocks
        self.loss = loss
        self.beta = beta
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def set_params(self, **params: Any) -> "ILFClassifier":
        """As in scikit-learn. ``decomposer__alpha`` and its like work on the default decomposer."""
        is_default = params.get("decomposer", self.decomposer) is None
        if is_default and any(key.startswith("decomposer__") for key in params):
            params["decomposer"] = ILFDecomposer()
        return super().set_params(**params)

    def summary(self) -> str:
        """What was trained, and why."""
        check_is_fitted(self)
        lines = [f"{counted(len(self.blocks_), 'block')}. {self.grouping_reason_}"]
        for number, (labels, features) in enumerate(
            zip(self.blocks_, self.block_features_, strict=True), 1
        ):
            used = "all features" if features is None else counted(len(features), "feature")
            lines.append(f"Block {number} ({used}): {', '.join(map(str, labels))}")
        return "\n".join(lines)

    def _learn(self, sample: Sample, seed: int, workers: Workers) -> Model:
        check_choice("blocks", self.blocks, ("auto", "components"))
        self._check_loss(sample)
        if isinstance(self.estimator, ILFClassifier):
            raise InputError("estimator must be a learner for one block, not an ILFClassifier.")
        estimator = JointClassifier() if self.estimator is None else self.estimator
        grouping, excess = self._choose_blocks(estimator, sample, seed, workers)
        self.grouping_reason_ = grouping.reason
        self.blocks_ = tuple(_named(block.labels, self.label_names_) for block in grouping.blocks)
        feature_names = self.feature_schema_.feature_names
        self.block_features_ = tuple(
            None if block.features is None else _named(block.features, feature_names)
            for block in grouping.blocks
        )
        sample = grouped_by_duplicates(sample)
        model = fit_blocks(estimator, grouping.blocks, sample, seed, workers)
        if model.excess is not None:
            return model
        if self.loss in BATCH_LOSSES:
            excess = cross_fitted_excess(estimator, grouping.blocks, sample, seed, workers)
        return replace(model, excess=excess)

    def _choose_blocks(
        self, estimator: Any, sample: Sample, seed: int, workers: Workers
    ) -> tuple[Grouping, np.ndarray | None]:
        """The blocks; and the label models' `excess_curves`, in case ``loss`` is changed later."""
        given = ILFDecomposer() if self.decomposer is None else self.decomposer
        wanted = "decomposer must be an ILFDecomposer, a Decomposition"
        if not isinstance(given, ILFDecomposer | Decomposition):
            self.decomposition_ = None
            partition = read_partition(given, self.label_names_, wanted)
            reason = "The given partition was trained as it is."
            return Grouping(list(map(Block, partition)), reason), None

        settings = given if isinstance(given, ILFDecomposer) else ILFDecomposer()
        check_settings(settings)
        test_seed = seed if settings.random_state is None else seed_from(settings.random_state)
        testers = Workers(settings.n_jobs or self.n_jobs, settings.progress or self.progress)
        sample = rows_to_test(sample, settings)
        models = None
        if self.blocks == "auto":  # one fit of the label models serves the tests and the choice
            ordered, original = sample.in_name_order()
            models = BuiltIn().held_out(ordered, test_seed, testers)
        if isinstance(given, ILFDecomposer):
            settings = clone(given).set_params(random_state=test_seed)
            given = Decomposition(find_factors(sample, settings, testers, models, inside=False))
        self.decomposition_ = given
        factors = read_partition(given.factors, known_as(self.label_names_, given.labels), wanted)
        if models is None:
            reason = "The connected components were trained as found."
            return Grouping(list(map(Block, factors)), reason), None
        models = models.renumbered(original)
        grouping = choose_blocks(factors, given, models, estimator, sample, seed, workers)
        needs_excess = sample.is_binary and not isinstance(estimator, JointClassifier)
        return grouping, excess_curves(models.p.T, sample.weights) if needs_excess else None


def _named(positions: Any, names: tuple[Hashable, ...]) -> tuple[Hashable, ...]:
    return tuple(names[j] for j in positions)
