"""`decompose` and its estimator: they read the user's data and settings, and pass them on."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import BaseEstimator

from ilf._parallel import Workers
from ilf.data.sample import Sample
from ilf.factors.context import Settings
from ilf.factors.decomposition import Decomposition
from ilf.factors.pipeline import find_factors


@dataclass(eq=False, repr=False, kw_only=True)
class ILFDecomposer(Settings, BaseEstimator):
    """Find the irreducible label factors: the groups of labels that stay dependent given X.

    Parameters
    ----------
    method : ``"composition"``, ``"intersection"``, ``"dag"``, ``"sequential"`` or ``"exhaustive"``.
    test : ``"auto"``, ``"residual"``, ``"sp-mi"``, ``"g"``, ``"chi2"``, ``"permutation"``,
        ``"exact"`` (the rows are the whole population) or an `IndependenceTest`.
    boundary : the Markov boundary search: ``"iamb"``, ``"kiamb"``, ``"inter-iamb"`` or ``"hpc"``.
    alpha : the chance of any false edge; with ``"fdr"``, the expected share of false edges.
    correction : ``"holm"``, ``"fdr"`` or None, over the label pairs.
    boundary_alpha : the boundary search's level. By default 0.05 over the number of features.
    bins : quantile bins for count tests. By default 3, and up to 32 whole numbers stay as they are.
    rule : ``"and"`` or ``"or"``, over a pair's two directions.
    min_effect : ignore dependence weaker than this, on the scale of a correlation.
    n_resamples : repeat on this many samples of 80% of the rows, for each pair's stability.
    dag : for ``method="dag"``, a pgmpy or networkx graph or a BIF file. By default one is learned.
    intersection_form : for ``method="intersection"``, ``"full"`` or ``"boundary"``.
    max_witness_size : for ``method="exhaustive"``, the most other labels that a test is given.
    n_jobs, random_state : as in scikit-learn, except that None is a fixed seed.
    progress : show progress bars.

    Attributes
    ----------
    decomposition_ : the `Decomposition`.
    """

    n_jobs: int | None = None
    progress: bool = False

    def fit(self, X: Any, Y: Any) -> Self:
        """Decompose the labels Y given the features X, which may be None."""
        sample = Sample.from_data(X, Y)
        self.decomposition_ = find_factors(sample, self, Workers(self.n_jobs, self.progress))
        self.n_features_in_ = sample.features.shape[1]
        return self


def decompose(X: Any, Y: Any, **settings: Any) -> Decomposition:
    """The irreducible factors of the labels Y given the features X.

    The settings are those of `ILFDecomposer`.

    >>> decompose(None, [[0, 0, 1], [1, 1, 1]], test="exact").factors
    ((0, 1), (2,))
    """
    return ILFDecomposer(**settings).fit(X, Y).decomposition_
