import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ilf

PLANTED = {(5, "dog"), (77, "pet"), (200, "dog")}


@pytest.fixture(scope="module")
def pets():
    """Synthetic: "dog" and "pet" are equal, but for three cells, and X says little of either."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    dog = (X[:, 0] + 2 * rng.normal(size=300) > 0).astype(int)
    big = (X[:, 1] + 2 * rng.normal(size=300) > 0).astype(int)
    Y = pd.DataFrame({"dog": dog, "pet": dog, "big": big})
    for cell in PLANTED:
        Y.loc[cell] = 1 - Y.loc[cell]
    return X, Y


def test_cells_that_contradict_their_row_come_first(pets):
    X, Y = pets
    before = Y.copy()
    issues = ilf.find_label_issues(X, Y)
    assert list(issues) == ["row", "label", "given", "suggested", "probability"]
    assert set(issues["row"][:6]) == {row for row, _ in PLANTED}
    assert issues["probability"].is_monotonic_increasing
    assert issues["probability"].max() < 0.5
    assert all(Y.loc[c.row, c.label] == c.given == 1 - c.suggested for c in issues.itertuples())
    pd.testing.assert_frame_equal(Y, before)


def test_own_probabilities_and_lists_of_tags_serve_too(pets):
    X, Y = pets
    tags = [list(Y.columns[row > 0]) for row in Y.to_numpy()]
    P = pd.DataFrame(expit(X[:, [0, 0, 1]]), columns=list(Y))
    issues = ilf.find_label_issues(None, tags, probabilities=P, all_cells=True)
    assert len(issues) == Y.size
    assert set(issues["row"][:6]) == {row for row, _ in PLANTED}
    big = issues[issues["label"] == "big"].sort_values("row")
    on = np.where(big["given"] == 1, big["probability"], 1 - big["probability"])
    assert np.corrcoef(on, P["big"])[0, 1] > 0.7


def test_the_index_spellings_and_gaps_are_kept():
    rng = np.random.default_rng(0)
    level = np.arange(240) % 3
    Y = pd.DataFrame(
        {
            "size": np.array(["small", "medium", "large"])[level],
            "heavy": np.where(level == 2, "yes", "no"),
            "tiny": np.where(level == 0, "yes", "no"),
        },
        index=[f"id{row}" for row in range(240)],
    )
    Y = Y.mask((rng.random(Y.shape) < 0.05) & (np.arange(240) > 2)[:, None])
    Y.loc["id2", "size"] = "small"
    issues = ilf.find_label_issues(None, Y, all_cells=True, n_folds=3)
    assert len(issues) == Y.notna().sum(axis=None)
    assert issues.iloc[0, :4].tolist() == ["id2", "size", "small", "large"]


def test_a_subjects_other_rows_do_not_vouch_for_its_mistake():
    rng = np.random.default_rng(0)
    groups = np.arange(60).repeat(5)
    X = rng.normal(size=(60, 8))[groups] + 0.01 * rng.normal(size=(300, 8))
    X[:, 0] += np.sign(X[:, 0])
    Y = np.column_stack([(X[:, 0] > 0) ^ (groups == 7), X[:, 0] > 0]).astype(int)
    issues = ilf.find_label_issues(X, Y, groups=groups, n_folds=3)
    assert set(groups[issues["row"][:5]]) == {7}
    assert issues["probability"][:5].max() < 0.1
