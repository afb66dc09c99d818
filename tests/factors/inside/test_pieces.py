"""The inside is measured in batches and pieces, whose sizes and workers must not show."""

import pandas as pd
import pytest

import ilf
from benchmarks.questionnaires import questionnaire
from ilf.factors.inside import measuring, screen, sizes, used_rows

TABLES = ("pairs", "links", "splits", "modifiers")


@pytest.fixture(scope="module")
def answers():
    """Ordered and binary labels with gaps, and a tie that only the men have."""
    X, Y, _ = questionnaire(n_rows=1200, n_scales=2, n_values=3)
    Y[["s0_0", "s0_1", "s1_0"]] = (Y[["s0_0", "s0_1", "s1_0"]] > 1).astype(int)
    Y["s0_1"] = Y["s0_1"].where((X["sex"] == "female") | (Y.index % 3 == 0), Y["s1_0"])
    Y = Y.mask(
        pd.DataFrame({"s0_0": Y.index % 7 == 0, "s1_1": Y.index % 9 == 0}).reindex(
            columns=Y.columns, fill_value=False
        )
    )
    return X, Y


def test_neither_small_pieces_nor_two_jobs_change_a_result(answers, monkeypatch):
    whole = ilf.decompose(*answers)
    assert len(whole.modifiers) > 0
    monkeypatch.setattr(used_rows, "_CELLS_AT_ONCE", 2500)
    monkeypatch.setattr(screen, "_MOST_MODELS", 5)
    monkeypatch.setattr(screen, "_CELLS_AT_ONCE", 1)
    monkeypatch.setattr(sizes, "_TABLES_AT_ONCE", 16)
    monkeypatch.setattr(measuring, "_FEWEST_ROWS_FOR_JOBS", 0)
    one = ilf.decompose(*answers)
    two = ilf.decompose(*answers, n_jobs=2)
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(one, name), getattr(whole, name), rtol=1e-3)
        pd.testing.assert_frame_equal(getattr(one, name), getattr(two, name), check_exact=True)
