"""Direct links, subgroups, trees and sizes, in figures, the page and exports."""

import re
from functools import cache
from itertools import combinations, permutations
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import EllipseCollection, LineCollection

import ilf
from ilf.report import branches
from ilf.report.layout import lay_out
from ilf.report.parts_placement import place_in_boxes
from ilf.report.placement import Network
from ilf.report.scene import compose
from ilf.report.selection import select
from tests.report.made_up import chains, tangled
from tests.report.reading import DRAWN_LINES, answers, collisions, drawn, slide_to, texts, words

SAMPLES = Path(__file__).parents[1] / "samples"


@cache
def one_tag_a_row():
    """Synthetic: seven tags that mostly exclude each other, and one that says that none applies."""
    rng = np.random.default_rng(0)
    tags = np.eye(8, dtype=bool)[rng.integers(8, size=3000), :7] | (rng.random((3000, 7)) < 0.01)
    Y = pd.DataFrame(tags, columns=list("abcdefg")).assign(nothing=~tags.any(axis=1))
    return ilf.decompose(rng.normal(size=(3000, 1)), Y, n_jobs=1)


def joined_in(ax, d):
    """The pairs of labels that a figure draws a line between."""
    nodes = next(c for c in ax.collections if isinstance(c, EllipseCollection)).get_offsets()
    names = [word for word in words(ax) if word in d.labels]
    at = dict(zip(map(tuple, nodes.tolist()), names, strict=True))
    lines = [s for c in ax.collections if isinstance(c, LineCollection) for s in c.get_segments()]
    pairs = {frozenset(at.get(tuple(end)) for end in line) for line in lines}
    return {pair for pair in pairs if None not in pair}


def pairs_of(table):
    return set(map(frozenset, table[["source", "target"]].to_numpy()))


def test_a_dense_factor_is_drawn_by_its_links_unless_all_edges_are_asked_for():
    d = chains()
    assert len(d.edges) > 2 * len(d.links) and list(map(len, d.subgroups)) == [3, 3, 3, 3, 2]
    usual, every, links = drawn(d), drawn(d, all_edges=True), drawn(d, "links")
    assert joined_in(usual, d) == joined_in(links, d) == pairs_of(d.links)
    assert joined_in(every, d) == pairs_of(d.edges)
    key = " ".join(words(usual))
    assert f"Factor 1: {len(d.links) - 1} direct links, in place of {len(d.edges) - 1} edges" in key
    assert "Subgroup 1.2" in key and "Other factors: every edge." in key
    assert f"{len(d.links)} direct links" in " ".join(words(links))
    assert not re.search("direct|Subgroup", " ".join(words(every)))


@pytest.mark.parametrize("kind", ["graph", "tree", "heatmap"])
def test_no_two_texts_collide(kind):
    assert collisions(drawn(chains(), kind)) == []


def test_each_subgroup_lies_in_its_own_box():
    d = chains()
    layout = lay_out(d.result, compose(d.result, select(d.result)), 1.4)
    for panel, subgroup in zip(layout.subgroups, d.subgroups[:4], strict=True):
        corner, size = np.reshape(panel.box, (2, 2))
        is_inside = ((corner < layout.nodes) & (layout.nodes < corner + size)).all(axis=1)
        assert set(np.compress(is_inside, layout.labels)) == set(subgroup)


def test_boxes_hold_single_labels_and_labels_with_no_link():
    network = Network(np.array([[0, 1], [1, 40]]), np.ones(2), np.full(41, 3.0), np.full(41, 30.0))
    parts = {"many": np.arange(38), "two": np.array([38, 39]), "one": np.array([40])}
    names = place_in_boxes(network, parts, 40, 1.4).names
    assert all((np.abs(a - b) >= [30, 9]).any() for a, b in combinations(names, 2))


def test_the_tree_and_the_heatmap_follow_the_splits():
    d = chains()
    root = d.splits.iloc[0]
    order = [*root["left"], *root["right"]]
    tree = drawn(d, "tree")
    for ax in tree, drawn(d, "heatmap"):
        assert [word for word in words(ax) if word in d.labels][:12] == order
    heights = {text.get_text(): text.get_position()[1] for text in tree.texts}
    losses = {t.get_text(): t for t in tree.texts if t.get_weight() == "bold"}
    for split in d.splits[d.splits["cut"]].itertuples():
        height = losses[f"{split.loss:.3f}"].get_position()[1]
        assert heights[split.left[-1]] < height < heights[split.right[0]]


def test_a_large_tree_has_a_row_for_each_subgroup(monkeypatch):
    monkeypatch.setattr(branches, "MOST_LEAVES", 10)
    d = chains()
    tree = branches.tree_of(d.result, select(d.result)[0])
    assert set(map(frozenset, tree.rows)) == set(map(frozenset, d.subgroups[:4]))
    assert sorted(bracket.gap for bracket in tree.brackets) == [1, 2, 3]
    assert {bracket.loss for bracket in tree.brackets} == set(d.splits["loss"][d.splits["cut"]])


@pytest.mark.parametrize("kind", ["graph", "tree"])
def test_lone_labels_never_crowd_out_the_result(kind):
    d = tangled(200, 30)
    lone = [factor[0] for factor in d.factors if len(factor) == 1]
    named = set(re.split("[, ]+", " ".join(words(drawn(d, kind))))) & set(lone)
    assert named == set(d.frequencies[lone].nlargest(12).index) and len(lone) > 100
    assert f"On their own: the 3 commonest of {len(lone)}" in words(drawn(d, kind, max_labels=3))


