"""The result of decomposing: the factors, the graph and the evidence."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import networkx as nx
import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf._utils.files import PathLike, write_text
from ilf._utils.settings import check_effect, check_level
from ilf._utils.text import listing
from ilf.data.label_sets import GAP, LabelSets, label_sets, with_gaps
from ilf.data.labels import check_complete
from ilf.data.names import align_columns
from ilf.data.partitions import read_partition
from ilf.factors import cautions, codes, doubts, tables, wording
from ilf.factors.findings import pair_index
from ilf.factors.inside import frames
from ilf.factors.inside.description import Description
from ilf.factors.label_counts import FEWEST_ROWS
from ilf.factors.record import Record, from_json, to_json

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
