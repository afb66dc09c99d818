import json
import shutil
import subprocess
from xml.etree import ElementTree

import networkx as nx
import pandas as pd
import pytest

import ilf
from ilf.io.formats import read_cells
from tests.report.made_up import AWKWARD, awkward, chains, decomposition


def test_graphml_holds_the_whole_graph(tmp_path):
    d = awkward()
    d.export(tmp_path / "g.graphml")
    graph = nx.read_graphml(tmp_path / "g.graphml")
    assert tuple(graph) == AWKWARD
    assert set(map(frozenset, graph.edges)) == set(map(frozenset, d.graph.edges))
    assert [factor for _, factor in graph.nodes("factor")] == [1, 1, 1, 1, 2, 2, 3, 4]
    edge = graph.edges["=1+1", '"q"']
    assert (edge["p_value"], edge["effect"], edge["sign"]) == (pytest.approx(5e-4), 0.3, -1)
    blocks = json.loads(graph.edges[AWKWARD[0], "=1+1"]["blocks"])
    assert blocks == [list(AWKWARD[:2]), list(AWKWARD[2:4])]


def test_a_strict_reader_takes_the_graphml_with_its_types(tmp_path):
    rustworkx = pytest.importorskip("rustworkx")
    d = chains()
    d.export(tmp_path / "g.graphml")
    ids = [key.get("id") for key in ElementTree.parse(tmp_path / "g.graphml").iterfind("{*}key")]
    assert len(ids) == len(set(ids))
    (graph,) = rustworkx.read_graphml(str(tmp_path / "g.graphml"))
    assert [node["label"] for node in graph.nodes()] == list(d.labels)
    assert graph.num_edges() == len(d.edges)
    for a, b, values in graph.weighted_edge_list():
        ours = d.graph.edges[d.labels[a], d.labels[b]]
        assert {name: (values[name], type(values[name])) for name in ours} == {
            name: (value, type(value)) for name, value in ours.items()
        }


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_shows_each_name_as_it_is(tmp_path):
    d = awkward()
    d.export(tmp_path / "g.dot")
    done = subprocess.run(["dot", "-Tsvg", tmp_path / "g.dot"], capture_output=True, check=True)
    root = ElementTree.fromstring(done.stdout)
    assert {text.text for text in root.iterfind(".//{*}g[@class='node']/{*}text")} == set(AWKWARD)
    assert len(root.findall(".//{*}g[@class='edge']")) == len(d.edges)


def test_the_edge_csv_holds_no_formula_and_reads_back(tmp_path):
    d = awkward()
    d.export(tmp_path / "e.csv")
    raw = pd.read_csv(tmp_path / "e.csv")
    assert "'=1+1" in set(raw["source"]) and "=1+1" not in {*raw["source"], *raw["target"]}
    assert raw["p_adjusted"].tolist() == pytest.approx(d.edges["p_adjusted"].tolist())
    ends = ["source", "target"]
    assert read_cells(tmp_path / "e.csv")[ends].to_numpy().tolist() == d.edges[ends].values.tolist()


@pytest.mark.parametrize("arcs", [[], [(0, 1)]])
def test_no_edges_or_untested_ones_are_exported(arcs, tmp_path):
    d = decomposition([0, 1, 2], {}, arcs=arcs)
    for name in ("g.graphml", "g.dot", "g.csv"):
        d.export(tmp_path / name)
        assert "nan" not in (tmp_path / name).read_text().lower()
    assert len(nx.read_graphml(tmp_path / "g.graphml").edges) == len(arcs)
    assert len(pd.read_csv(tmp_path / "g.csv")) == len(arcs)
    assert (tmp_path / "g.dot").read_text().count(" -- ") == len(arcs)


def test_what_cannot_be_written_is_refused(tmp_path):
    with pytest.raises(ilf.InputError, match="suffix must be one of"):
        awkward().export(tmp_path / "g.gexf")
    with pytest.raises(ilf.InputError, match="GraphML cannot store"):
        decomposition(["a\x07", "b"], {}).export(tmp_path / "g.graphml")
    assert not list(tmp_path.iterdir())
