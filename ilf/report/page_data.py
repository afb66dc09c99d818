"""What the page's script shows, as plain values.

Every stop of the slider is a cut that the decomposition itself made, so the script decides nothing.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from ilf.factors import Decomposition
from ilf.factors.wording import counted
from ilf.report import style
from ilf.report.layout import lay_out
from ilf.report.lettering import shown, text_width
from ilf.report.selection import leading_features, select

_LEVELS = (1e-20, 1e-10, 1e-6, 1e-4, 1e-3, 0.01, 0.05, 0.1, 0.2, 0.5)
_MOST_SETS, _MOST_FEATURES, _MOST_ADDED_EDGES = 8, 30, 5000


def page_data(d: Decomposition) -> dict[str, Any]:
    """Labels, factors and edges, each listed once, and the stops that refer to them by position."""
    cuts = _cuts(d)
    position = {label: j for j, label in enumerate(d.labels)}
    factors = _numbered([factor for cut in cuts for factor in cut.factors])
    # The result's own rows come first, as only they can have a stability.
    edges = pd.concat([d.edges, *(cut.edges for cut in cuts)])
    edges = edges.drop_duplicates(["source", "target", "kind"]).sort_values(
        "p_value", kind="stable"
    )
    edge_numbers = _numbered(_edge_keys(edges))
    pictures: dict[tuple[int, ...], dict[str, Any]] = {}
    stops = []
    for cut in cuts:
        own_edges = tuple(sorted(edge_numbers[key] for key in _edge_keys(cut.edges)))
        if own_edges not in pictures:
            pictures[own_edges] = _picture(cut, position)
        stops.append(
            {
                "alpha": cut.settings["alpha"],
                "headline": headline(cut),
                "rare": [position[label] for label in cut.too_rare],
                "factors": [factors[factor] for factor in cut.factors],
                "colours": [factor.colour for factor in select(cut)],
                "edges": own_edges,
                "leastOpacity": style.least_opacity(len(own_edges)),
                **pictures[own_edges],
            }
        )
    widths = style.edge_width(edges["effect"].to_numpy(), d.edges["effect"].max())
    return {
        "rows": d.n_rows,
        "labels": _labels(d),
        "factors": [_factor(d, factor, position) for factor in factors],
        "edges": [_edge(edge, position) for edge in edges.assign(width=widths).to_dict("records")],
        "stops": stops,
        "own": cuts.index(d),
        "signs": {
            sign: {"words": words, "colour": style.SIGN_COLOURS[sign]}
            for sign, words in style.SIGN_WORDS.items()
        },
        "fontSize": style.FONT_SIZE,
    }


def headline(d: Decomposition) -> str:
    """The result in a sentence or two, for a reader who does not know the theory."""
    sizes = [len(factor) for factor in d.factors if len(factor) > 1]
    n_labels, n_lone = len(d.labels), len(d.factors) - len(sizes)
    given = "Once the features are known" if d.feature_names else "With no features to go by"
    if n_labels == 1:
        return "There is only one label, so there is nothing for it to depend on."
    if not sizes:
        return f"{given}, no dependence was found among the {n_labels:,} labels: each stands alone."
    who = f"{sum(sizes):,} of the {n_labels:,}" if n_lone else f"all {n_labels:,}"
    span = f"{sizes[0]:,}" if sizes[0] == sizes[-1] else f"{sizes[-1]:,} to {sizes[0]:,}"
    groups = f"{len(sizes):,} separate groups of {span} labels" if sizes[1:] else "one group"
    rest = f" That leaves {counted(n_lone, 'label')} standing alone." if n_lone else ""
    return f"{given}, {who} labels still depend on others. They form {groups}.{rest}"


def _cuts(d: Decomposition) -> list[Decomposition]:
    if not d.recuttable or d.settings["test"] == "exact":
        return [d]
    own = d.settings["alpha"]
    cuts = [d if alpha == own else d.cut(alpha) for alpha in sorted({*_LEVELS, own})]
    return [cut for cut in cuts if len(cut.edges) <= len(d.edges) + _MOST_ADDED_EDGES]


def _numbered(items: list[Any]) -> dict[Any, int]:
    return {item: number for number, item in enumerate(dict.fromkeys(items))}


def _edge_keys(edges: pd.DataFrame) -> list[tuple[Any, ...]]:
    return list(zip(edges["source"], edges["target"], edges["kind"], strict=True))


def _picture(d: Decomposition, position: dict[Hashable, int]) -> dict[str, Any]:
    layout = lay_out(d, select(d), aspect=1.4)
    order = np.argsort([position[label] for label in layout.labels])
    return {
        "size": layout.size,
        "nodes": layout.nodes[order].round(1).tolist(),
        "offsets": (layout.names - layout.nodes)[order].round(1).tolist(),
        "panels": [panel._asdict() for panel in layout.panels],
    }


def _labels(d: Decomposition) -> list[dict[str, Any]]:
    radii = style.node_radius(d.frequencies.to_numpy(), d.frequencies.max())
    return [
        {
            "name": str(label),
            "short": shown(label),
            "width": round(text_width(shown(label)), 1),
            "frequency": frequency,
            "radius": round(radius, 2),
        }
        for label, frequency, radius in zip(d.labels, d.frequencies, radii, strict=True)
    ]


def _factor(
    d: Decomposition, labels: tuple[Hashable, ...], position: dict[Hashable, int]
) -> dict[str, Any]:
    sets, features = d.label_sets(labels), leading_features(d, labels)
    return {
        "labels": [position[label] for label in labels],
        "sets": [
            {"on": [position[label] for label in on], "rows": rows}
            for on, rows in sets.head(_MOST_SETS).itertuples(index=False)
        ],
        "nSets": len(sets),
        "features": list(map(str, features[:_MOST_FEATURES])),
        "nFeatures": len(features),
    }


def _edge(edge: dict[Any, Any], position: dict[Hashable, int]) -> dict[str, Any]:
    def names(group: tuple[Hashable, ...]) -> str:
        rest = f" and {len(group) - 6} more" if len(group) > 6 else ""
        return ", ".join(map(str, group[:6])) + rest

    remarks = []
    if edge["kind"] == "dag":
        remarks.append("joined by the DAG, with no test of their own")
    if edge["kind"] == "block":
        remarks.append("between the groups ({}) and ({})".format(*map(names, edge["blocks"])))
    if edge["witness"]:
        remarks.append(f"also given {names(edge['witness'])}")
    if edge["modifier"] is not None:
        remarks.append(f"changes with {edge['modifier']}")
    if pd.notna(stability := edge.get("stability")):
        remarks.append(f"in one factor in {stability:.0%} of resamples")
    numbers = {key: edge[key] for key in ("p_value", "p_adjusted", "effect", "width")}
    return {
        "ends": [position[edge["source"]], position[edge["target"]]],
        "sign": edge["sign"],
        "kind": edge["kind"],
        "remarks": "; ".join(remarks),
        **{key: float(f"{x:.3g}") if np.isfinite(x) else None for key, x in numbers.items()},
    }
