"""The page's labels, pairs, factors and lines as plain values. Labels go by position."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from ilf.data.label_values import is_on_off
from ilf.describe.inside import pattern_table
from ilf.describe.wording import label_set_table
from ilf.factors.result import Result
from ilf.report import style
from ilf.report.branches import tree_of
from ilf.report.lettering import shown, text_width
from ilf.report.page_words import line_remarks
from ilf.report.selection import Factor, subgroups_of

Positions = dict[Hashable, int]

_MOST_SETS, _MOST_FEATURES = 8, 30
#: Every pair of 400 labels. With more, the page holds the tests with the smallest p-values.
MOST_PAIRS = 79_800
_ROUNDED = (
    *("p_value", "p_adjusted", "effect", "stability"),
    *("odds_ratio", "odds_ratio_low", "odds_ratio_high"),
)
_COUNTED = ("sign", "n_rows", "observed", "expected")


def plain(number: float, digits: int = 3) -> float | str | None:
    """A rounded number for JSON, which has neither NaN nor infinity."""
    if number != number:
        return None
    return "Infinity" if number == np.inf else float(f"{number:.{digits}g}")


def labels_table(result: Result) -> list[dict[str, Any]]:
    radii = style.node_radius(result.frequencies.to_numpy(), result.frequencies.max())
    fits, spellings = result.label_fit, result.record.labels.spellings
    return [
        {
            "name": str(label),
            "short": shown(label),
            "width": round(text_width(shown(label)), 1),
            "radius": round(radii[j], 2),
            "frequency": plain(result.frequencies.iloc[j], 9),
            "values": None if is_on_off(spellings[j]) else list(map(str, spellings[j])),
            "features": list(map(str, result.boundaries[label])),
            "auc": plain(fit.auc),
            "explained": plain(fit.explained),
            "rows": plain(fit.n_rows, 12),
        }
        for j, (label, fit) in enumerate(zip(result.labels, fits.itertuples(), strict=True))
    ]


def pairs_table(result: Result) -> dict[str, Any]:
    """The tests by column, in the order of ``d.pairs``. ``kept`` lists them, if not all are."""
    pairs = result.pairs
    kept = np.sort(np.argsort(pairs["p_value"].to_numpy(), kind="stable")[:MOST_PAIRS])
    correlations = result.correlations.to_numpy()[np.triu_indices(len(result.labels), 1)]
    columns: dict[str, list[Any]] = {"correlation": list(map(plain, correlations[kept].round(2)))}
    for name in pairs.columns.intersection(list(_ROUNDED)):
        columns[name] = list(map(plain, pairs[name].iloc[kept].tolist()))
    for name in pairs.columns.intersection(list(_COUNTED)):
        columns[name] = [
            round(x) if x >= 10 else plain(x, 2) for x in pairs[name].iloc[kept].tolist()
        ]
    return {
        "kept": kept.tolist() if len(kept) < len(pairs) else None,
        "columns": columns,
        "unjudged": np.packbits(~pairs["judged"].to_numpy()).tobytes().hex(),
    }


def factor_facts(result: Result, factor: Factor, position: Positions) -> dict[str, Any]:
    """What a factor is at any level: its commonest label sets and its leading features."""
    sets, features = label_set_table(result, factor.labels), result.leading_features(factor.labels)
    return {
        "labels": positions(factor.labels, position),
        "sets": [
            {"on": list(map(str, on)), "rows": rows}
            for on, rows in sets[["labels", "rows"]].head(_MOST_SETS).itertuples(index=False)
        ],
        "nSets": len(sets),
        "setRows": int(sets["rows"].sum()),
        "features": list(map(str, features[:_MOST_FEATURES])),
        "nFeatures": len(features),
    }


def factor_inside(result: Result, factor: Factor, position: Positions) -> dict[str, Any]:
    """A factor's named subgroups and its tree, where it has them."""
    if not result.has_inside or len(factor.labels) < 3:
        return {}
    tree = tree_of(result, factor)
    return {
        "subgroups": [
            {"name": name, "labels": positions(labels, position)}
            for name, labels in subgroups_of(result, factor)
            if name
        ],
        "tree": {
            "rows": [positions(labels, position) for labels in tree.rows],
            "captions": tree.captions,
            "brackets": [
                {
                    "path": np.round(path, 3).tolist(),
                    "gap": gap,
                    "loss": plain(round(loss, 3), 6),
                    "cut": cut,
                }
                for path, gap, loss, cut in tree.brackets
            ],
        },
    }


def patterns_table(result: Result, position: Positions) -> list[dict[str, Any]]:
    return [
        {"text": text, "labels": positions([label] * (label is not None) + [*labels], position)}
        for label, labels, text in pattern_table(result)[["label", "labels", "text"]].itertuples(
            index=False
        )
    ]


def line_row(
    line: dict[Any, Any], position: Positions, values: dict[Hashable, tuple[Any, ...]]
) -> dict[str, Any]:
    """An edge or a direct link."""
    return {
        "ends": positions([line["source"], line["target"]], position),
        **{name: line[name] for name in ("stroke", "kind", "borderline")},
        **{name: plain(line[name]) for name in ("p_value", "p_adjusted", "effect")},
        "isLink": line["is_link"],
        "remarks": line_remarks(line, values),
    }


def positions(labels: Iterable[Hashable], position: Positions) -> list[int]:
    return [position[label] for label in labels]
