"""Decompose the labels, then train one joint classifier per block.

What only fitting needs is imported then, so that a saved model starts to serve without it.
"""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, NamedTuple

from sklearn.utils.validation import check_is_fitted

from ilf._utils.errors import InputError, check_choice
from ilf._utils.parallel import Workers
from ilf._utils.text import counted
from ilf.data.sample import Sample
from ilf.learn.base import LossClassifier, Model

if TYPE_CHECKING:
    from ilf.decomposition import Decomposition


class StoredDecomposition(NamedTuple):
    """The JSON of a decomposition in a model file."""

    text: str

    def opened(self) -> "Decomposition":
        from ilf.decomposition import Decomposition
        from ilf.factors.record import from_json

        return Decomposition(from_json(self.text, "The stored decomposition"))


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
            from ilf.decomposition import ILFDecomposer

            params["decomposer"] = ILFDecomposer()
        return super().set_params(**params)

    @property
    def decomposition_(self) -> "Decomposition | None":
        """What the tests found, or None if a partition was given. A file's is read on first use."""
        if "decomposition_" not in vars(self):
            raise AttributeError("This ILFClassifier is not fitted, so it has no decomposition_.")
        found = vars(self)["decomposition_"]
        if isinstance(found, StoredDecomposition):
            found = self.__dict__["decomposition_"] = found.opened()
        return found

    def summary(self) -> str:
        """What was trained, and why.

        Returns
        -------
        str
        """
        check_is_fitted(self)
        lines = [f"{counted(len(self.blocks_), 'block')}. {self.grouping_reason_}"]
        for number, (labels, features) in enumerate(
            zip(self.blocks_, self.block_features_, strict=True), 1
        ):
            used = "all features" if features is None else counted(len(features), "feature")
            lines.append(f"Block {number} ({used}): {', '.join(map(str, labels))}")
        return "\n".join(lines)

    def _learn(self, sample: Sample, seed: int, workers: Workers) -> Model:
        from ilf.learn.decomposed import fit_decomposed

        check_choice("blocks", self.blocks, ("auto", "components"))
        self._check_loss(sample)
        if isinstance(self.estimator, ILFClassifier):
            raise InputError("estimator must be a learner for one block, not an ILFClassifier.")
        model, choice = fit_decomposed(self, sample, seed, workers)
        self.__dict__["decomposition_"] = choice.decomposition
        grouping = choice.grouping
        self.grouping_reason_ = grouping.reason
        self.blocks_ = tuple(_named(block.labels, self.label_names_) for block in grouping.blocks)
        feature_names = self.feature_schema_.feature_names
        self.block_features_ = tuple(
            None if block.features is None else _named(block.features, feature_names)
            for block in grouping.blocks
        )
        return model


def _named(positions: Any, names: tuple[Hashable, ...]) -> tuple[Hashable, ...]:
    return tuple(names[j] for j in positions)
