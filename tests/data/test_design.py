import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from ilf.data import design as design_module
from ilf.data.design import Design, as_dense

NAN = np.nan


def columns(matrix, categorical=False, standardise=True, later=None):
    design = Design.fit(matrix, np.broadcast_to(categorical, matrix.shape[1]), standardise)
    return as_dense(design.apply(matrix if later is None else later))


def test_numbers_are_standardised_and_constants_dropped():
    X = np.random.default_rng(0).uniform(3, 9, (200, 3))
    padded = np.c_[X, np.full(200, 0.1), np.zeros(200), np.full(200, NAN)]
    assert_allclose(columns(padded), StandardScaler().fit_transform(X), atol=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1e-300, 1e-30, 1e30, 1e300])
def test_a_features_unit_does_not_matter(unit):
    x = np.random.default_rng(0).normal(size=200)
    X = np.c_[x, x * (x > 1), 1 + (x > 0)]
    assert_allclose(columns(X * unit), columns(X), atol=1e-5)


def test_a_wild_value_does_not_squash_the_rest():
    x = np.random.default_rng(0).normal(size=(200, 1))
    x[0] = 1e12
    found = columns(x)
    assert found[0] == 8
    assert 0.8 < found[1:].std() < 1.1


def test_plain_columns_keep_numbers_and_mark_categories_and_gaps():
    X = np.array([[1, 0], [NAN, 1], [5, 2], [3, NAN]])
    expected = [[1, 0, 1, 0, 0, 0], [3, 1, 0, 1, 0, 0], [5, 0, 0, 0, 1, 0], [3, 0, 0, 0, 0, 1]]
    assert_array_equal(columns(X, [False, True], standardise=False), expected)


def test_a_gap_that_training_lacked_is_filled():
    X = np.array([[1.0, 0], [2, 1], [6, 2]])
    found = columns(X, [False, True], standardise=False, later=np.array([[NAN, NAN]]))
    assert_array_equal(found, [[3, 0, 0, 0]])


@pytest.mark.parametrize("standardise", [False, True])
@pytest.mark.parametrize("chunk", [50, 2**22])
def test_sparse_and_dense_input_give_the_same_columns(standardise, chunk, monkeypatch):
    monkeypatch.setattr(design_module, "_CHUNK_CELLS", chunk)
    monkeypatch.setattr("ilf.data.chunks.CELLS", chunk)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 40)) * (rng.random((80, 40)) < 0.05)
    X[:, 3], X[:, 7] = rng.normal(5, 1, 80), rng.integers(4, size=80)
    X[rng.random(X.shape) < 0.01] = X[0, 3] = X[1, 7] = NAN
    categorical = np.arange(40) == 7
    found = []
    for matrix in X, sparse.csc_array(X):
        design = Design.fit(matrix, categorical, standardise)
        values = design.apply(matrix)
        assert sparse.issparse(values) == (standardise or sparse.issparse(matrix))
        found.append(as_dense(values)[:, np.lexsort([design.code, design.source])])
    assert np.isfinite(found[0]).all()
    assert_allclose(*found, atol=1e-6)


@pytest.mark.parametrize("standardise", [False, True])
def test_thousands_of_categories_each_get_a_sparse_column(standardise, monkeypatch):
    monkeypatch.setattr(design_module, "_MOST_DENSE_CELLS", 10**6)
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.arange(10_000) % 5000)
    X = np.c_[rng.normal(size=10_000), codes, rng.integers(3, size=10_000)]
    design = Design.fit(X, np.array([False, True, True]), standardise)
    own = np.flatnonzero(design.source == 1)
    marks = design.apply(X)[:, own]
    assert_array_equal(np.diff(marks.indptr), 1)
    assert_array_equal(design.code[own][marks.indices], codes)
    assert design.apply(np.array([[0, 5000, 0], [0, NAN, 0]]))[:, own].nnz == 0


def test_an_id_does_not_give_a_column_per_row():
    ids = np.arange(5000.0)[:, None]
    values = Design.fit(ids, np.array([True])).apply(ids)
    assert values.shape[1] <= 1000


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
def test_no_usable_feature_gives_no_column(form):
    assert columns(form(np.zeros((4, 2)))).shape == (4, 0)
    assert columns(form(np.zeros((4, 0))), standardise=False).shape == (4, 0)
