"""The plain causes of dependence within a factor, a sentence or two each."""

from collections.abc import Hashable, Iterable

import pandas as pd

from ilf._utils.text import counted, listing
from ilf.describe.sentences import say
from ilf.describe.wording import on_name, rough_percent
from ilf.factors.inside.rules import EXACT, Pattern
from ilf.factors.result import Result

#: Longer lists are counted, not named: of what a label excludes, and of anything else.
_MOST_EXCLUDED = 3
_MOST_NAMES = 8
#: A tendency raises all of its labels if no loading is below this. Set by eye.
_LEAST_LOADING = -0.05


def pattern_table(result: Result) -> pd.DataFrame:
    """The patterns, each with its sentence in ``text``."""
    texts = [pattern_sentence(result, pattern) for _, pattern in result.inside.patterns]
    return result.patterns.assign(text=pd.Series(texts, dtype=str))


def pattern_sentence(result: Result, pattern: Pattern) -> str:
    if pattern.kind == "shared_tendency":
        return _tendency(result, pattern)
    n_labels = len(pattern.labels)
    labels = listing(_names(result, pattern.labels), _MOST_NAMES)
    rows = counted(pattern.n_rows, "row")
    share = rough_percent(pattern.share)
    if pattern.kind in ("same", "exclusive"):
        return say(f"pattern.{pattern.kind}", labels=labels, rows=rows)
    if pattern.label is None:
        key = "pattern.exactly_one" if pattern.share == 1 else "pattern.mostly_one"
        labels = f"these {n_labels} labels" if n_labels > _MOST_NAMES else labels
        return say(key, labels=labels, share=share)
    label = listing(_names(result, [pattern.label]))
    if pattern.kind == "implies":
        return say("pattern.implies", label=label, labels=labels, rows=rows)
    key = "pattern.mostly_none"
    if pattern.share >= EXACT:
        key = "pattern.none" if pattern.share == 1 else "pattern.none_but_for_slips"
    labels = f"{n_labels} others" if n_labels > _MOST_EXCLUDED else labels
    meaning = say(key, label=label, labels=labels, share=share, rows=rows)
    return f"{meaning} {without_label(result, pattern.label)}"


def without_label(result: Result, label: int) -> str:
    """What becomes of a label's factor if that label is left out."""
    sizes = [len(part) for part in result.inside.without(label)]
    if len(sizes) == 1:
        return say("factor.stays", n=sizes[0])
    several = [str(size) for size in sizes if size > 1]
    parts = []
    if several:
        parts.append(f"{'factors' if several[1:] else 'a factor'} of {', '.join(several)} labels")
    if 1 in sizes:
        parts.append(counted(sizes.count(1), "lone label"))
    return say("factor.falls_apart", parts=" and ".join(parts))


def _tendency(result: Result, pattern: Pattern) -> str:
    loadings = result.loadings(pattern.labels)
    a, b = _names(result, loadings.abs().sort_values(ascending=False, kind="stable").index[:2])
    are_binary = result.record.seen.is_binary[list(pattern.labels)].all()
    is_plain = are_binary and loadings.min() > _LEAST_LOADING
    return say(
        "pattern.plain_tendency" if is_plain else "pattern.tendency",
        share=rough_percent(pattern.share),
        n=len(pattern.labels),
        a=repr(a),
        b=repr(b),
    )


def _names(result: Result, labels: Iterable[int]) -> list[Hashable]:
    return [on_name(result, label) for label in result.names(labels)]
