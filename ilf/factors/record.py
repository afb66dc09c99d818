"""Everything that a decomposition knows, and its form as versioned JSON."""

import json
import zlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from ilf._utils.errors import InputError
from ilf._utils.files import PathLike
from ilf._utils.notes import Note
from ilf._utils.settings import check_effect, check_level
from ilf._utils.text import listing
from ilf.data.label_sets import GAP
from ilf.data.labels import LabelSchema
from ilf.factors.findings import Findings, GroupEdge, PairTests
from ilf.factors.inside import Inside
from ilf.factors.inside.rules import SeenSets
from ilf.factors.inside.saving import from_version_2, read_inside, write_inside
from ilf.factors.label_counts import LabelCounts
from ilf.factors.packing import pack, unpack

FORMAT = "ilf-decomposition"
VERSION = 3
_PAIR_TYPES = PairTests("<f8", "<f8", "<f8", "i1", "<i4", "?", "<f4")  # type: ignore[arg-type]

_PLAIN_FIELDS = {
    "n_groups": int,
    "is_weighted": bool,
    "is_given_probabilities": bool,
    "n_words": int,
    "stability_of": str,
}


@dataclass(frozen=True, eq=False)
class Record:
    """Findings in the user's column order, with what is needed to name and describe them.

    Attributes
    ----------
    sets, counts : the distinct rows of Y, with `GAP` for a missing label, and their numbers.
    settings : the decomposer's arguments as plain values.
    is_exact : the answers came from an oracle or a given DAG, not from a sample.
    stability : for each pair, the share of resamples in which it was an edge.
    stability_of : "edge"; or "factor" from a file before version 3, which counted sharing one.
    label_fit : each label's held-out AUC and pseudo-R², if the test had label models.
    n_groups : how many groups the rows came in, or 0.
    is_weighted, is_given_probabilities : what else the test was given.
    notes : what a reader should know about how the data were read.
    inside : the links, sizes and trees, if they were measured.
    measure_inside : what measures them, where that was put off. It is never saved.
    n_words : how many of the features, the last ones, are the words of a text.
    """

    findings: Findings
    labels: LabelSchema
    features: tuple[Hashable, ...]
    sets: np.ndarray
    counts: np.ndarray
    settings: dict[str, Any]
    is_exact: bool
    stability: np.ndarray | None = None
    label_fit: np.ndarray | None = None
    n_groups: int = 0
    is_weighted: bool = False
    is_given_probabilities: bool = False
    notes: tuple[str, ...] = ()
    inside: Inside | None = None
    measure_inside: Callable[[], Inside] | None = None
    n_words: int = 0
    stability_of: str = "edge"

    def measured(self) -> Self:
        """The record with its inside, if that was put off."""
        if self.measure_inside is None:
            return self
        return replace(self, inside=self.measure_inside(), measure_inside=None)

    @cached_property
    def seen(self) -> SeenSets:
        return SeenSets(self.sets, self.counts, self.labels.n_values <= 2)

    @cached_property
    def label_counts(self) -> LabelCounts:
        return LabelCounts(self.sets, self.counts, self.labels)

    @cached_property
    def is_judged(self) -> np.ndarray:
        """For each pair, whether its test had a fair chance to show dependence."""
        if self.is_exact:
            return self.findings.pairs.judged
        pairs = np.triu_indices(self.findings.n_labels, 1)
        return np.asarray(self.findings.pairs.judged & self.label_counts.can_be_judged[pairs])

    def witness(self, pair: tuple[int, int], is_edge: bool) -> tuple[int, ...] | None:
        """The other labels that a pair's test was given, where the rule records them."""
        if self.settings["method"] != "intersection":
            return self.findings.witnesses.get(pair)
        if not is_edge:
            return None
        if self.settings.get("intersection_form") == "full":
            return tuple(v for v in range(self.findings.n_labels) if v not in pair)
        return self.findings.witnesses.get(pair)


