"""From features and labels to a `Decomposition`."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from ilf._errors import InputError, check_choice
from ilf._files import PathLike
from ilf._parallel import Workers, one_thread
from ilf._settings import check_effect, check_level, check_whole, seed_from
from ilf.boundaries.searches import BOUNDARY_SEARCHES
from ilf.datasets.features import FeatureSchema, Matrix, check_same_rows, read_features
from ilf.datasets.label_sets import label_sets
from ilf.datasets.labels import LabelSchema, read_labels
from ilf.datasets.names import name_order
from ilf.factors.corrections import CORRECTIONS
from ilf.factors.decomposition import Decomposition
from ilf.factors.exhaustive import check_search_size
from ilf.factors.findings import Findings
from ilf.factors.record import Record
from ilf.factors.rules import RULES
from ilf.factors.search import Search
from ilf.independence.backends import make_backend
from ilf.independence.base import IndependenceTest, Variables

_RESAMPLED_SHARE = 0.8


class ILFDecomposer(BaseEstimator):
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

    def __init__(
        self,
        method: str = "composition",
        *,
        test: str | IndependenceTest = "auto",
        boundary: str = "iamb",
        alpha: float = 0.05,
        correction: str | None = "holm",
        boundary_alpha: float | None = None,
        bins: int | None = None,
        rule: str = "and",
        min_effect: float = 0.0,
        n_resamples: int = 0,
        dag: Any | PathLike = None,
        intersection_form: str = "full",
        max_witness_size: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        progress: bool = False,
    ) -> None:
        self.method = method
        self.test = test
        self.boundary = boundary
        self.alpha = alpha
        self.correction = correction
        self.boundary_alpha = boundary_alpha
        self.bins = bins
        self.rule = rule
        self.min_effect = min_effect
        self.n_resamples = n_resamples
        self.dag = dag
        self.intersection_form = intersection_form
        self.max_witness_size = max_witness_size
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: Any, Y: Any) -> Self:
        """Decompose the labels Y given the features X, which may be None."""
        self._check_settings()
        labels, label_schema = read_labels(Y)
        features, schema = read_features(np.empty((len(labels), 0)) if X is None else X)
        check_same_rows(features, labels)
        self.decomposition_ = self._decompose(features, schema, labels, label_schema)[0]
        self.n_features_in_ = len(schema.names)
        return self

    def _decompose(
        self, features: Matrix, schema: FeatureSchema, labels: np.ndarray, label_schema: LabelSchema
    ) -> tuple[Decomposition, IndependenceTest, np.ndarray]:
        """The result, the bound test, and the user's number for each of that test's variables."""
        self._check_settings()
        if self.method == "exhaustive":
            check_search_size(labels.shape[1], self.max_witness_size)
        variables, original = _in_name_order(features, schema, labels, label_schema)
        seed = seed_from(self.random_state)
        workers = Workers(self.n_jobs, self.progress)
        search = self._search(variables, workers, seed)
        findings = self._apply_rule(search).renumbered(original)
        stability = None
        if self.n_resamples:
            resamples = range(self.n_resamples)
            runs = workers.map("Resampling", _resample, resamples, self, variables, original, seed)
            stability = np.sum(runs, axis=0) / self.n_resamples
        sets, counts, _ = label_sets(labels)
        is_exact = search.test.is_oracle or self.dag is not None
        about = self._describe(search), is_exact, stability
        record = Record(findings, label_schema, schema.names, sets, counts, *about)
        return Decomposition(record), search.test, original

    def _check_settings(self) -> None:
        check_choice("method", self.method, RULES)
        check_choice("boundary", self.boundary, BOUNDARY_SEARCHES)
        check_choice("correction", self.correction, CORRECTIONS)
        check_choice("rule", self.rule, ("and", "or"))
        check_choice("intersection_form", self.intersection_form, ("full", "boundary"))
        check_level("alpha", self.alpha)
        check_effect(self.min_effect)
        check_whole("n_resamples", self.n_resamples, 0)
        if self.boundary_alpha is not None:
            check_level("boundary_alpha", self.boundary_alpha)
        if self.bins is not None:
            check_whole("bins", self.bins, 2)
        if self.max_witness_size is not None:
            check_whole("max_witness_size", self.max_witness_size, 0)
        if self.dag is not None and self.method != "dag":
            raise InputError(f"A dag was given, but method is {self.method!r}. Set method='dag'.")

    def _search(self, variables: Variables, workers: Workers, seed: int) -> Search:
        # Learning a DAG asks about features given a few others, which counting does best.
        name = "sp-mi" if self.test == "auto" and self.method == "dag" else self.test
        with one_thread():
            test = make_backend(name, self.bins, seed).bind(variables, workers)
        boundary_alpha = self.boundary_alpha or 0.05 / max(len(variables.feature_indices), 1)
        passed_on = Search.__dataclass_fields__.keys() - {"test", "workers", "seed"}
        settings = {key: getattr(self, key) for key in passed_on}
        settings["boundary_alpha"] = boundary_alpha
        return Search(test, workers, seed, **settings)

    def _apply_rule(self, search: Search) -> Findings:
        with one_thread():
            return RULES[self.method](search)

    def _describe(self, search: Search) -> dict[str, Any]:
        settings = self.get_params(deep=False)
        del settings["n_jobs"], settings["progress"]
        return settings | {
            "test": search.test.name,
            "boundary_alpha": search.boundary_alpha,
            "dag": None if self.dag is None else "given",
            "random_state": search.seed,
            "binned_features": search.test.n_binned_features,
        }


def decompose(X: Any, Y: Any, **settings: Any) -> Decomposition:
    """The irreducible factors of the labels Y given the features X.

    The settings are those of `ILFDecomposer`.

    >>> decompose(None, [[0, 0, 1], [1, 1, 1]], test="exact").factors
    ((0, 1), (2,))
    """
    return ILFDecomposer(**settings).fit(X, Y).decomposition_


def _in_name_order(
    features: Matrix, schema: FeatureSchema, labels: np.ndarray, label_schema: LabelSchema
) -> tuple[Variables, np.ndarray]:
    """Sort columns by name, so that their order breaks no tie. Also give each one's old number."""
    label_order, feature_order = name_order(label_schema.names), name_order(schema.names)
    original = np.concatenate([label_order, len(label_order) + feature_order])
    if (np.diff(feature_order) < 0).any():
        features = (
            features[:, feature_order] if sparse.issparse(features) else features.T[feature_order].T
        )
    names = label_schema.names + schema.names
    variables = Variables(
        np.ascontiguousarray(labels[:, label_order]),
        features,
        schema.categorical[feature_order],
        tuple(names[v] for v in original),
    )
    return variables, original


def _resample(
    number: int, decomposer: ILFDecomposer, variables: Variables, original: np.ndarray, seed: int
) -> np.ndarray:
    """Which pairs share a factor in one sample. Rows are not repeated: copies look dependent."""
    rng = np.random.default_rng([seed, number])
    rows = np.sort(rng.permutation(variables.n_rows)[: round(_RESAMPLED_SHARE * variables.n_rows)])
    search = decomposer._search(variables.take(rows), Workers(1), seed + number + 1)
    findings = decomposer._apply_rule(search).renumbered(original)
    factor = np.empty(variables.n_labels, dtype=int)
    for k, members in enumerate(findings.cut(search.alpha, search.min_effect).factors):
        factor[list(members)] = k
    first, second = np.triu_indices(variables.n_labels, 1)
    return factor[first] == factor[second]
