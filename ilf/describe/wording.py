"""How numbers and labels are written into sentences."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from ilf._utils.text import p_text
from ilf.data.label_values import is_on_off
from ilf.data.labels import LabelSchema
from ilf.describe.sentences import GIVEN, Given, say
from ilf.factors.result import Result

#: A row of one of a result's frames.
Row = Mapping[Any, Any]


def given_in(result: Result) -> Given:
    """What a result's labels were really conditioned on."""
    if result.record.is_given_probabilities:
        return GIVEN["probabilities"]
    return GIVEN["features" if result.feature_names else "nothing"]


def row_noun(result: Result) -> str:
    """Observed and expected counts use the weights, scaled to a mean of 1."""
    return "weighted row" if result.record.is_weighted else "row"


def values_of(result: Result, label: Hashable) -> tuple[Any, ...]:
    return result.record.labels.spellings[result.position[label]]


def is_cut(result: Result, label: Hashable) -> bool:
    """Whether a label is a count or a measurement, whose values are ranges."""
    return bool(result.record.labels.is_cut[result.position[label]])


def value_text(value: Any) -> str:
    """A gap turns a column of whole numbers into floats, which should not show."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def on_name(result: Result, label: Hashable) -> Hashable:
    """A label of two values that are not just off and on goes by the value that counts as on."""
    values = values_of(result, label)
    if len(values) == 2 and not is_on_off(values):
        return f"{label}={value_text(values[1])}"
    return label


def spell_set(schema: LabelSchema, labels: list[int], codes: list[int]) -> tuple[Hashable, ...]:
    """The labels that are on, and ``"name=value"`` for each that is not just on or off."""
    parts: list[Hashable] = []
    for label, code in zip(labels, codes, strict=True):
        name = schema.names[label]
        values = schema.spellings[label]
        if not is_on_off(values):
            parts.append(f"{name}={values[code]}")
        elif code:
            parts.append(name)
    return tuple(parts)


def label_set_table(result: Result, labels: Any) -> pd.DataFrame:
    """Some labels' code book, with each set spelled out."""
    members = result.positions(labels)
    seen = result.complete_sets(members)
    on = [spell_set(result.record.labels, members, values) for values in seen.sets.tolist()]
    return pd.DataFrame({"labels": on, "rows": seen.counts.astype(int)}).rename_axis("code")


def has(row: Row, column: str) -> bool:
    """Whether a row holds a number there."""
    return not math.isnan(row.get(column, math.nan))


def numbers_text(result: Result, test: Row) -> str:
    """``p = 0.001, adjusted p = 0.02, effect 0.31``, as far as a test has them."""
    parts = []
    if has(test, "p_value"):
        parts += [p_text(test["p_value"]), p_text(test["p_adjusted"], "adjusted p")]
    if has(test, "effect"):
        parts.append(say("numbers.effect", effect=f"{test['effect']:.2f}"))
    if has(test, "stability"):
        parts.append(say(stability_key(result), share=rough_percent(test["stability"])))
    return ", ".join(parts)


def stability_key(result: Result) -> str:
    """Files of format versions 1 and 2 counted the resamples that had a pair in one factor."""
    is_of_edge = result.record.stability_of == "edge"
    return "numbers.stability_of_edge" if is_of_edge else "numbers.stability_of_factor"


def size_text(row: Row, key: str = "size.interval") -> str:
    """A row's odds ratio with its interval. An empty cell leaves only one bound."""
    low = ratio_text(row["odds_ratio_low"])
    high = ratio_text(row["odds_ratio_high"])
    if math.isinf(row["odds_ratio"]):
        return say("size.at_least", low=low)
    if row["odds_ratio"] == 0:
        return say("size.at_most", high=high)
    return say(key, ratio=ratio_text(row["odds_ratio"]), low=low, high=high)


def ratio_text(ratio: float) -> str:
    """As papers give an odds ratio: 0.037, 0.37, 3.70, 37.0, 370."""
    if math.isinf(ratio):
        return "infinity"
    if ratio < 0.0995:
        return f"{ratio:.2g}"
    if ratio < 9.995:
        return f"{ratio:.2f}"
    return f"{ratio:.1f}" if ratio < 99.95 else f"{ratio:,.0f}"


def count_text(count: float) -> str:
    """A number of rows that need not be whole: 0.042, 4.2, 42, 4,200."""
    return f"{count:.2g}" if count < 9.95 else f"{count:,.0f}"


def rough_percent(share: float) -> str:
    """In whole percent, but never rounded up to 100%."""
    return f"{min(share, 0.99) if share < 1 else 1:.0%}"


def percent(share: float) -> str:
    """To two digits. Near 100%, the digits that matter are those of the remainder."""
    if share < 0.99:
        rounded = float(f"{100 * share:.2g}")
    else:
        rounded = 100 - float(f"{100 - 100 * share:.2g}")
    return f"{rounded:.8f}".rstrip("0").removesuffix(".") + "%"