@pytest.mark.parametrize("kind", ["links", "tree"])
def test_a_result_without_an_inside_is_drawn_and_says_what_it_lacks(kind):
    d = ilf.Decomposition.load(SAMPLES / "release-0.1" / "composition.json")
    text = " ".join(words(drawn(d, kind)))
    assert "format version 1" in text and all(label in text for label in d.labels)


def test_exports_name_subgroups_and_mark_direct_links(tmp_path):
    d = chains()
    d.export(tmp_path / "g.graphml")
    graph = nx.read_graphml(tmp_path / "g.graphml")
    assert {label for label, name in graph.nodes("subgroup") if name == "1.2"} == {*d.subgroups[1]}
    direct = {frozenset(edge) for *edge, is_direct in graph.edges(data="direct") if is_direct}
    assert direct == pairs_of(d.links)


def test_the_page_draws_links_and_switches_to_all_edges(show):
    d = chains()
    page = show(d)
    assert page.evaluate(DRAWN_LINES) == len(d.links) and "direct links" in page.inner_text("#key")
    assert texts(page, "#choices h4")[:2] == ["Subgroup 1.1", "Subgroup 1.2"]
    root = d.splits.iloc[0]
    assert texts(page, ".leaf") == [*root["left"], *root["right"]]
    assert set(texts(page, ".loss.cut")) == {f"{x:.3f}" for x in d.splits["loss"][d.splits["cut"]]}
    assert f"come down to {len(d.links) - 1} direct links" in page.text_content("#findings")
    page.check("#all-edges")
    assert page.evaluate(DRAWN_LINES) == len(d.edges) and "direct" not in page.inner_text("#key")
    assert page.url.endswith("#edges=all")
    slide_to(page, 1e-20)
    assert page.evaluate(DRAWN_LINES) == len(d.cut(1e-20).edges)
    assert page.evaluate("window.hacked") is None


def test_the_page_says_what_a_pair_is_linked_through_and_how_strongly(show):
    d = chains()
    direct, indirect = answers(show(d), d, ["uv", "uy"])
    assert "linked directly: they still depend" in direct
    assert "depend through 'v', then 'w', then 'x'." in indirect
    pair = d.graph.edges["u", "y"]
    shown = re.search(r"([\d.]+) \(95% interval ([\d.]+) to ([\d.]+)\)", indirect).groups()
    ratios = [pair[name] for name in ("odds_ratio", "odds_ratio_low", "odds_ratio_high")]
    assert list(map(float, shown)) == pytest.approx(ratios, abs=0.006)
    assert f"{pair['observed']:,.0f} rows, against {pair['expected']:.0f} expected" in indirect


def test_a_label_for_none_of_the_others_is_described_and_its_lines_wait_until_asked_for(show):
    d = one_tag_a_row()
    ax = drawn(d)
    assert not any("nothing" in pair for pair in joined_in(ax, d)) and joined_in(ax, d)
    assert d.patterns["text"][0] in " ".join(words(ax)) and "Not drawn: 7 " in " ".join(words(ax))
    assert joined_in(drawn(d, all_edges=True), d) == pairs_of(d.edges)
    page = show(d)
    assert d.patterns["text"][0] in page.text_content("#findings")
    assert texts(page, "#patterns li") == d.patterns["text"].tolist()
    n_lines = page.evaluate(DRAWN_LINES)
    page.fill("#search", "nothing")
    assert page.evaluate(DRAWN_LINES) == n_lines + 7 == len(joined_in(ax, d)) + 7


def test_the_page_explains_a_triple_weights_and_resamples_as_the_library_does(show):
    """Synthetic: a noisy parity, and a fourth label on its own."""
    rng = np.random.default_rng(0)
    a, b, e = rng.random((3, 600)) < 0.5
    Y = pd.DataFrame({"a": a, "b": b, "c": a ^ b ^ (rng.random(600) < 0.1), "e": e})
    d = ilf.decompose(None, Y, sample_weight=rng.uniform(1, 2, 600), n_resamples=2)
    pairs = list(permutations(d.labels, 2))
    found = answers(show(d), d, pairs)
    assert found == [d.explain(*pair) for pair in pairs]
    for phrase in "changes with 'c'", "weighted rows", "an edge in 100% of resamples":
        assert phrase in found[0]


def test_the_strongest_links_are_not_those_of_a_label_for_none_of_the_others():
    """Synthetic: every row has a tag, and "nothing" now and then stands beside another."""
    rng = np.random.default_rng(0)
    tags = np.eye(5, dtype=bool)[rng.integers(5, size=1000), :4] | (rng.random((1000, 4)) < 0.05)
    nothing = ~tags.any(axis=1) | (rng.random(1000) < 0.02)
    d = ilf.decompose(None, pd.DataFrame(tags, columns=list("abcd")).assign(nothing=nothing))
    strongest = d.links.sort_values("effect").iloc[-1]
    assert "nothing" in (strongest["source"], strongest["target"]) and strongest["kind"] == "test"
    listed = [line for line in d.summary().splitlines() if "odds ratio" in line]
    assert listed and not any("'nothing'" in line for line in listed)