def to_json(record: Record, factors: Any) -> str:
    """The record as text. ``factors`` is there for other programs, and is not read back."""
    findings = record.findings
    document = {
        "format": FORMAT,
        "version": VERSION,
        "factors": factors,
        "settings": record.settings,
        "is_exact": record.is_exact,
        "recuttable": findings.recuttable,
        "labels": record.labels.names,
        "named": record.labels.named,
        "spellings": record.labels.spellings,
        "unordered": record.labels.unordered,
        "ranges": record.labels.ranges,
        "features": _features_to_save(record),
        "notes": record.notes,
        "doubts": [
            k for k, note in enumerate(record.notes) if isinstance(note, Note) and note.is_doubt
        ],
        **{name: getattr(record, name) for name in _PLAIN_FIELDS},
        "boundaries": findings.boundaries,
        "factor_boundaries": list(findings.factor_boundaries.items()),
        "witnesses": list(findings.witnesses.items()),
        "arcs": findings.arcs,
        "ties": list(map(_write_group_edge, findings.group_edges)),
        "pairs": dict(zip(PairTests._fields, map(pack, findings.pairs, _PAIR_TYPES), strict=True)),
        "stability": None if record.stability is None else pack(record.stability, "<f8"),
        "label_fit": None if record.label_fit is None else pack(record.label_fit, "<f8"),
        "inside": None if record.inside is None else write_inside(record.inside),
        "n_sets": len(record.sets),
        "sets": pack(record.sets, "u1"),
        "counts": pack(record.counts, "<i8"),
    }
    lines = (
        f"{json.dumps(key)}: {json.dumps(value, ensure_ascii=False, default=np.generic.item)}"
        for key, value in document.items()
    )
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _features_to_save(record: Record) -> list[Hashable]:
    """A text's word is saved only if the result names it. Of another, only its column is."""
    findings = record.findings
    named = set(findings.pairs.modifier.tolist()).union(
        *findings.boundaries, *findings.factor_boundaries.values(), *findings.witnesses.values()
    )
    modifiers = {row.feature for row in (record.inside and record.inside.modifiers) or ()}
    names = list(record.features)
    for k in range(len(names) - record.n_words, len(names)):
        if findings.n_labels + k not in named and names[k] not in modifiers:
            column, colon, _ = str(names[k]).rpartition(": ")
            names[k] = column + colon
    return names


def _write_group_edge(edge: GroupEdge) -> list[Any]:
    evidence = pack([edge.log_p, edge.log_adjusted, edge.effect], "<f8")
    return [edge.first, edge.second, edge.pair, evidence, edge.sign]


def read_record(path: PathLike) -> Record:
    """Read a saved decomposition's file."""
    try:
        text = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    return from_json(text, str(path))


def from_json(text: str | bytes, source: str) -> Record:
    """Read a record of this or any earlier version."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not a saved decomposition, or is cut short.") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{source} is not a saved decomposition.")
    try:
        version = int(document["version"])
        if version < 2:
            document = _from_version_1(document)
        if version < 3:
            document = _from_version_2(document)
        record = None if version > VERSION else _read(document)
    except (LookupError, TypeError, ValueError, OverflowError, zlib.error) as error:
        raise InputError(f"{source} is damaged ({type(error).__name__}: {error}).") from error
    if record is None:
        raise InputError(
            f"{source} has format version {version}, from a newer ilf. "
            f"This one reads up to version {VERSION}: upgrade it."
        )
    return record


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had complete binary labels, independent rows, no doubts and no inside."""
    blank = PairTests.untested(len(document["labels"]))
    pairs = {"judged": pack(blank.judged, "?"), "fade": pack(blank.fade, "<f4")}
    lacking = {
        "n_groups": 0,
        "is_weighted": False,
        "is_given_probabilities": False,
        "notes": [],
        "unordered": [],
        "label_fit": None,
        "inside": None,
        "pairs": document["pairs"] | pairs,
    }
    return document | lacking


def _from_version_2(document: dict[str, Any]) -> dict[str, Any]:
    """Version 2 had no counts or measurements, saved every word, and took notes for doubts."""
    inside = document["inside"]
    lacking = {
        "ranges": [],
        "n_words": 0,
        "stability_of": "factor",
        "doubts": list(range(len(document["notes"]))),
        "inside": None if inside is None else from_version_2(inside),
    }
    return document | lacking


