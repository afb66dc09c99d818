"""The page's labels, pairs, factors and lines as plain values. Labels go by position."""

from typing import Any

import numpy as np

from ilf.data.label_values import is_on_off
from ilf.describe import cautions, lines, sizes
from ilf.describe.factors import sets_heading
from ilf.describe.labels import frequency_words
from ilf.describe.patterns import pattern_sentence
from ilf.describe.wording import Row, is_cut, on_name, percent, spell_set, values_of
from ilf.factors.result import Result
from ilf.report import style
from ilf.report.branches import tree_of
from ilf.report.cells import cells_of
from ilf.report.lettering import shown, text_width
from ilf.report.selection import Factor, subgroups_of

_MOST_SETS = 8
_MOST_FEATURES = 30
#: A set that fewer rows have could be one person's answers, and people pass the page on.
_FEWEST_ROWS_OF_A_SET = 5
#: Every pair of 400 labels. With more, the page holds the tests with the smallest p-values.
MOST_PAIRS = 79_800
#: The page holds the tables of values of this many pairs, which is all those of 45 labels, unless
#: they come to more than this many cells.
_MOST_CROSSTABS = 1000
_MOST_CELLS = 100_000
#: Enough that a number rounds on the page as it does in the library's own sentences.
_DIGITS = 6
_NUMBERS = (
    "p_value",
    "p_adjusted",
    "effect",
    "sign",
    "stability",
    "n_rows",
    "odds_ratio",
    "odds_ratio_low",
    "odds_ratio_high",
    "per_step",
    "observed",
    "expected",
)


def plain(number: float) -> float | str | None:
    """A rounded number for JSON, which has neither NaN nor infinity. Whole numbers stay whole."""
    if number != number:
        return None
    if number == np.inf:
        return "Infinity"
    return int(number) if number == int(number) else float(f"{number:.{_DIGITS}g}")


def labels_table(result: Result) -> list[dict[str, Any]]:
    frequencies = result.frequencies.to_numpy()
    radii = style.node_radius(frequencies, frequencies.max())
    schema = result.record.labels
    fits = result.label_fit.to_dict("records")
    return [
        {
            "name": str(label),
            "quoted": repr(label),
            "onName": repr(on_name(result, label)),
            "short": shown(label),
            "width": round(text_width(shown(label)), 1),
            "radius": round(radii[j], 2),
            "frequency": plain(frequencies[j]),
            "share": percent(frequencies[j]),
            "frequencyWords": frequency_words(result, label),
            "nValues": len(schema.spellings[j]),
            "isCut": is_cut(result, label),
            "step": sizes.step_sentence(result, label),
            "isOnOff": is_on_off(schema.spellings[j]),
            "isOrdered": not result.record.label_counts.is_unsigned[j],
            "features": list(map(str, result.boundaries[label])),
            "quotedFeatures": list(map(repr, result.boundaries[label])),
            "auc": plain(fits[j]["auc"]),
            "explained": plain(fits[j]["explained"]),
            "rows": fits[j]["n_rows"],
        }
        for j, label in enumerate(result.labels)
    ]


def pairs_table(result: Result) -> dict[str, Any]:
    """The tests by column, in the order of ``d.pairs``. ``kept`` lists them, if not all are.

    ``unjudged`` has a character for each pair: its place in ``reasons``, or a dash if judged.
    """
    pairs = result.pairs.assign(
        correlation=result.correlations.to_numpy()[np.triu_indices(len(result.labels), 1)]
    )
    kept = np.sort(np.argsort(pairs["p_value"].to_numpy(), kind="stable")[:MOST_PAIRS])
    is_judged = result.record.is_judged
    columns = {
        name: list(map(plain, pairs[name].iloc[kept].tolist()))
        for name in (*_NUMBERS, "correlation")
        if name in pairs
    }
    return {
        "kept": kept.tolist() if len(kept) < len(pairs) else None,
        "columns": columns,
        "unjudged": "".join(
            np.where(is_judged, "-", cautions.unjudged_reasons(result).astype(str))
        ),
        "reasons": cautions.UNJUDGED,
    }


