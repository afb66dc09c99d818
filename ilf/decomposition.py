"""The public face of decomposing: thin shells over `factors`, `describe` and `report`."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ilf._utils.errors import InputError
from ilf._utils.files import PathLike, write_text
from ilf._utils.notes import Note
from ilf._utils.parallel import Workers
from ilf.data.probabilities import with_probabilities
from ilf.data.sample import Sample
from ilf.data.set_aside import check_passed_on
from ilf.describe import cautions, pairs, summary, wording
from ilf.describe.assumptions import AssumptionCheck
from ilf.describe.patterns import pattern_table
from ilf.factors import codes
from ilf.factors.assumptions import find_violations
from ilf.factors.context import Settings
from ilf.factors.doubts import BetweenFactors
from ilf.factors.pipeline import find_factors
from ilf.factors.record import Record, from_json, read_record, to_json
from ilf.factors.result import Names, Result
from ilf.independence.base import IndependenceTest

__all__ = ["Decomposition", "ILFDecomposer", "check_assumptions", "decompose"]


class Decomposition:
    """The irreducible label factors of one data set. Get one from `ilf.decompose` or `load`.

    Attributes
    ----------
    factors : tuple of tuples
        Label names (positions, if unnamed), with the largest factor first.
    labels, feature_names : tuple
        The names, in the data's order.
    boundaries : dict
        Each label's relevant features.
    settings : dict
        The decomposer's arguments as they were used. One that the test had no use for is None.
    n_rows : int
        The number of rows tested.
    result : object
        The read-only numbers that `ilf.report` draws from. Its members may change in any release.

    Examples
    --------
    >>> import ilf
    >>> Y = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 0, 1, 1], "c": [0, 1, 0, 1]})
    >>> d = ilf.decompose(None, Y, test="exact")
    >>> d.factors
    (('a', 'b'), ('c',))
    >>> d.edges[["source", "target", "sign"]].to_numpy().tolist()
    [['a', 'b', 1]]
    >>> d.label_sets(["a", "b"])["labels"].tolist()
    [(), ('a', 'b')]
    >>> d.decode(d.encode(Y)).equals(Y)
    True
    >>> d.explain("a", "b").splitlines()[0]
    "'a' and 'b' are together in one factor:"
    """

    def __init__(self, record: Record) -> None:
        #: What is measured so far. A classifier's decomposition puts off its inside: see `result`.
        self.known = Result(record)
        self.settings = dict(record.settings)
        self.labels = self.known.labels
        self.feature_names = self.known.feature_names
        self.n_rows = self.known.n_rows
        self.factors = self.known.factors
        self.boundaries = self.known.boundaries

    def __repr__(self) -> str:
        return f"<Decomposition: {len(self.labels)} labels in {len(self.factors)} factors>"

    def __getstate__(self) -> dict[str, str]:
        """Pickles and model files share the versioned format, and measure nothing for it."""
        return {"json": to_json(self.known.record, self.factors)}

    def __setstate__(self, state: dict[str, str]) -> None:
        Decomposition.__init__(self, from_json(state["json"], "The stored decomposition"))

    @property
    def result(self) -> Result:
        """The read-only result, with its inside measured now if that was put off."""
        if self.known.record.measure_inside is not None:
            self.known = Result(self.known.record.measured())
        return self.known

    @property
    def pairs(self) -> pd.DataFrame:
        """The test of every pair of labels, edge or not.

        It has most columns of `edges`, and ``edge`` and ``judged``. A pair is not judged if it is
        observed together in fewer than 60 rows and under half of all, if a label varies in fewer
        than 10 of those, if groups, weights or blank features leave too few rows, or if the test
        had no degrees of freedom. Its p-value then says nothing.
        """
        return self.result.pairs

    @property
    def edges(self) -> pd.DataFrame:
        """One row per edge, strongest evidence first.

        Returns
        -------
        source, target : label
        p_value, p_adjusted : float
            The pair's test, and the same after the correction over all pairs.
        effect : float
            From 0 to 1, on the scale of a correlation between the two labels' residuals. With
            several values, it is the largest that any scoring of them reaches.
        sign : int
            +1 if they go together, -1 if they avoid each other, and 0 if that varies or a label
            has no order. Ordered labels get the sign of their trend, where it is clear.
        odds_ratio, odds_ratio_low, odds_ratio_high : float
            The odds ratio given the features, with its 95% interval. That allows for groups and
            weights, but not for the number of pairs. An empty cell gives 0 or infinity.
        per_step : bool
            A label has more than two ordered values. One step up in either then multiplies the odds
            of one step up in the other by ``odds_ratio``.
        observed, expected : float
            For two binary labels: the rows with both on, and how many the features alone predict.
        direct : bool
            The pair is also in `links`.
        borderline : bool
            The edge would not pass a level 100 times stricter, or it fades: its correlation is 12%
            lower than with models from a quarter of the rows.
        modifier : name or None
            The surest feature in `modifiers`, or the third of three labels that depend only
            together.
        witness : tuple
            The other labels that the test was given.
        kind, blocks
            ``"pair"``; ``"dag"``; or ``"block"``, for dependence between two sets of labels that
            no pair shows alone. ``blocks`` then has the two sets.
        n_rows : int
            The rows in which both labels are observed.
        stability : float
            With ``n_resamples``: the share of the resamples in which the pair is an edge.

        Notes
        -----
        ``direct``, the ratios and the counts need the default test. They speak of all rows, each
        with its weight scaled to a mean of 1, as a survey regression's do. So a subject with many
        rows counts for more, and the ratio is not that within a subject. Ratios leave out the rows
        that the test leaves out for their blank features.

        A ratio is NaN if a label has no order (see `crosstab`), if only a third label shows the
        edge, or if the rows say nothing about it. In `pairs` it is also NaN where a quick estimate
        would be rough and the pair is past the limit of 12 fits for each label or value, the surest
        pairs first. Two binary labels with an adjusted p-value under 0.5 are never past it.
        """
        return self.result.edges

    @property
    def links(self) -> pd.DataFrame:
        """The pairs that still depend once the other labels are known too, surest first.

        Like `subgroups`, `splits`, `modifiers` and `crosstab`, it needs the default test.

        Returns
        -------
        source, target : label
            Two labels of one factor.
        p_value, p_adjusted : float
            Their test given the features and the other labels, and the same after the correction.
        effect, sign : float, int
            The size and direction of their partial correlation.
        odds_ratio, odds_ratio_low, odds_ratio_high, per_step
            As in `edges`, but given the features and the other labels.
        kind : str
            ``"test"``, or ``"rule"`` for a copy or a label that means "none of the others".
        given_labels : bool
            False for a rule, and for an edge that counts as a link. Its numbers are then the
            edge's, and it has no ratio.

        Notes
        -----
        A missing link is no proof: under one shared tendency every pair is slightly direct, and
        only the strongest show. A label that means "none of the others" is not adjusted for, since
        it would link all the others. With gaps, a label's model uses the rows in which its strong
        neighbours are observed, so a link may stand for a weaker neighbour that was missing.

        The models add up the other labels' effects, and so miss a parity or a sign that changes
        with a feature. An edge between labels that no links join therefore counts as a link, if it
        changes sign or no third label has an edge with both.
        """
        return self._measured().links

    @property
    def modifiers(self) -> pd.DataFrame:
        """The edges whose odds ratio changes with a feature: a row per edge, feature and level.

        Returns
        -------
        source, target : label
        feature, level
            A feature's name, and one of its values or of up to six ranges.
        p_adjusted : float
            The feature's test, corrected over all edges and features.
        odds_ratio, odds_ratio_low, odds_ratio_high, per_step
            As in `edges`, within the level.

        Notes
        -----
        The test is of the odds ratio, so a feature that only changes the labels' rates is not
        named. Levels with too few rows are left out, and so are the rows that lack the feature. An
        edge gets at most five features. One with an unordered label of several values gets none.
        """
        return self._with_crosstabs().modifiers

    def crosstab(self, a: Hashable, b: Hashable) -> pd.DataFrame:
        """Which values of two labels go together, given the features.

        Parameters
        ----------
        a, b : label

        Returns
        -------
        DataFrame
            A row per pair of values: ``source_value`` (a's), ``target_value``, the rows that are
            ``observed``, and those ``expected`` from the features alone. ``odds_ratio``, with its
            95% interval ``odds_ratio_low`` to ``odds_ratio_high``, is against the first value of
            each label, whose own rows have NaN. To choose that value, make the label a category.

        Examples
        --------
        >>> import ilf
        >>> Y = pd.DataFrame({"a": [0, 0, 0, 1, 1, 1] * 50, "b": [0, 0, 1, 0, 1, 1] * 50})
        >>> table = ilf.decompose(None, Y).crosstab("a", "b")
        >>> table[["observed", "expected", "odds_ratio"]].round().iloc[-1].tolist()
        [100.0, 75.0, 4.0]
        """
        return self._with_crosstabs().crosstab(a, b)

    @property
    def subgroups(self) -> tuple[Names, ...]:
        """The factors cut into nearly independent groups, largest first. `splits` has the cost.

        Two groups stay apart only if they are clearly not parts of one shared tendency, nor just
        pieces of a chain or grid that would come apart as easily anywhere else. If the labels crowd
        each other out, a subgroup holds those that go together more than the rest.
        """
        return self._measured().subgroups

    @property
    def splits(self) -> pd.DataFrame:
        """Each factor's tree, a split a row and parents first.

        Returns
        -------
        factor, parent, depth : int
            The position in ``factors``, the row of the split above or -1, and how many are above.
        left, right : tuple
            The labels on the two sides.
        loss : float
            The held-out log-likelihood, in nats a row, that is lost by taking the sides as
            independent. The losses add up to the whole gain over independent labels. One near 0
            can be negative, and dependence that changes sign is not in it.
        height : float
            1 less the mean correlation between the sides, for drawing.
        cut : bool
            Whether `subgroups` makes this split.
        """
        return self._measured().splits

    @cached_property
    def patterns(self) -> pd.DataFrame:
        """Plain causes of dependence within each factor, a row each.

        Returns
        -------
        kind : str
            ``"none_of_the_others"``: ``label`` is on just when none of ``labels`` is.
            ``"exactly_one"``: all rows, or far more than by chance, have exactly one of them.
            ``"implies"``, ``"exclusive"`` or ``"same"``: an edge has an empty cell.
            ``"shared_tendency"``: one hidden cause explains most of their dependence.
        factor : int
            Its position in ``factors``.
        label, labels
            The one label, or None, that the pattern ties to some others.
        share, n_rows : float, int
            It holds in this share of the rows that it speaks of. Except for the tendency, patterns
            are facts about the binary labels in the rows, without weights or features.
        text : str
            The pattern in a sentence.
        """
        return pattern_table(self.result)

    @property
    def graph(self) -> nx.Graph:
        """The networkx graph. Nodes carry ``factor`` and ``frequency``, and edges their row."""
        return self.result.graph

    @property
    def frequencies(self) -> pd.Series:
        """The share of its observed rows in which each label is on, without weights.

        For a label of several values, the share in which it is off its commonest.
        """
        return self.result.frequencies

    @property
    def correlations(self) -> pd.DataFrame:
        """The labels' plain correlations, with the features ignored.

        A label whose values have no order gets the largest correlation that any scoring of them
        gives, which has no sign.
        """
        return self.result.correlations

    @property
    def label_fit(self) -> pd.DataFrame:
        """How well the features predict each label, on held-out rows and without weights.

        ``auc`` is 0.5 and ``explained``, the share of log-loss removed, is 0 where they say
        nothing. Both are NaN for a test without label models. ``n_rows`` counts the observed rows.
        """
        return self.result.label_fit

    @property
    def between_factors(self) -> BetweenFactors:
        """One test of all the pairs that the factors keep apart.

        Its ``p_value`` is small if they hold dependence that is too weak to show in any one pair.
        Of its ``n_pairs``, ``n_small`` have p < 0.05, and ``n_expected`` would by chance.
        """
        return self.known.between_factors

    @property
    def too_rare(self) -> Names:
        """Lone labels that vary in fewer than 10 rows, too few to call them independent."""
        return self.known.too_rare

    @property
    def warnings(self) -> tuple[Note, ...]:
        """Reasons to read this result with care, one sentence each."""
        return cautions.warnings(self.known)

    @property
    def recuttable(self) -> bool:
        """Whether `cut` can apply another level: not if the rule chose tests by their outcomes."""
        return self.result.record.findings.recuttable

    def features(self, factor: Iterable[Hashable] | Hashable) -> Names:
        """The relevant features of a factor, or of any labels, and those that change its edges.

        Parameters
        ----------
        factor : label or iterable of labels

        Returns
        -------
        tuple
            The features' names.
        """
        return self.known.features(factor)

    def label_sets(self, factor: Iterable[Hashable] | Hashable) -> pd.DataFrame:
        """A factor's code book: by code, each seen set's ``labels`` and its number of ``rows``.

        It counts the rows in which the whole factor is known. A label that is not just on or off
        is listed as ``"name=value"``.

        Parameters
        ----------
        factor : label or iterable of labels

        Returns
        -------
        DataFrame
        """
        return wording.label_set_table(self.result, factor)

    def explain(self, a: Hashable, b: Hashable) -> str:
        """Say in plain words why two labels are in one factor, or why not.

        Parameters
        ----------
        a, b : label

        Returns
        -------
        str
        """
        return pairs.explain(self.result, a, b)

    def summary(self) -> str:
        """The factors, what holds them together, and the warnings, as text.

        Returns
        -------
        str
        """
        return summary.summary(self.result)

    def cut(self, alpha: float | None = None, min_effect: float | None = None) -> Self:
        """The result at another level or least effect, from the stored tests.

        Block edges were searched for at the first level: a cut can drop them, but finds no more.
        So it is with `modifiers`. A factor that the cut changes gets a new tree and subgroups, but
        no losses.

        Parameters
        ----------
        alpha, min_effect : float, optional
            As in `ILFDecomposer`. By default each stays as it is.

        Returns
        -------
        Decomposition
        """
        return type(self)(self.result.recut(alpha, min_effect).record)

    def encode(self, Y: Any, partition: Any = "factors") -> Any:
        """One multi-class column per factor: a frame for a frame, else an array.

        The sets seen in decomposing are 0, 1, ... (see `label_sets`); others get larger codes.
        A partly known set gets a negative code, if the decomposed labels had gaps too.

        Parameters
        ----------
        Y : DataFrame or array-like of shape (rows, labels)
        partition : {"factors", "subgroups"} or list of lists of labels
            The groups that get a column each.

        Returns
        -------
        DataFrame or ndarray of shape (rows, factors)
        """
        return codes.encode(self.result, Y, self._groups(partition))

    def decode(self, codes_table: Any, /, partition: Any = "factors") -> Any:
        """Turn `encode`'s columns back into labels, spelled as the decomposed ones were.

        Parameters
        ----------
        codes_table : DataFrame or array-like of shape (rows, factors)
        partition : {"factors", "subgroups"} or list of lists of labels
            As given to `encode`.

        Returns
        -------
        DataFrame or ndarray of shape (rows, labels)
        """
        return codes.decode(self.result, codes_table, self._groups(partition))

    def to_json(self) -> str:
        """The text that `save` writes.

        Returns
        -------
        str
        """
        return to_json(self.result.record, self.factors)

    def save(self, path: PathLike) -> None:
        """Write a JSON file of format version 3.

        It holds the distinct label sets. Of the features it holds the names, the words of a text
        that the result shows, and the levels in `modifiers`.

        Parameters
        ----------
        path : str or path
        """
        write_text(path, self.to_json())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a file that `save` wrote, in this or any earlier release.

        A file of version 2 has no cross tables or modifiers, and its links have no odds ratios. One
        of version 1 also lacks `label_fit`, `links`, `subgroups`, `splits` and all odds ratios.

        Parameters
        ----------
        path : str or path

        Returns
        -------
        Decomposition
        """
        return cls(read_record(path))

    def plot(self, kind: str = "graph", *, ax: Any = None, **options: Any) -> Any:
        """Draw the result with matplotlib.

        Parameters
        ----------
        kind, ax, **options
            As in `ilf.report.plot`. ``path="graph.svg"`` also saves the figure.

        Returns
        -------
        Axes
        """
        return _report().plot(self, kind, ax=ax, **options)

    def to_html(self, path: PathLike | None = None, **options: Any) -> str:
        """The report, as one page that works offline.

        Parameters
        ----------
        path, **options
            As in `ilf.report.to_html`.

        Returns
        -------
        str
        """
        return str(_report().to_html(self, path, **options))

    def export(self, path: PathLike) -> None:
        """Write the graph for another program: see `ilf.report.export`.

        Parameters
        ----------
        path : str or path
            Its suffix chooses ``.graphml``, ``.dot`` or an edge ``.csv``.
        """
        _report().export(self, path)

    def _repr_html_(self) -> str:
        return str(_report().notebook_view(self))

    def _measured(self) -> Result:
        if not self.result.has_inside:
            raise InputError(summary.what_is_lacking(self.result))
        return self.result

    def _with_crosstabs(self) -> Result:
        if not self._measured().has_crosstabs:
            raise InputError(
                "This result has no cross tables or modifiers: it was saved in format version 2. "
                "Decompose the data again for them."
            )
        return self.result

    def _groups(self, partition: Any) -> Any:
        is_own = isinstance(partition, str) and partition in ("factors", "subgroups")
        return getattr(self, partition) if is_own else partition


def _report() -> Any:
    """Imported late, so that decomposing does not wait for matplotlib."""
    from ilf import report

    return report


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
        Repeat on this many samples of 80% of the rows, for each edge's stability.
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
        """Decompose the labels, and keep the result as ``decomposition_``.

        Parameters
        ----------
        X, Y, groups, sample_weight, probabilities
            As in `decompose`.
        y
            Another name for ``Y``, which scikit-learn's tools use.

        Returns
        -------
        self
        """
        check_passed_on(X, groups, sample_weight)
        sample = Sample.from_data(X, y if Y is None else Y, sample_weight, groups)
        if probabilities is not None:
            sample = with_probabilities(sample, probabilities)
        self.decomposition_ = Decomposition(
            find_factors(sample, self, Workers(self.n_jobs, self.progress))
        )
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
    method: str = Settings.method,
    test: str | IndependenceTest = Settings.test,
    boundary: str = Settings.boundary,
    alpha: float = Settings.alpha,
    correction: str | None = Settings.correction,
    boundary_alpha: float | None = Settings.boundary_alpha,
    bins: int | None = Settings.bins,
    rule: str = Settings.rule,
    min_effect: float = Settings.min_effect,
    n_resamples: int = Settings.n_resamples,
    dag: Any = Settings.dag,
    intersection_form: str = Settings.intersection_form,
    max_witness_size: int | None = Settings.max_witness_size,
    random_state: Any = Settings.random_state,
    n_jobs: int | None = ILFDecomposer.n_jobs,
    progress: bool = ILFDecomposer.progress,
) -> Decomposition:
    """The irreducible factors of the labels Y given the features X.

    These are the finest groups F with p(y | x) = Π p(y_F | x).

    Parameters
    ----------
    X : DataFrame, ndarray, sparse matrix or None
        The features, which may hold categories, text and gaps.
    Y : DataFrame, ndarray, sparse matrix or lists of tags
        One column per label: binary, whole numbers (ordered), text (unordered), counts or
        measurements. NaN or None is a missing label; being missing may depend on the features, but
        not on the labels.
    groups : array-like of shape (rows,), optional
        Each row's subject. The rows of one subject may depend on each other in any way. By
        default a repeating id in X is taken; False says that there are no groups.
    sample_weight : array-like of shape (rows,), optional
        Sampling weights. The result then speaks of the weighted population.
    probabilities : DataFrame or array-like of shape (rows, labels), optional
        Your own model's held-out probabilities, in place of ilf's label models. An edge is then
        dependence that this model misses.
    method, test, boundary, alpha, correction, boundary_alpha, bins, rule, min_effect, n_resamples
        As in `ILFDecomposer`.
    dag, intersection_form, max_witness_size, random_state, n_jobs, progress
        Likewise.

    Returns
    -------
    Decomposition

    Examples
    --------
    >>> decompose(None, [[0, 0, 1], [1, 1, 1]], test="exact").factors
    ((0, 1), (2,))
    """
    decomposer = ILFDecomposer(
        method,
        test=test,
        boundary=boundary,
        alpha=alpha,
        correction=correction,
        boundary_alpha=boundary_alpha,
        bins=bins,
        rule=rule,
        min_effect=min_effect,
        n_resamples=n_resamples,
        dag=dag,
        intersection_form=intersection_form,
        max_witness_size=max_witness_size,
        random_state=random_state,
        n_jobs=n_jobs,
        progress=progress,
    )
    decomposer.fit(X, Y, groups=groups, sample_weight=sample_weight, probabilities=probabilities)
    return decomposer.decomposition_