def _read(document: dict[str, Any]) -> Record:
    names = tuple(document["labels"])
    features = tuple(document["features"])
    n_labels = len(names)
    n_sets = document["n_sets"]
    n_pairs = n_labels * (n_labels - 1) // 2
    if not n_labels == len(set(names)) == len(document["boundaries"]) == len(document["spellings"]):
        raise ValueError("the labels do not match their boundaries")

    def numbers(values: Any, limit: int = n_labels) -> Any:
        return tuple(map(range(limit).index, values))

    def group_edge(saved: list[Any]) -> GroupEdge:
        first, second, pair, evidence, sign = saved
        log_p, log_adjusted, effect = unpack(evidence, "<f8", 3).tolist()
        return GroupEdge(
            numbers(first), numbers(second), numbers(pair), log_p, log_adjusted, effect, sign
        )

    n_variables = n_labels + len(features)
    types = _PAIR_TYPES._asdict()
    findings = Findings(
        pairs=PairTests._make(unpack(document["pairs"][k], types[k], n_pairs) for k in types),
        boundaries=tuple(numbers(boundary, n_variables) for boundary in document["boundaries"]),
        witnesses={numbers(p): numbers(given, n_variables) for p, given in document["witnesses"]},
        group_edges=tuple(map(group_edge, document["ties"])),
        arcs=tuple(map(numbers, document["arcs"])),
        factor_boundaries={
            numbers(factor): numbers(boundary, n_variables)
            for factor, boundary in document["factor_boundaries"]
        },
        recuttable=document["recuttable"],
    )
    labels = LabelSchema(
        names=names,
        named=document["named"],
        spellings=tuple(map(tuple, document["spellings"])),
        unordered=numbers(document["unordered"]),
        ranges=tuple(
            (range(n_labels).index(label), kind, tuple(map(float, cuts)))
            for label, kind, cuts in document["ranges"]
        ),
    )
    if not all(isinstance(note, str) for note in document["notes"]):
        raise ValueError("a note is not text")
    settings = dict(document["settings"])
    stability = document["stability"]
    fit = document["label_fit"]
    inside = document["inside"]
    record = Record(
        findings=findings,
        labels=labels,
        features=features,
        sets=unpack(document["sets"], "u1", n_sets * n_labels).reshape(n_sets, n_labels),
        counts=unpack(document["counts"], "<i8", n_sets),
        settings=settings | {key: float(settings[key]) for key in ("alpha", "min_effect")},
        is_exact=document["is_exact"],
        stability=None if stability is None else unpack(stability, "<f8", n_pairs),
        label_fit=None if fit is None else unpack(fit, "<f8", 2 * n_labels).reshape(n_labels, 2),
        notes=tuple(
            Note(text, k in document["doubts"]) for k, text in enumerate(document["notes"])
        ),
        inside=None if inside is None else read_inside(inside, labels.n_values),
        **{name: kind(document[name]) for name, kind in _PLAIN_FIELDS.items()},
    )
    _check_parts(record)
    return record


def _check_parts(record: Record) -> None:
    """Refuse what parses, but would fail or mislead later."""
    findings = record.findings
    settings = record.settings
    spellings = record.labels.spellings
    check_level("alpha", settings["alpha"])
    check_effect(settings["min_effect"])
    absent = {"method", "test", "correction"} - settings.keys()
    if absent:
        raise ValueError(f"the settings lack {listing(sorted(absent))}")
    if not all(isinstance(name, str | int) for name in (*record.labels.names, *record.features)):
        raise ValueError("a name is neither text nor a whole number")
    if findings.pairs.modifier.max(initial=-1) >= len(spellings) + len(record.features):
        raise ValueError("a feature is missing")
    for label, kind, cuts in record.labels.ranges:
        are_in_order = len(cuts) == len(spellings[label]) - 1 and list(cuts) == sorted(cuts)
        if kind not in ("count", "measurement") or not are_in_order:
            raise ValueError("a label's ranges are malformed")
    modifiers = (record.inside and record.inside.modifiers) or ()
    if not {row.feature for row in modifiers} <= set(record.features):
        raise ValueError("a modifier is no feature")
    if not 0 <= record.n_words <= len(record.features):
        raise ValueError("there are more words than features")
    if record.stability_of not in ("edge", "factor"):
        raise ValueError("the kind of stability is unknown")
    highest = record.sets.max(axis=0, where=record.sets != GAP, initial=0)
    if (highest >= [len(spelling) for spelling in spellings]).any():
        raise ValueError("a label's value has no spelling")
    ends = [*findings.arcs, *findings.witnesses, *(edge.pair for edge in findings.group_edges)]
    signs = {edge.sign for edge in findings.group_edges}
    if not all(i < j for i, j in ends) or not signs <= {-1, 0, 1}:
        raise ValueError("an edge is malformed")
