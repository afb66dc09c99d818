"""How large a tie is, which values go together, and what it changes with."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ilf._utils.text import p_text
from ilf.describe.sentences import say
from ilf.describe.wording import (
    Row,
    count_text,
    given_in,
    has,
    is_cut,
    on_name,
    row_noun,
    size_text,
    value_text,
    values_of,
)
from ilf.factors.result import Result

#: A sentence lists the odds ratios of a label of at most this many values.
_MOST_LISTED_VALUES = 8


class Modification(NamedTuple):
    """One tie and one feature that it changes with. ``levels`` gives its size at each level."""

    source: Hashable
    target: Hashable
    feature: Hashable
    p_adjusted: float
    levels: str


def ratio_sentence(result: Result, row: Row, a: Hashable, b: Hashable, condition: str) -> str:
    """The odds ratio in a row of `pairs` or `links`; nothing if it was not estimated."""
    if not has(row, "odds_ratio"):
        return ""
    key = "size.ratio"
    if row["per_step"]:
        if not _has_steps(result, a):
            a, b = b, a
        key = "size.steps_of_both" if _has_steps(result, b) else "size.steps_of_one"
    return say(
        key,
        a=repr(on_name(result, a)),
        b=repr(on_name(result, b)),
        condition=condition,
        size=size_text(row),
    )


def step_sentence(result: Result, label: Hashable) -> str:
    """What a step is for a count or a measurement; nothing for other labels."""
    if not (is_cut(result, label) and _has_steps(result, label)):
        return ""
    return say("size.ranges", label=repr(label), ranges="; ".join(values_of(result, label)))


def value_sentences(result: Result, a: Hashable, b: Hashable) -> list[str]:
    """Which values go together, for a pair with a label of several. The order does not matter."""
    a, b = sorted((a, b), key=lambda label: (-len(values_of(result, label)), str(label)))
    if not (result.has_crosstabs and _has_steps(result, a)):
        return []
    table = result.crosstab(a, b).dropna(subset="expected")
    if table.empty:
        return []
    return [_extreme_cells(result, table, a, b), *_ratios_by_value(result, table, a, b)]


def crosstab_rows(result: Result, a: Hashable, b: Hashable) -> list[list[str]]:
    """A pair's table of values as text, under a row of headings."""
    rows = [[str(a), str(b), "observed", "expected", "odds ratio (95%)"]]
    for cell in result.crosstab(a, b).to_dict("records"):
        values = [value_text(cell["source_value"]), value_text(cell["target_value"])]
        counts = [f"{cell['observed']:,.0f}", count_text(cell["expected"])]
        size = size_text(cell, "size.short") if has(cell, "odds_ratio") else ""
        rows.append([*values, *counts, size])
    return rows


def crosstab_caption(result: Result, a: Hashable, b: Hashable) -> str:
    """What the numbers of `crosstab_rows` are adjusted for and compared with."""
    first = result.crosstab(a, b).to_dict("records")[0]
    return say(
        "values.caption",
        row=row_noun(result),
        a=_spelled(a, first["source_value"]),
        b=_spelled(b, first["target_value"]),
        given=given_in(result),
    )


def modifications(result: Result) -> list[Modification]:
    """The rows of `modifiers`, gathered by tie and feature, surest first."""
    gathered: dict[tuple[Hashable, ...], list[Row]] = {}
    for row in result.modifiers.to_dict("records"):
        gathered.setdefault((row["source"], row["target"], row["feature"]), []).append(row)
    return [
        Modification(
            source=rows[0]["source"],
            target=rows[0]["target"],
            feature=rows[0]["feature"],
            p_adjusted=rows[0]["p_adjusted"],
            levels="; ".join(map(_at_level, rows)),
        )
        for rows in gathered.values()
    ]


def modification_sentence(result: Result, found: Modification, key: str) -> str:
    """``key`` is "modifier.of_pair" where the labels are already named, or "modifier.named"."""
    return say(
        key,
        a=repr(on_name(result, found.source)),
        b=repr(on_name(result, found.target)),
        feature=repr(found.feature),
        p=p_text(found.p_adjusted, "adjusted p"),
        levels=found.levels,
        given=given_in(result),
    )


def _has_steps(result: Result, label: Hashable) -> bool:
    return len(values_of(result, label)) > 2


def _at_level(row: Row) -> str:
    size = size_text(row, "size.short") if has(row, "odds_ratio") else say("size.unknown")
    if row["per_step"] and has(row, "odds_ratio"):
        size = say("size.per_step", size=size)
    return say("modifier.level", size=size, level=repr(row["level"]))


def _extreme_cells(result: Result, table: pd.DataFrame, a: Hashable, b: Hashable) -> str:
    """The cells with the largest and the smallest Pearson residual, (O - E) / √E."""
    table = table[table["expected"] > 0]
    residuals = (table["observed"] - table["expected"]) / np.sqrt(table["expected"])
    cells = table.to_dict("records")
    most, least = (
        say(
            "values.cell",
            a=_spelled(a, cell["source_value"]),
            b=_spelled(b, cell["target_value"]),
            observed=round(cell["observed"]),
            expected=count_text(cell["expected"]),
        )
        for cell in (cells[residuals.argmax()], cells[residuals.argmin()])
    )
    return say(
        "values.extremes", most=most, least=least, row=row_noun(result), given=given_in(result)
    )


def _ratios_by_value(result: Result, table: pd.DataFrame, a: Hashable, b: Hashable) -> list[str]:
    """Where b is binary: its odds at each value of a, against the first."""
    cells = table.dropna(subset="odds_ratio").to_dict("records")
    if _has_steps(result, b) or not 0 < len(cells) < _MOST_LISTED_VALUES:
        return []
    ratios = (
        say(
            "modifier.level",
            size=size_text(cell, "size.short"),
            level=_spelled(a, cell["source_value"]),
        )
        for cell in cells
    )
    text = say(
        "values.ratios",
        b=repr(on_name(result, b)),
        first=_spelled(a, table["source_value"].iloc[0]),
        ratios="; ".join(ratios),
        given=given_in(result),
    )
    return [text]


def _spelled(label: Hashable, value: object) -> str:
    return repr(f"{label}={value_text(value)}")
