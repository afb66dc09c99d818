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
from ilf.data.copies import grouped_by_copies
from ilf.data.names import known_as
from ilf.data.partitions import read_partition
from ilf.data.sample import Sample
from ilf.decomposition import Decomposition, ILFDecomposer
from ilf.factors.pipeline import check_settings, find_factors, rows_to_test
from ilf.learn.base import LossClassifier, Model
from ilf.learn.blocks import Block, fit_blocks
from ilf.learn.grouping import AS_FOUND, choose_partition, needs_few_features
from ilf.learn.hedging import AverageModel, can_hedge
from ilf.learn.joining import Partition
from ilf.learn.joint import JointClassifier
from ilf.learn.joint.lone import lone_and_rare
from ilf.marginals import BuiltIn, Marginals

#: Below this p-value between the factors, one chain over all labels is worth trying.
_WEAK_TIES_LEVEL = 0.05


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
        ``"components"`` trains one learner per connected component, on all features. ``"auto"``
        may join components, and restrict a block to its relevant features, where held-out
        training rows favour it. On few rows it averages a doubtful split with one block.
    loss : str, default "subset_zero_one"
        What `predict` minimises: see `FactoredDistribution.decode`.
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
        partition, blocks, is_hedged = self._choose_blocks(sample, seed, workers)
        kept = {block.labels: block.features for block in blocks if block.features is not None}
        self.blocks_ = tuple(_named(group, self.label_names_) for group in partition)
        self.block_features_ = tuple(
            _named(kept[group], self.feature_schema_.feature_names) if group in kept else None
            for group in partition
        )
        estimator = JointClassifier() if self.estimator is None else self.estimator
        sample = grouped_by_copies(sample)
        model = fit_blocks(estimator, blocks, sample, seed, workers)
        if not is_hedged:
            return model
        self.grouping_reason_ += (
            " The evidence for this split is weak, so it is averaged with one model of all labels."
        )
        whole = fit_blocks(estimator, [Block(tuple(range(sample.n_labels)))], sample, seed, workers)
        return AverageModel([model, whole], sample.n_values)

    def _choose_blocks(
        self, sample: Sample, seed: int, workers: Workers
    ) -> tuple[Partition, list[Block], bool]:
        """The partition, the blocks that train it, and whether to average them with one block."""
        has_settings = isinstance(self.decomposer, ILFDecomposer)
        sample = replace(sample, weights=None)  # the weights are for the learners alone
        sample = rows_to_test(sample, self.decomposer if has_settings else ILFDecomposer())
        found, models = self._decompose(sample, seed, workers)
        self.decomposition_, self.grouping_reason_ = found, AS_FOUND
        wanted = "decomposer must be an ILFDecomposer, a Decomposition"
        if found is None:
            self.grouping_reason_ = "The given partition was trained as it is."
            partition = read_partition(self.decomposer, self.label_names_, wanted)
        else:
            names = known_as(self.label_names_, found.labels)
            partition = read_partition(found.factors, names, wanted)
        if found is None or models is None:
            return partition, [Block(group) for group in partition], False
        has_weak_ties = found.between_factors.p_value < _WEAK_TIES_LEVEL
        partition, self.grouping_reason_, is_close = choose_partition(
            partition, sample, models, has_weak_ties, seed, workers
        )
        lone = lone_and_rare(partition, sample) if self.estimator is None else ()
        others = tuple(group for group in partition if group[0] not in lone)
        blocks = self._restricted(others, sample, found, models)
        if lone:
            blocks.append(Block(lone, are_lone=True))
        return partition, blocks, is_close and self.estimator is None and can_hedge(sample)

    def _decompose(
        self, sample: Sample, seed: int, workers: Workers
    ) -> tuple[Decomposition | None, Marginals | None]:
        """The decomposition, and label models to choose blocks by. One fit serves both."""
        given = ILFDecomposer() if self.decomposer is None else self.decomposer
        if not isinstance(given, ILFDecomposer | Decomposition):
            return None, None
        if isinstance(given, ILFDecomposer):
            check_settings(given)
            seed = seed if given.random_state is None else seed_from(given.random_state)
            workers = Workers(given.n_jobs or self.n_jobs, given.progress or self.progress)
        models = None
        if self.blocks == "auto":
            ordered, original = sample.in_name_order()
            models = BuiltIn().held_out(ordered, seed, workers)
        if isinstance(given, ILFDecomposer):
            settings = clone(given).set_params(random_state=seed)
            given = Decomposition(find_factors(sample, settings, workers, models, inside=False))
        return given, None if models is None else models.renumbered(original)

    def _restricted(
        self, partition: Partition, sample: Sample, found: Decomposition, models: Marginals
    ) -> list[Block]:
        """Each block on its relevant features, if the others add nothing on held-out rows."""
        label_names = known_as(self.label_names_, found.labels)
        feature_names = known_as(self.feature_schema_.feature_names, found.feature_names)
        position = {name: j for j, name in enumerate(feature_names)}
        # The label models cannot tell which features change only how labels go together.
        unsigned = set(found.edges.loc[found.edges["sign"] == 0, "source"])
        blocks = []
        for group in partition:
            labels, kept = _named(group, label_names), set()
            if unsigned.isdisjoint(labels) and needs_few_features(group, sample, models):
                kept = {position[name] for name in found.features(labels) if name in position}
                kept |= {v - len(label_names) for label in group for v in models.features[label]}
            is_fewer = 0 < len(kept) < len(position)
            blocks.append(Block(group, np.array(sorted(kept)) if is_fewer else None))
        return blocks


def _named(positions: Any, names: tuple[Hashable, ...]) -> tuple[Hashable, ...]:
    return tuple(names[j] for j in positions)
