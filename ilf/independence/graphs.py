"""A user's DAG, from networkx, pgmpy or a BIF file, matched to the variables."""

import os
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import networkx as nx

from ilf._utils.errors import InputError
from ilf._utils.settings import check_pgmpy
from ilf._utils.text import listing
from ilf.data.sample import Sample
from ilf.io.source import decode, read_bytes, split_lines


def numbered_dag(dag: Any, variables: Sample) -> nx.DiGraph:
    """The DAG over the variables' numbers. Nodes that are no column get the numbers after them.

    Those are hidden variables. A feature that is no node is independent of everything.
    """
    graph = _read_bif(Path(dag).expanduser()) if isinstance(dag, str | os.PathLike) else dag
    if not isinstance(graph, nx.DiGraph):
        raise InputError(
            "The DAG must be a directed networkx or pgmpy graph, or the path of a BIF file, "
            f"not {type(dag).__name__}."
        )
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [arc[0] for arc in nx.find_cycle(graph)]
        raise InputError(f"The graph is not a DAG: it has a cycle through {listing(cycle)}.")
    names = _node_names(variables)
    nodes = {str(node): node for node in graph}
    hidden = sorted(nodes.keys() - set(names))
    absent = [name for name in names if name not in nodes]
    if absent_labels := [name for name in names[: variables.n_labels] if name not in nodes]:
        raise InputError(
            f"The DAG has no node for the label {listing(absent_labels)}. "
            f"Its nodes are {listing(nodes)}."
        )
    declared = set(map(str, getattr(graph, "latents", ())))
    if absent and (stray := [name for name in hidden if name not in declared]):
        raise InputError(
            f"The DAG has no node for the feature {listing(absent)}, and the data no column for "
            f"the node {listing(stray)}. Make the names agree, or drop those features."
        )
    number = {name: v for v, name in enumerate([*names, *hidden])}
    numbered = nx.DiGraph()
    numbered.add_nodes_from(number.values())
    numbered.add_edges_from((number[str(u)], number[str(v)]) for u, v in graph.edges())
    return numbered


def _node_names(variables: Sample) -> list[str]:
    """Unnamed columns are counted through: labels first, then features."""
    names: tuple[Hashable, ...] = variables.names
    if names == (*range(variables.n_labels), *range(len(variables.feature_indices))):
        names = tuple(range(len(names)))
    text = list(map(str, names))
    if shared := sorted(set(text[: variables.n_labels]) & set(text[variables.n_labels :])):
        raise InputError(
            f"A label and a feature are both named {listing(shared)}, so a DAG cannot tell them "
            "apart. Rename one."
        )
    return text


def _read_bif(path: Path) -> nx.DiGraph:
    check_pgmpy("Reading a BIF file")
    from pgmpy.readwrite import BIFReader

    try:
        lines = split_lines(decode(read_bytes(path), None, []))
        # pgmpy ends a block only at "}\n", and drops one that has none.
        reader = BIFReader(string="".join(line.rstrip() + "\n" for line in lines))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (LookupError, AttributeError, ValueError, TypeError) as error:
        raise InputError(f"{path} is not a BIF file, or is damaged ({error!r}).") from error
    if not reader.variable_names:
        raise InputError(f"{path} is not a BIF file: it declares no variable.")
    if lost := [name for name in reader.variable_names if name not in reader.variable_parents]:
        raise InputError(f"{path} has no probability table for {listing(lost)}.")
    graph = nx.DiGraph(map(tuple, reader.variable_edges))
    graph.add_nodes_from(reader.variable_names)
    return graph
