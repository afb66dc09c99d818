"""`decompose` and its estimator: they read the user's data and settings, and pass them on."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from ilf._utils.parallel import Workers
from ilf.data.probabilities import with_probabilities
from ilf.data.sample import Sample
from ilf.factors.context import Settings
from ilf.factors.decomposition import Decomposition
from ilf.factors.pipeline import find_factors


@dataclass(eq=False, repr=False, kw_only=True)
class ILFDecomposer(Settings, BaseEstimator):
    """Find the irreducible label factors: the groups of labels that stay dependent given X.

    Parameters
    ----------
    method : {"composition", "intersection", "dag", "sequential", "exhaustive"}
        The rule that says which tests make the graph.
    test : str or IndependenceTest, default "auto"
        ``"auto"``, ``"residual"``, ``"sp-mi"``, ``"g"``, ``"chi2"``, ``"permutation"``, or
        ``"exact"`` if the rows are the whole population.
    boundary : {"iamb", "kiamb", "inter-iamb", "hpc"}
        The Markov boundary search. The default test replaces IAMB by its own stepwise models.
    alpha : float, default 0.05
        The chance of any false edge; with ``"fdr"``, the expected share of false edges.
    correction : {"holm", "fdr", None}
        The correction over the label pairs.
    boundary_alpha : float, optional
        The boundary search's level. By default 0.05 over the number of features.
    bins : int, optional
        Quantile bins for count tests. By default 3, and up to 32 whole numbers stay as they are.
    rule : {"and", "or"}
        How to join a pair's two directions, for tests that have two.
    min_effect : float, default 0
        Ignore dependence weaker than this, on the scale of a correlation.
    n_resamples : int, default 0
        Repeat on this many samples of 80% of the rows, for each pair's stability.
    dag : pgmpy or networkx graph, or path of a BIF file, optional
        For ``method="dag"``. By default one is learned.
    intersection_form : {"full", "boundary"}
        For ``method="intersection"``.
    max_witness_size : int, optional
        For ``method="exhaustive"``, the most other labels that a test is given.
    n_jobs, random_state : int, optional
        As in scikit-learn, except that None is a fixed seed.
    progress : bool, default False
        Show progress bars.

    Attributes
    ----------
    decomposition_ : Decomposition
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> ILFDecomposer(test="exact").fit(None, [[0, 0, 1], [1, 1, 1]]).decomposition_
    <Decomposition: 3 labels in 2 factors>
    """

    n_jobs: int | None = None
    progress: bool = False

    def fit(
        self,
        X: Any,
        Y: Any = None,
        *,
        y: Any = None,
        groups: Any = None,
        sample_weight: Any = None,
        probabilities: Any = None,
    ) -> Self:
        """Decompose the labels, passed as ``Y`` or ``y``, as `decompose` does.

        Returns
        -------
        self
        """
        sample = Sample.from_data(X, y if Y is None else Y, sample_weight, groups)
        if probabilities is not None:
            sample = with_probabilities(sample, probabilities)
        self.decomposition_ = find_factors(sample, self, Workers(self.n_jobs, self.progress))
        assert sample.feature_schema is not None
        self.n_features_in_ = len(sample.feature_schema.names)
        self.__dict__.pop("feature_names_in_", None)
        if sample.feature_schema.named:
            self.feature_names_in_ = np.array(sample.feature_schema.names, dtype=object)
        return self


def decompose(
    X: Any,
    Y: Any,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    probabilities: Any = None,
    **settings: Any,
) -> Decomposition:
    """The irreducible factors of the labels Y given the features X.

    These are the finest groups F with p(y | x) = Π p(y_F | x).

    Parameters
    ----------
    X : DataFrame, ndarray, sparse matrix or None
        The features, which may hold categories, text and gaps.
    Y : DataFrame, ndarray, sparse matrix or lists of tags
        One column per label: binary, whole numbers (ordered) or text (unordered). NaN or None is a
        missing label; being missing may depend on the features, but not on the labels.
    groups : array-like of shape (rows,), optional
        Each row's subject. The rows of one subject may depend on each other in any way.
    sample_weight : array-like of shape (rows,), optional
        Sampling weights. The result then speaks of the weighted population.
    probabilities : DataFrame or array-like of shape (rows, labels), optional
        Your own model's held-out probabilities, in place of ilf's label models. An edge is then
        dependence that this model misses.
    **settings
        Those of `ILFDecomposer`.

    Returns
    -------
    Decomposition

    Examples
    --------
    >>> decompose(None, [[0, 0, 1], [1, 1, 1]], test="exact").factors
    ((0, 1), (2,))
    """
    return (
        ILFDecomposer(**settings)
        .fit(X, Y, groups=groups, sample_weight=sample_weight, probabilities=probabilities)
        .decomposition_
    )