def check_assumptions(
    X: Any,
    Y: Any,
    decomposition: Decomposition,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    probabilities: Any = None,
    test: str | IndependenceTest | None = None,
    alpha: float = 0.05,
    n_jobs: int | None = None,
    progress: bool = False,
) -> AssumptionCheck:
    """Look for dependence between factors that a rule's assumption would hide, such as a parity.

    This runs the sequential rule on the pairs that the decomposition left apart. It finds wrong
    splits, not needless merges.

    Parameters
    ----------
    X, Y, groups, sample_weight, probabilities
        As they were given to `decompose`.
    decomposition : Decomposition
    test : str or IndependenceTest, optional
        By default ``"exact"`` if the decomposition used it, and otherwise ``"auto"``.
    alpha : float, default 0.05
        The chance of reporting any violation where the factors are right.
    n_jobs, progress
        As in `ILFDecomposer`.

    Returns
    -------
    AssumptionCheck
        True if nothing is wrong. It prints in plain words. ``labels`` names the labels involved,
        ``violations`` has each ``pair`` with the labels ``given`` and ``p_adjusted``, and
        ``suggested_method`` is the rule to use instead.

    Examples
    --------
    >>> from ilf import decompose
    >>> parity = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]
    >>> check_assumptions(None, parity, decompose(None, parity, test="exact")).labels
    (0, 2, 1)
    """
    if not isinstance(decomposition, Decomposition):
        kind = type(decomposition).__name__
        raise InputError(f"The third argument must be a Decomposition, not {kind}.")
    found = find_violations(
        decomposition.result,
        X,
        Y,
        groups=groups,
        sample_weight=sample_weight,
        probabilities=probabilities,
        test=test,
        alpha=alpha,
        workers=Workers(n_jobs, progress),
    )
    return AssumptionCheck(
        method=decomposition.settings["method"],
        violations=found.violations,
        other_test=found.other_test,
        given=wording.given_in(decomposition.result),
    )
