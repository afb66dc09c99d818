"""The result of decomposing: the factors, the graph and the evidence."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ilf._utils.errors import InputError
from ilf._utils.files import PathLike, write_text
from ilf._utils.parallel import Workers, one_thread
from ilf._utils.settings import check_effect, check_level
from ilf._utils.text import counted, listing
from ilf.data.label_sets import GAP, LabelSets, label_sets, with_gaps
from ilf.data.labels import check_complete
from ilf.data.names import align_columns, columns_behind
from ilf.data.partitions import read_partition
from ilf.data.probabilities import with_probabilities
from ilf.data.sample import Sample
from ilf.describe import cautions, wording
from ilf.factors import codes, doubts, tables
from ilf.factors.assumptions import links_between
from ilf.factors.context import RuleContext, Settings
from ilf.factors.findings import pair_index
from ilf.factors.inside import frames
from ilf.factors.inside.description import Description
from ilf.factors.label_counts import FEWEST_ROWS
from ilf.factors.pipeline import check_settings, find_factors, rows_to_test
from ilf.factors.record import Record, from_json, to_json
from ilf.factors.sequential import sequential
from ilf.independence.base import IndependenceTest

__all__ = ["Decomposition", "ILFDecomposer", "check_assumptions", "decompose"]

Names = tuple[Hashable, ...]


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
        self._record = record
        self.settings = dict(record.settings)
        self._cut = record.findings.cut(self.settings["alpha"], self.settings["min_effect"])
        self.labels: Names = record.labels.names
        self.feature_names: Names = record.features
        self.n_rows = int(record.counts.sum())
        self.factors = tuple(map(self._names, self._cut.factors))
        self.boundaries = dict(
            zip(self.labels, map(self._names, record.findings.boundaries), strict=True)
        )

    def __repr__(self) -> str:
        return f"<Decomposition: {len(self.labels)} labels in {len(self.factors)} factors>"

    def __getstate__(self) -> dict[str, str]:
        return {"json": self.to_json()}  # so pickles and model files share the versioned format

    def __setstate__(self, state: dict[str, str]) -> None:
        Decomposition.__init__(self, from_json(state["json"], "The stored decomposition"))

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """The test of every pair of labels, edge or not.

        It has most columns of `edges`, and ``edge`` and ``judged``. A pair could not be judged if
        it is seldom observed together, a label hardly varies there, or the test had no degrees of
        freedom. Its p-value then says nothing.
        """
        return tables.pair_table(self._record, self._cut, self._inside)

    @cached_property
    def edges(self) -> pd.DataFrame:
        """One row per edge, strongest evidence first.

        The columns are ``source``, ``target``, ``p_value``, ``p_adjusted``, ``effect`` (0 to 1),
        ``sign`` (0 if it varies), ``modifier`` (what it varies with), ``witness`` (the other labels
        that the test was given), ``kind`` (``"pair"``, ``"block"`` or ``"dag"``), ``blocks`` (the
        two groups of a block edge), ``n_rows`` (in which both are observed), ``borderline`` (it is
        near the level, or fades as the models get more rows) and, after resampling, ``stability``.

        The default test adds ``direct`` (the pair is in `links`) and, for two binary labels,
        ``odds_ratio`` given the features, its 95% interval ``odds_ratio_low`` to
        ``odds_ratio_high``, and the rows with both on: ``observed``, and ``expected`` from the
        features alone.
        """
        return tables.edge_table(self._record, self._cut, self._inside)

    @cached_property
    def links(self) -> pd.DataFrame:
        """The pairs that still depend once the other labels are known too, surest first.

        The columns are ``source``, ``target``, ``p_value``, ``p_adjusted``, ``effect`` (a partial
        correlation), ``sign`` and ``kind``: ``"test"``, or ``"rule"`` for a copy or a label that
        means "none of the others". Like `subgroups` and `splits`, it needs the default test.
        """
        return frames.link_table(self._measured())

    @cached_property
    def subgroups(self) -> tuple[Names, ...]:
        """The factors cut into nearly independent groups, largest first. `splits` has the cost."""
        return tuple(map(self._names, self._measured().subgroups))

    @cached_property
    def splits(self) -> pd.DataFrame:
        """Each factor's tree, a split a row and parents first.

        The columns are ``factor`` (its position), ``parent`` (a row, or -1), ``depth``, the sides
        ``left`` and ``right``, ``loss`` (in held-out log-likelihood, in nats a row, if the sides
        are taken as independent), ``height`` (for drawing) and ``cut`` (`subgroups` makes it).
        """
        return frames.split_table(self._measured())

    @cached_property
    def patterns(self) -> pd.DataFrame:
        """Plain causes of dependence within each factor, with a sentence for each in ``text``.

        ``kind`` is ``"none_of_the_others"``, ``"exactly_one"``, ``"shared_tendency"``,
        ``"implies"``, ``"exclusive"`` or ``"same"``. A pattern of a ``factor`` (its position) ties
        one ``label``, or None, to some ``labels``, and holds in a ``share`` of ``n_rows`` rows.
        """
        return frames.pattern_table(self._inside)

    @cached_property
    def graph(self) -> nx.Graph:
        """Nodes carry ``factor`` and ``frequency``, and edges the columns of `edges`."""
        graph = nx.Graph()
        factor = {label: k for k, labels in enumerate(self.factors) for label in labels}
        for label, frequency in self.frequencies.items():
            graph.add_node(label, factor=factor[label], frequency=frequency)
        for edge in self.edges.to_dict("records"):
            graph.add_edge(edge.pop("source"), edge.pop("target"), **tables.flat_attributes(edge))
        return graph

    @cached_property
    def frequencies(self) -> pd.Series:
        """The share of its observed rows in which each label is on, without weights.

        For a label of several values, the share in which it is off its commonest.
        """
        return pd.Series(self._record.label_counts.frequencies, pd.Index(self.labels, dtype=object))

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """The labels' plain correlations, with the features ignored."""
        names = pd.Index(self.labels, dtype=object)
        return pd.DataFrame(self._record.label_counts.correlations(), names, names)

    @cached_property
    def label_fit(self) -> pd.DataFrame:
        """How well the features predict each label, on held-out rows and without weights.

        ``auc`` is 0.5 and ``explained``, the share of log-loss removed, is 0 where they say
        nothing. Both are NaN for a test without label models. ``n_rows`` counts the observed rows.
        """
        return tables.fit_table(self._record)

    @cached_property
    def between_factors(self) -> doubts.BetweenFactors:
        """One test of all the pairs that the factors keep apart, with its ``p_value``."""
        record = self._record
        return doubts.between_factors(record.findings.pairs, self._cut, record.label_counts)

    @cached_property
    def too_rare(self) -> Names:
        """Lone labels that vary in so few rows that no test could have joined them reliably."""
        rarer = self._record.label_counts.rarer
        lone = [factor[0] for factor in self._cut.factors if len(factor) == 1]
        rare = [label for label in lone if rarer[label] < FEWEST_ROWS]
        return () if self._record.is_exact else self._names(rare)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Reasons to read this result with care, one sentence each."""
        return cautions.warnings(self)

    @property
    def recuttable(self) -> bool:
        """Whether `cut` can apply another level."""
        return self._record.findings.recuttable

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
        members, findings = self._positions(factor), self._record.findings
        union = dict.fromkeys(v for label in members for v in findings.boundaries[label])
        distinct = np.unique(np.array(members, dtype=int))
        first, second = np.triu_indices(len(distinct), 1)
        pairs = pair_index(distinct[first], distinct[second], len(self.labels))
        modifiers = findings.pairs.modifier[pairs[self._cut.joined[pairs]]]
        union |= dict.fromkeys(modifiers[modifiers >= len(self.labels)].tolist())
        return self._names(findings.factor_boundaries.get(tuple(sorted(members)), union))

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
        members = self._positions(factor)
        sets, counts, _ = self._complete_sets(members)
        on = [wording.spell_set(self._record.labels, members, values) for values in sets.tolist()]
        return pd.DataFrame({"labels": on, "rows": counts.astype(int)}).rename_axis("code")

    def explain(self, a: Hashable, b: Hashable) -> str:
        """Say in plain words why two labels are in one factor, or why not.

        Parameters
        ----------
        a, b : label

        Returns
        -------
        str
        """
        return wording.explain(self, *self._names(self._positions([a, b])))

    def summary(self) -> str:
        """The factors, what holds them together, and the warnings, as text.

        Returns
        -------
        str
        """
        return wording.summary(self)

    def cut(self, alpha: float | None = None, min_effect: float | None = None) -> Self:
        """The result at another level or least effect, from the stored tests.

        Block edges were searched for at the first level: a cut can drop them, but finds no more.
        A factor that the cut changes gets a new tree and subgroups, but no losses.

        Parameters
        ----------
        alpha, min_effect : float, optional
            As in `ILFDecomposer`. By default each stays as it is.

        Returns
        -------
        Decomposition
        """
        if not self.recuttable:
            raise InputError(
                f"The {self.settings['method']} rule chose its tests by earlier outcomes, so its "
                "result cannot be cut again. Decompose anew with the other alpha."
            )
        changes = {"alpha": alpha, "min_effect": min_effect}
        settings = self.settings | {k: value for k, value in changes.items() if value is not None}
        check_level("alpha", settings["alpha"])
        check_effect(settings["min_effect"])
        return type(self)(replace(self._record, settings=settings, stability=None))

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
        values, observed = self._record.labels.encode(Y)
        if not self._record.label_counts.has_gaps:
            check_complete(observed, self.labels, "A code book made from complete labels")
        values = with_gaps(values, observed)
        columns = {
            name: codes.encode_sets(values[:, members], *self._code_book(members))
            for name, members in self._code_columns(partition).items()
        }
        table = pd.DataFrame(columns, index=Y.index if isinstance(Y, pd.DataFrame) else None)
        return table if isinstance(Y, pd.DataFrame) else table.to_numpy()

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
        columns = self._code_columns(partition)
        is_frame = isinstance(codes_table, pd.DataFrame)
        table = align_columns(pd.DataFrame(codes_table), tuple(columns), "code")
        if table.shape[1] != len(columns):
            raise InputError(
                f"There are {len(columns)} {next(iter(columns)).partition('_')[0]}s, "
                f"but {table.shape[1]} code columns."
            )
        values = np.empty((len(table), len(self.labels)), dtype=np.uint8)
        has_gaps = self._record.label_counts.has_gaps
        for (name, members), (_, column) in zip(columns.items(), table.items(), strict=True):
            values[:, members] = codes.decode_sets(
                column, name, *self._code_book(members), has_gaps
            )
        observed = values != GAP
        spelled = self._record.labels.spell(values * observed, None if observed.all() else observed)
        if not is_frame:
            return spelled
        return pd.DataFrame(spelled, table.index, list(self.labels)).infer_objects()

    def to_json(self) -> str:
        """The text that `save` writes."""
        return to_json(self._record, self.factors)

    def save(self, path: PathLike) -> None:
        """Write a versioned JSON file. It holds the distinct label sets, but no feature values."""
        write_text(path, self.to_json())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a file that `save` wrote.

        Parameters
        ----------
        path : str or path

        Returns
        -------
        Decomposition
        """
        try:
            text = Path(path).expanduser().read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        return cls(from_json(text, str(path)))

    def plot(self, kind: str = "graph", *, ax: Any = None, **options: Any) -> Any:
        """Draw the result with matplotlib: see `ilf.report.plot`."""
        return _report().plot(self, kind, ax=ax, **options)

    def to_html(self, path: PathLike | None = None, **options: Any) -> str:
        """One page that works offline, also written to ``path``: see `ilf.report.to_html`."""
        return str(_report().to_html(self, path, **options))

    def export(self, path: PathLike) -> None:
        """Write the graph as ``.graphml``, ``.dot`` or an edge ``.csv``, by the path's suffix."""
        _report().export(self, path)

    def _repr_html_(self) -> str:
        return str(_report().notebook_view(self))

    def _names(self, variables: Iterable[int]) -> Names:
        n = len(self.labels)
        return tuple(self.labels[v] if v < n else self.feature_names[v - n] for v in variables)

    def _positions(self, labels: Any) -> list[int]:
        position = {label: j for j, label in enumerate(self.labels)}
        is_one = isinstance(labels, str) or not isinstance(labels, Iterable)
        wanted = [labels] if is_one else list(labels)
        if unknown := [label for label in wanted if label not in position]:
            raise InputError(
                f"No label is named {listing(unknown)}. The labels are {listing(self.labels)}."
            )
        return [position[label] for label in wanted]

    @cached_property
    def _inside(self) -> Description:
        record = self._record
        parts = record.inside, record.seen, record.findings.pairs
        return Description(*parts, self._cut, record.settings, record.labels)

    @property
    def _lacks_inside(self) -> str | None:
        return wording.what_is_lacking(self._record)

    def _measured(self) -> Description:
        if self._lacks_inside:
            raise InputError(self._lacks_inside)
        return self._inside

    def _through(self, a: Hashable, b: Hashable) -> Names | None:
        between = self._measured().through(*self._positions([a, b]))
        return between and self._names(between)

    def _code_columns(self, partition: Any) -> dict[str, list[int]]:
        if isinstance(partition, str) and partition in ("factors", "subgroups"):
            partition = getattr(self, partition)
        groups = read_partition(partition, self.labels, "partition must be 'factors', 'subgroups'")
        kind = "factor" if groups == self._cut.factors else "group"
        return {f"{kind}_{k}": list(group) for k, group in enumerate(groups, 1)}

    def _complete_sets(self, members: list[int]) -> LabelSets:
        sets = self._record.sets[:, members]
        is_complete = (sets != GAP).all(axis=1)
        return label_sets(sets[is_complete], self._record.counts[is_complete])

    def _code_book(self, members: list[int]) -> tuple[np.ndarray, list[int]]:
        seen = self._complete_sets(members).sets
        return seen, [len(self._record.labels.spellings[label]) for label in members]


