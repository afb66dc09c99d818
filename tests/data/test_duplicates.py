import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from ilf.data.design import as_dense
from ilf.data.duplicates import grouped_by_duplicates, without_duplicates
from ilf.data.sample import Sample

N = 400


def features(kind, rng):
    if kind == "numbers":
        return np.where(rng.random((N, 4)) < 0.02, np.nan, rng.normal(size=(N, 4)))
    if kind == "number and bit":
        return np.c_[rng.normal(size=N), rng.integers(2, size=N)]
    if kind == "words":
        return sparse.csr_array(rng.random((N, 500)) < 0.03)
    if kind == "one-hot":
        return np.eye(60)[rng.integers(60, size=N)]
    return rng.integers(2, size=(N, int(kind.split()[0])))


def assert_same_rows(found, X, Y):
    assert_array_equal(as_dense(found.features), as_dense(X))
    assert_array_equal(found.labels, Y)


@pytest.mark.parametrize("kind", ["numbers", "words", "one-hot", "3 bits", "9 bits"])
@pytest.mark.parametrize("times", [1, 2, 3])
def test_a_repeated_table_becomes_the_original(kind, times):
    rng = np.random.default_rng(0)
    X, Y, rows = features(kind, rng), rng.integers(2, size=(N, 3)), np.tile(np.arange(N), times)
    found = without_duplicates(Sample.from_data(X[rows], Y[rows]))
    assert_same_rows(found, X, Y)
    note = f"{N * (times - 1):,} of {N * times:,} rows are copies"
    assert [note in said for said in found.notes] == [True] * (times > 1)
    assert without_duplicates(found).notes == found.notes


@pytest.mark.parametrize("kind", ["numbers", "number and bit", "words", "40 bits"])
def test_oversampled_rows_count_once(kind):
    rng = np.random.default_rng(1)
    X, Y = features(kind, rng), rng.random((N, 3)) < 0.1
    rows = np.r_[np.arange(N), rng.choice(np.flatnonzero(Y[:, 0]), 300)]
    assert_same_rows(without_duplicates(Sample.from_data(X[rows], Y[rows])), X, Y)


def test_one_labels_rows_that_were_repeated_count_once_among_honest_ties():
    rng = np.random.default_rng(9)
    X, Y = features("3 bits", rng), rng.integers(2, size=(N, 3))
    rows = np.r_[np.arange(N), np.tile(np.flatnonzero(Y[:, 1]), 4)]
    assert_same_rows(without_duplicates(Sample.from_data(X[rows], Y[rows])), X, Y)


@pytest.mark.parametrize("kind", ["one-hot", "3 bits", "9 bits"])
def test_honest_ties_count_even_if_the_features_determine_the_labels(kind):
    X = features(kind, np.random.default_rng(2))
    sample = Sample.from_data(X, np.c_[X[:, ::2].sum(axis=1) % 2, X[:, 1]])
    assert without_duplicates(sample) is sample


def test_a_small_table_that_is_repeated_stands_for_a_distribution():
    sample = Sample.from_data(None, [[0, 0], [1, 1]] * 300)
    assert without_duplicates(sample) is sample


def test_repeated_measures_are_kept_as_groups():
    rng = np.random.default_rng(3)
    subject = np.arange(N) // 4
    X, Y = rng.normal(size=(N, 4))[subject], rng.normal(size=(N, 3))[subject]
    Y = Y + rng.logistic(size=Y.shape) > 0
    found = without_duplicates(Sample.from_data(X, Y))
    assert found.n_rows == N
    assert "400 rows fall into 100 sets" in found.notes[0]
    assert_array_equal(found.groups, subject)
    assert without_duplicates(Sample.from_data(X, Y), takes_groups=False).notes[0].is_doubt


def test_groups_already_say_which_rows_belong_together():
    X, rows = np.random.default_rng(4).normal(size=(N, 4)), np.tile(np.arange(N), 2)
    sample = Sample.from_data(X[rows], X[rows] > 0, groups=rows)
    assert without_duplicates(sample) is sample


@pytest.mark.parametrize("ids", [np.arange(2 * N), [f"T-{k}" for k in range(2 * N)]])
def test_a_new_id_does_not_hide_a_copy(ids):
    X = np.tile(np.random.default_rng(5).normal(size=(N, 4)), (2, 1))
    assert without_duplicates(Sample.from_data(pd.DataFrame(X).assign(id=ids), X > 0)).n_rows == N


def test_a_missing_label_is_not_a_copy_of_a_zero():
    X = np.tile(np.random.default_rng(6).normal(size=(N, 4)), (2, 1))
    Y = np.c_[X[:, 0] > 0, np.r_[np.zeros(N), np.full(N, np.nan)]]
    assert without_duplicates(Sample.from_data(X, Y)).n_rows == 2 * N


@pytest.mark.parametrize("dtype", [float, pd.SparseDtype(float, 0)])
def test_an_id_that_was_copied_too_is_no_category(dtype):
    X = pd.DataFrame(np.random.default_rng(7).normal(size=(N, 4)))
    rows, Y = np.tile(np.arange(N), 3), X.to_numpy() > 0
    named = X.astype(dtype).assign(ticket=[f"T-{k}" for k in range(N)])
    found = without_duplicates(Sample.from_data(named.iloc[rows], Y[rows]))
    assert_same_rows(found, X.assign(ticket=0).to_numpy(), Y)
    assert "Not conditioned on" in found.notes[-1] and "'ticket'" in found.notes[-1]


@pytest.mark.parametrize("kind", ["numbers", "3 bits"])
def test_each_original_and_its_copies_become_a_group(kind):
    rng = np.random.default_rng(8)
    X, Y, rows = features(kind, rng), rng.integers(2, size=(N, 3)), np.tile(np.arange(N), 3)
    assert grouped_by_duplicates(Sample.from_data(X, Y)).groups is None
    assert_array_equal(grouped_by_duplicates(Sample.from_data(X[rows], Y[rows])).groups, rows)


@pytest.mark.parametrize("filler", [np.nan, 0.0, 0.25], ids=["blank", "zero", "imputed"])
@pytest.mark.parametrize("n_alike", [2, 40, 300])
def test_duplicates_cost_no_honest_row_whose_features_are_filled_alike(filler, n_alike):
    rng = np.random.default_rng(10)
    X, Y = rng.normal(size=(N, 6)), rng.integers(2, size=(N, 3))
    X[-n_alike:] = filler
    Y[-1] = Y[-2] if filler != 0.25 else 1 - Y[-2]
    rows = np.r_[:N, :20]
    assert_same_rows(without_duplicates(Sample.from_data(X[rows], Y[rows])), X, Y)
