"""Each size in a sentence or a figure is the library's, and says what it is adjusted for."""

import re

import numpy as np
import pytest

import ilf
from tests.report.made_up import awkward, households
from tests.report.reading import RATIO, assert_shows, collisions, drawn, words


def line_with(text, start):
    (line,) = [line for line in text.splitlines() if start in line]
    return line.partition(start)[2].replace("95%", "")


def test_an_edge_and_its_link_each_get_their_own_odds_ratio():
    d = households()
    text = d.explain("smokes", "coughs")
    ends = ["source", "target"]
    link = d.links.set_index(ends).loc[("smokes", "coughs"), RATIO].tolist()
    edge = d.edges.set_index(ends).loc[("smokes", "coughs"), RATIO].tolist()
    assert link != edge
    assert_shows(line_with(text, "given the features and the other labels, is"), link)
    assert_shows(line_with(text, "'coughs', given the features, is"), edge)


def test_an_ordered_label_gets_a_size_per_step_and_one_per_value():
    d = households()
    text = d.explain("wakes", "pain")
    step = "Each step up in 'pain' multiplies the odds of 'wakes', given the features, by"
    assert_shows(line_with(text, step), [d.graph.edges["wakes", "pain"][name] for name in RATIO])
    table = d.crosstab("pain", "wakes")
    by_value = table[RATIO].dropna().to_numpy().ravel()
    assert_shows(line_with(text, "of 'wakes' against 'pain=0', given the features"), by_value)
    counts = table[["observed", "expected"]].to_numpy()
    assert_shows(
        line_with(text, "excess is of 'pain=0' with 'wakes=False'").split(")")[0], counts[0]
    )


def test_a_step_of_a_measurement_is_spelled_out_and_words_get_their_direction():
    d = households()
    ranges = "; ".join(d.crosstab("weight", "runs")["source_value"].unique())
    text = d.explain("weight", "runs")
    assert f"A step in 'weight' is from one of its ranges to the next: {ranges}." in text
    assert "move in opposite directions" in text
    assert "with 'high' and 0 going together" in d.explain("mood", "pain")


def test_a_link_with_only_its_edges_numbers_is_not_called_adjusted():
    """Synthetic: a tie that changes sign with a feature, which the links' models cannot see."""
    rng = np.random.default_rng(0)
    x, a = rng.random((2, 1000)) < 0.5
    d = ilf.decompose(x[:, None], np.c_[a, a ^ x ^ (rng.random(1000) < 0.2)])
    assert len(d.links) == 1 and "Only that edge was measured" in d.explain(0, 1)
    assert "the other labels" not in d.summary() + d.explain(0, 1)


def test_only_a_tested_modifier_is_named():
    d = households()
    rows = d.modifiers[(d.modifiers["source"] == "runs") & (d.modifiers["target"] == "swims")]
    numbers = [rows["p_adjusted"][0], *rows[RATIO].to_numpy().ravel()]
    assert_shows(line_with(d.summary(), "'runs' and 'swims', with 'place'"), numbers)
    assert_shows(line_with(d.explain("swims", "runs"), "changes with 'place'"), numbers)
    assert "changes with" not in d.explain("smokes", "coughs")
    assert "change with" not in d.cut(rows["p_adjusted"][0] / 2).summary()


def test_the_crosstab_figure_shows_observed_against_expected():
    d = households()
    ax = drawn(d, "crosstab", pair=("pain", "diet"))
    assert collisions(ax) == []
    ax = drawn(d, "crosstab", pair=("diet", "smokes"))
    table = d.crosstab("diet", "smokes")
    cells = [word for word in words(ax) if re.fullmatch(r"\(?[\d,]+\)?", word)][-2 * len(table) :]
    assert_shows(" ".join(cells), table[["observed", "expected"]].to_numpy().ravel())
    colours = np.array([patch.get_facecolor() for patch in ax.patches])
    is_blue = colours[:, 2] > colours[:, 0]
    assert is_blue.tolist() == (table["observed"] > table["expected"]).tolist()
    assert set(d.edges.loc[0, ["source", "target"]]) <= set(words(drawn(d, "crosstab")))


def test_a_crosstab_that_cannot_be_drawn_is_refused():
    with pytest.raises(ilf.InputError, match="two different labels"):
        drawn(households(), "crosstab", pair=("pain", "pain"))
    with pytest.raises(ilf.InputError, match="pair does not apply"):
        drawn(households(), pair=("pain", "diet"))
    with pytest.raises(ilf.InputError, match="no tables of values"):
        drawn(awkward(), "crosstab")