def _report() -> Any:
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


_ASSUMPTIONS = {
    "composition": "Composition",
    "intersection": "Intersection",
    "dag": "faithfulness to its DAG",
}


class Violation(NamedTuple):
    """Two labels of different factors that are dependent given X and the labels ``given``."""

    pair: tuple[Hashable, Hashable]
    given: Names
    p_adjusted: float

    @property
    def labels(self) -> Names:
        """All the labels involved."""
        return (*self.pair, *self.given)


@dataclass(frozen=True, repr=False)
class AssumptionCheck:
    """What `check_assumptions` found. It is true if nothing is wrong, and prints in plain words.

    Attributes
    ----------
    method : the rule that was checked.
    violations : the dependence found between its factors, strongest evidence first.
    other_test : the test that found it, if that is not the one that the decomposition used.
    """

    method: str
    violations: tuple[Violation, ...]
    other_test: str | None = None

    def __bool__(self) -> bool:
        return self.ok

    @property
    def ok(self) -> bool:
        """No dependence was found between the factors."""
        return not self.violations

    @property
    def labels(self) -> Names:
        """Every label that takes part in a violation."""
        return tuple(dict.fromkeys(label for found in self.violations for label in found.labels))

    @property
    def suggested_method(self) -> str | None:
        """The rule to use instead, or None."""
        return None if self.ok else "sequential"

    def __repr__(self) -> str:
        if self.ok:
            return f"No dependence was found between the factors of the {self.method} rule."
        lines = [f"The {self.method} rule missed {counted(len(self.violations), 'link')}:"]
        for (a, b), given, p in self.violations:
            known = f"the features and {listing(given)} are" if given else "the features are"
            lines.append(
                f"- {a!r} and {b!r} are in different factors, but depend on each other once "
                f"{known} known (adjusted p {f'= {p:.2g}' if p > 1e-300 else '< 1e-300'})."
            )
        if self.method in _ASSUMPTIONS:
            lines.append(
                f"Either its assumption, {_ASSUMPTIONS[self.method]}, fails here, or its tests "
                "were too weak."
            )
        test = f", with the {self.other_test} test" if self.other_test else ""
        return "\n".join([*lines, f"Use method='sequential', which assumes nothing{test}."])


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
        True if nothing is wrong. It prints in plain words.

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
    settings, names = decomposition.settings, decomposition.labels
    test = test or ("exact" if settings["test"] == "exact" else "auto")
    shared = {name: settings[name] for name in ("min_effect", "bins", "random_state")}
    check_settings(checking := Settings("sequential", test=test, alpha=alpha, **shared))
    if X is None and decomposition.feature_names:
        raise InputError("X is None, but the decomposition was made with features.")
    record = decomposition._record
    for name, was_used, value in (
        ("groups", record.n_groups > 0, groups),
        ("sample_weight", record.is_weighted, sample_weight),
        ("probabilities", record.is_given_probabilities, probabilities),
    ):
        if was_used and value is None:
            raise InputError(f"The decomposition was made with {name}, so pass {name} here too.")
    X = columns_behind(X, decomposition.feature_names)
    sample = Sample.from_data(X, align_columns(Y, names, "label"), sample_weight, groups)
    if probabilities is not None:
        sample = with_probabilities(sample, probabilities)
    sample, original = rows_to_test(sample, checking).in_name_order()
    if sample.n_labels != len(names):
        raise InputError(f"Y has {sample.n_labels} labels, but the decomposition has {len(names)}.")
    sorted_names = [names[v] for v in original[: len(names)]]
    number = {name: v for v, name in enumerate(sorted_names)}
    factors = [tuple(number[name] for name in factor) for factor in decomposition.factors]
    if len(factors) == 1:
        return AssumptionCheck(settings["method"], ())
    context = RuleContext.bind(checking, sample, Workers(n_jobs, progress))
    with one_thread():
        links = links_between(factors, sequential(context, factors), context)
    violations = (
        Violation((sorted_names[i], sorted_names[j]), tuple(sorted_names[v] for v in given), p)
        for (i, j), given, p in links
    )
    other_test = None if context.test.name == settings["test"] else context.test.name
    return AssumptionCheck(settings["method"], tuple(violations), other_test)
