"""The graph in other programs' formats."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd

from ilf._utils.errors import InputError, check_choice
from ilf._utils.files import PathLike, write_text
from ilf.describe.labels import doubts_about_lone
from ilf.factors.result import Result
from ilf.io.csv_text import to_csv_text
from ilf.report import style
from ilf.report.scene import edge_lines
from ilf.report.selection import Decomposed, select, subgroups_of

_GRAPHML_TYPES = {bool: "boolean", int: "long", float: "double"}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def export(d: Decomposed, path: PathLike) -> None:
    """Write the graph as ``.graphml``, ``.dot`` (or ``.gv``) or an edge ``.csv``, by the suffix.

    Nodes carry ``factor``, counted from 1, ``frequency``, the columns of ``d.label_fit``, any
    ``subgroup`` and, for a lone label that could not be judged, a ``doubt``. Edges carry the
    columns of ``d.edges``, with lists of names as JSON.

    Parameters
    ----------
    d : Decomposition
    path : str or path

    Examples
    --------
    >>> import ilf
    >>> d = ilf.decompose(None, [[0, 0, 1], [1, 1, 1]], test="exact")
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     export(d, f"{folder}/labels.graphml")
    """
    check_export_path(path)
    write_text(path, _WRITERS[Path(path).suffix.lower()](d.result))


def check_export_path(path: PathLike) -> None:
    """Refuse a file name that does not say which format is meant."""
    check_choice("An export's suffix", Path(path).suffix.lower(), SUFFIXES)


def _flat_edges(result: Result) -> pd.DataFrame:
    """The edges with one number or text in each cell."""
    edges = result.edges.copy()
    for column in ("witness", "blocks"):
        edges[column] = edges[column].map(
            lambda names: json.dumps(names, ensure_ascii=False), na_action="ignore"
        )
    edges["modifier"] = edges["modifier"].map(str, na_action="ignore")
    return edges


def _flat_graph(result: Result) -> nx.Graph:
    graph, hollow, subgroup = nx.Graph(), doubts_about_lone(result), {}
    if result.has_inside:
        groups = [
            group
            for factor in select(result)
            for group in subgroups_of(result, factor)
            if group.name
        ]
        subgroup = {label: group.name for group in groups for label in group.labels}
    for (label, node), fit in zip(
        result.graph.nodes.items(), result.label_fit.to_dict("records"), strict=True
    ):
        about = {"factor": node["factor"] + 1, "frequency": float(node["frequency"]), **fit}
        about |= {"subgroup": subgroup.get(label), "doubt": hollow.get(label)}
        graph.add_node(label, label=str(label), **_storable(about))
    for edge in _flat_edges(result).to_dict("records"):
        graph.add_edge(edge.pop("source"), edge.pop("target"), **_storable(edge))
    return graph


def _storable(values: dict[Any, Any]) -> dict[str, Any]:
    """Without what is missing or infinite, which readers of graph files spell in different ways."""
    return {name: value for name, value in values.items() if pd.notna(value) and value != np.inf}


def _csv(result: Result) -> str:
    edges = _flat_edges(result)
    edges.insert(
        2, "factor", [result.graph.nodes[label]["factor"] + 1 for label in edges["source"]]
    )
    return to_csv_text(edges)


def _graphml(result: Result) -> str:
    """Written here, since networkx spells booleans as Python does, which strict readers refuse."""
    graph = _flat_graph(result)
    root = ElementTree.Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    body = ElementTree.Element("graph", edgedefault="undirected")
    items = [("node", {"id": str(label)}, values) for label, values in graph.nodes.items()]
    for a, b, values in graph.edges(data=True):
        items.append(("edge", {"source": str(a), "target": str(b)}, values))
    keys = {}
    for tag, identity, values in items:
        item = ElementTree.SubElement(body, tag, identity)
        for name, value in values.items():
            key = name if tag == "node" else f"edge_{name}"  # both have an n_rows
            kind = _GRAPHML_TYPES.get(type(value), "string")
            keys[key] = {"id": key, "for": tag, "attr.name": name, "attr.type": kind}
            text = str(value).lower() if isinstance(value, bool) else str(value)
            ElementTree.SubElement(item, "data", key=key).text = text
    root.extend([*(ElementTree.Element("key", key) for key in keys.values()), body])
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    found = _NOT_IN_XML.search(text)
    if found:
        raise InputError(f"A name holds the character {found[0]!r}, which GraphML cannot store.")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def _dot(result: Result) -> str:
    graph = _flat_graph(result)
    lines = ["graph ilf {", "  overlap=false;", '  node [shape=box, style="rounded"];']
    for number, labels in enumerate(result.factors, 1):
        colour = style.factor_colour(number, len(labels))
        nodes = [
            # Graphviz reads entities in a label, so its ampersands are written as one.
            f"{_quoted(label)} "
            + _attributes(graph.nodes[label], label=str(label).replace("&", "&amp;"), color=colour)
            for label in labels
        ]
        if len(labels) > 1:
            inside = [f'label="Factor {number}";', f'color="{colour}";', *nodes]
            nodes = [f"subgraph cluster_{number} {{", *(f"  {line}" for line in inside), "}"]
        lines += [f"  {line}" for line in nodes]
    for line in edge_lines(result).to_dict("records"):
        a, b, stroke = line["source"], line["target"], line["stroke"]
        look = {
            "color": style.STROKES[stroke].colour,
            "penwidth": round(float(style.edge_width(line["effect"], 1.0)), 2),
            "style": {"block": "dotted", "less": "dashed"}.get(stroke, "solid"),
        }
        lines.append(f"  {_quoted(a)} -- {_quoted(b)} {_attributes(graph.edges[a, b], **look)}")
    return "\n".join([*lines, "}\n"])


def _attributes(values: dict[str, Any], **more: Any) -> str:
    return f"[{', '.join(f'{name}={_quoted(value)}' for name, value in (values | more).items())}];"


def _quoted(value: Any) -> str:
    escaped = str(value).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'


_WRITERS: dict[str, Callable[[Result], str]] = {
    ".graphml": _graphml,
    ".dot": _dot,
    ".gv": _dot,
    ".csv": _csv,
}
SUFFIXES = tuple(_WRITERS)
