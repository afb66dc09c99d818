"""Gaps, labels of several values, groups, weights and doubts, in every form of output."""

from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import EllipseCollection, LineCollection

import ilf
from ilf.describe import cautions
from tests.report.made_up import decomposition
from tests.report.reading import answers, drawn, slide_to, texts, words


@cache
def survey():
    """Synthetic: "young" and "old" are never asked together, and pain falls as sleep rises."""
    rng = np.random.default_rng(0)
    x, rested = rng.normal(size=(2, 600))
    noise = rng.normal(size=(5, 600))
    Y = pd.DataFrame(
        {
            "sleep": np.digitize(rested + noise[0], [-1, 0, 1]),
            "pain": np.where(rng.random(600) < 0.2, np.nan, noise[1] > rested),
            "young": np.where(x < 0, noise[2] > 0, np.nan),
            "old": np.where(x > 0, noise[3] > 0, np.nan),
            "tall": (noise[4] < x).astype(int),
        }
    )
    design = {"groups": np.arange(600) // 2, "sample_weight": rng.uniform(1, 2, 600)}
    return ilf.decompose(pd.DataFrame({"x": x}), Y, **design, n_jobs=1)


def weakly_tied():
    """One firm edge, one near the level, and small p-values on all the other pairs."""
    edges = {(i, j): (0.02, 0.05, 1) for j in range(8) for i in range(j)}
    edges |= {(0, 1): (1e-30, 0.6, 1), (1, 2): (0.004, 0.2, 1), (0, 3): (0.015, 0.1, 1)}
    return decomposition("abcdefgh", edges).cut(0.01)


@pytest.mark.parametrize("kind", ["graph", "links", "tree", "factors", "heatmap", "comparison"])
def test_every_figure_says_why_apart_may_not_be_independent(kind):
    assert "Could not judge 1 pair in different factors (young and old)" in " ".join(
        words(drawn(survey(), kind))
    )
    assert "Weak dependence remains" in " ".join(words(drawn(weakly_tied(), kind)))


def test_the_graph_marks_unjudged_labels_and_borderline_edges():
    ax = drawn(survey())
    nodes = next(c for c in ax.collections if isinstance(c, EllipseCollection))
    is_hollow = (nodes.get_facecolors() == 1).all(axis=1)
    names = [word for word in words(ax) if word in survey().labels]
    assert list(np.compress(is_hollow, names)) == ["young", "old"]
    assert "one rises as the other falls" in words(ax)
    assert not any("borderline" in word or "Weak" in word for word in words(ax))

    ax = drawn(weakly_tied())
    edges, bars = [c.get_segments() for c in ax.collections if isinstance(c, LineCollection)][:2]
    assert len(bars) == 1 and np.allclose(bars[0].mean(axis=0), edges[1].mean(axis=0))
    assert any(word.startswith("borderline") for word in words(ax))


def test_an_unjudged_cell_is_not_drawn_as_no_dependence():
    ax = drawn(survey(), "comparison")
    young, old, tall = (words(ax).index(name) for name in ("young", "old", "tall"))
    for cells in (image.get_array() for image in ax.images[:2]):
        assert np.allclose(cells[young, old], (0.937, 0.914, 0.824), atol=0.01)
        assert not np.allclose(cells[young, tall], cells[young, old], atol=0.01)
    assert "could not judge" in words(ax)


def test_exports_carry_the_rows_the_fit_and_the_doubts(tmp_path):
    d = survey()
    d.export(tmp_path / "g.graphml")
    graph = nx.read_graphml(tmp_path / "g.graphml")
    assert [label for label, doubt in graph.nodes("doubt") if doubt] == ["young", "old"]
    assert graph.nodes["tall"]["auc"] == d.label_fit.loc["tall", "auc"] > 0.7
    assert graph.edges["sleep", "pain"]["n_rows"] == graph.nodes["pain"]["n_rows"] < 600
    assert graph.edges["sleep", "pain"]["borderline"] is False


def test_the_page_tells_could_not_judge_from_independent(show):
    d = survey()
    page = show(d)
    assert "600 weighted rows in 300 groups" in page.text_content("header")
    never, apart, joined = answers(page, d, [("young", "old"), ("old", "tall"), ("sleep", "pain")])
    assert "were not judged" in never and "in only 0 of 600 rows" in never
    assert "no dependence" not in never and "correlation" not in never
    assert "found no dependence" in apart
    assert f"too weak to show in {d.label_fit.loc['old', 'n_rows']} rows" in apart
    assert "move in opposite directions" in joined
    assert "one rises as the other falls" in page.text_content("#edges")
    page = show(d)
    assert texts(page, "#choices .hollow") == ["young", "old"]
    page.click("#choices .hollow >> nth=0")
    assert "Could not be judged against old." in page.text_content("#detail")
    page = show(d)
    assert f"{d.label_fit.loc['tall', 'auc']:.2f}" in texts(page, "#labels tr:last-child td")
    page.click(".factor")
    assert sum(float(share[:-1]) for share in texts(page, ".set .number")) == pytest.approx(
        100, 0.03
    )


def test_the_doubts_on_the_page_follow_the_slider(show):
    d = weakly_tied()
    page = show(d)
    assert texts(page, "#doubts li") == list(cautions.doubts(d.result)) != []
    assert texts(page, "#edges tbody td:last-child") == ["", "borderline"]
    assert page.evaluate("graph.data.filter((trace) => trace.name === 'crossbars').length") == 1
    assert texts(page, "#misses .link")[0] == "a and d"
    slide_to(page, 0.5)
    assert texts(page, "#doubts li") == list(cautions.doubts(d.cut(0.5).result))
    assert "Weak dependence" in d._repr_html_()


def test_given_probabilities_are_not_called_features():
    rng = np.random.default_rng(0)
    Y = (rng.random((300, 1)) + 0.3 * rng.random((300, 2)) < 0.6).astype(int)
    d = ilf.decompose(None, Y, probabilities=np.full(Y.shape, 0.45), n_jobs=1)
    assert "given the model's probabilities" in " ".join(words(drawn(d)))
    assert "Once the model&#39;s probabilities are known" in d._repr_html_()