def crosstabs(result: Result) -> dict[str, Any] | None:
    """The surest judged pairs' tables of values, by the labels' numbers, as ``"2,5"``."""
    if not result.has_crosstabs:
        return None
    surest = result.pairs[result.pairs["judged"]].nsmallest(_MOST_CROSSTABS, "p_value")
    tables = {}
    n_cells = 0
    for pair in zip(surest["source"], surest["target"], strict=True):
        # The panel is narrow, so the label with more values goes down.
        a, b = sorted(pair, key=lambda label: -len(values_of(result, label)))
        cells = cells_of(result, a, b)
        n_cells += cells.observed.size
        if n_cells > _MOST_CELLS:
            break
        tables[",".join(map(str, result.positions(pair)))] = {
            "ends": result.positions([a, b]),
            "down": cells.down,
            "across": cells.across,
            "observed": [list(map(plain, row)) for row in cells.observed.tolist()],
            "expected": [list(map(plain, row)) for row in cells.expected.tolist()],
            "shades": cells.shades.round(2).tolist(),
            "texts": sizes.value_sentences(result, a, b),
        }
    return tables


def modifiers_table(result: Result) -> dict[str, Any]:
    """The rows of `modifiers`, and a sentence for each tie and feature."""
    rows = [
        {
            "ends": result.positions([row["source"], row["target"]]),
            "feature": str(row["feature"]),
            "level": str(row["level"]),
            **{name: plain(row[name]) for name in _NUMBERS if name in row},
        }
        for row in result.modifiers.to_dict("records")
    ]
    sentences = [
        {
            "ends": result.positions([found.source, found.target]),
            "text": sizes.modification_sentence(result, found, "modifier.of_pair"),
        }
        for found in sizes.modifications(result)
    ]
    return {"rows": rows, "sentences": sentences}


def factor_facts(result: Result, factor: Factor) -> dict[str, Any]:
    """What a factor is at any level: its commonest label sets and its leading features."""
    members = result.positions(factor.labels)
    seen = result.complete_sets(members)
    n_rows = int(seen.counts.sum())
    n_common = min(int((seen.counts >= _FEWEST_ROWS_OF_A_SET).sum()), _MOST_SETS)
    sets = [
        {
            "on": list(map(str, spell_set(result.record.labels, members, seen.sets[k].tolist()))),
            "rows": int(seen.counts[k]),
            "share": percent(seen.counts[k] / n_rows),
        }
        for k in range(n_common)
    ]
    features = result.leading_features(factor.labels)
    return {
        "labels": members,
        "sets": sets,
        "setsHeading": sets_heading(result, len(seen.sets), n_rows, has_common=bool(sets)),
        "features": list(map(str, features[:_MOST_FEATURES])),
        "nFeatures": len(features),
    }


def factor_inside(result: Result, factor: Factor) -> dict[str, Any]:
    """A factor's named subgroups and its tree, where it has them."""
    if not result.has_inside or len(factor.labels) < 3:
        return {}
    tree = tree_of(result, factor)
    return {
        "subgroups": [
            {"name": name, "labels": result.positions(labels)}
            for name, labels in subgroups_of(result, factor)
            if name
        ],
        "tree": {
            "rows": [result.positions(labels) for labels in tree.rows],
            "captions": tree.captions,
            "brackets": [
                {
                    "path": np.round(path, 3).tolist(),
                    "gap": gap,
                    "loss": plain(round(loss, 3)),
                    "cut": cut,
                }
                for path, gap, loss, cut in tree.brackets
            ],
        },
    }


def patterns_table(result: Result) -> list[dict[str, Any]]:
    return [
        {
            "kind": pattern.kind,
            "label": pattern.label,
            "labels": [label for label in (pattern.label, *pattern.labels) if label is not None],
            "text": pattern_sentence(result, pattern),
        }
        for _, pattern in result.inside.patterns
    ]


def line_row(result: Result, line: Row) -> dict[str, Any]:
    """An edge or a direct link, with its own numbers. Its sentence is given from each end."""
    ends = (line["source"], line["target"])
    sentence = lines.link_sentence if line["is_link"] else lines.edge_sentence
    return {
        "ends": result.positions(ends),
        "isOfTriple": lines.is_of_triple(line),
        "isLink": line["is_link"],
        **{name: line[name] for name in ("stroke", "kind", "borderline")},
        **{name: plain(line[name]) for name in _NUMBERS if name in line},
        "remarks": lines.remarks(result, line),
        "texts": [sentence(result, line, start) for start in ends],
    }
