from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from ilf import InputError
from ilf.data.features import read_features
from ilf.data.label_sets import find_sets, label_sets
from ilf.data.labels import read_binary_labels

NAN = np.nan


@pytest.mark.parametrize(
    ("column", "expected", "categories"),
    [
        ([1.5, None, 0], [1.5, NAN, 0], None),
        (pd.array([1, None, 2], "Int64"), [1, NAN, 2], None),
        (pd.array([True, None, False], "boolean"), [1, NAN, 0], None),
        (pd.array([1.5, None, 2], "double[pyarrow]"), [1.5, NAN, 2], None),
        (pd.Series([1, None, 2.5], dtype=object), [1, NAN, 2.5], None),
        ([Decimal("1.5"), None, Decimal(2)], [1.5, NAN, 2], None),
        ([2**40 + 1, 0, 1], [2**40 + 1, 0, 1], None),
        (pd.to_datetime(["1970-01-02", None, "1970-01-01"]), [86400, NAN, 0], None),
        (pd.to_datetime(["1970-01-01T02:00+01:00"] * 3), [3600] * 3, None),
        (pd.to_timedelta(["1min", None, "2s"]), [60, NAN, 2], None),
        (["red", None, "blue"], [1, NAN, 0], ("blue", "red")),
        (pd.array(["red", None, "blue"], "string"), [1, NAN, 0], ("blue", "red")),
        (pd.Categorical([30, None, 10], [30, 20, 10]), [0, NAN, 2], ("30", "20", "10")),
        ([3, "x", None], [0, 1, NAN], ("3", "x")),
    ],
)
def test_each_kind_of_column(column, expected, categories):
    frame = pd.DataFrame({"x": column})
    matrix, schema = read_features(frame)
    assert schema.categories == (categories,)
    assert_array_equal(matrix[:, 0], expected)
    assert_array_equal(schema.encode(frame), matrix)


def test_a_mixed_list_keeps_its_numbers():
    matrix, schema = read_features([[1.5, "b"], [2.5, "a"]])
    assert schema.categories == (None, ("a", "b"))
    assert_array_equal(matrix, [[1.5, 1], [2.5, 0]])
    assert_array_equal(schema.encode(np.array([["3.5", "a"]])), [[3.5, 0]])


def test_later_rows_go_by_name_and_by_value():
    first = pd.DataFrame({"size": [1.0, 2.0], "code": pd.Categorical([10, 20])})
    schema = read_features(first)[1]
    later = pd.DataFrame({"code": [20.0, NAN, 30.0], "extra": "ignored", "size": ["4", 5, None]})
    with pytest.warns(UserWarning, match="'code'.*1 of 3 rows: '30'"):
        assert_array_equal(schema.encode(later), [[4, 1], [5, NAN], [NAN, NAN]])
    reordered = first.assign(code=pd.Categorical([10, 20], categories=[20, 10]))
    assert_array_equal(schema.encode(reordered), [[1, 0], [2, 1]])
    assert_array_equal(schema.encode(np.array([[7, 20]])), [[7, 1]])


@pytest.mark.parametrize(
    ("later", "message"),
    [
        (pd.DataFrame({"size": [1], "color": ["red"]}), "missing: 'colour'"),
        (pd.DataFrame({"size": [1, "big"], "colour": "red"}), "'size'.*row 2 has 'big'"),
        (np.zeros((1, 3)), "3 features.*expecting 2"),
        (sparse.csr_array([[1.0, 2.0]]), "has categories"),
    ],
)
def test_later_rows_that_do_not_fit_are_refused(later, message):
    schema = read_features(pd.DataFrame({"size": [1.0], "colour": ["red"]}))[1]
    with pytest.raises(InputError, match=message):
        schema.encode(later)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"a": [0, 0], "b": [1, -np.inf]}), "'b' is infinite in row 2"),
        (sparse.csr_array([[0, 0], [np.inf, 0]]), "0 is infinite in row 2"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "named 'a'"),
        (np.zeros(3), "one column per feature"),
        (np.zeros((2, 2, 2)), "one column per feature"),
        ([[1, 2], [3]], "rows differ in length"),
        (pd.DataFrame({"words": [["a"], ["b", "c"]]}), "'words'.*list"),
        (pa.table({"l": [[1], [2]]}).to_pandas(types_mapper=pd.ArrowDtype), "'l'.*list"),
        (np.ones((2, 2), dtype=complex), "Complex"),
    ],
)
def test_bad_features_are_named(X, message):
    with pytest.raises(InputError, match=message):
        read_features(X)


@pytest.mark.parametrize(
    "form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_matrix]
)
def test_sparse_stays_sparse(form):
    dense = np.array([[0, 2.5], [1, 0], [0, 0]])
    for X in form(dense), pd.DataFrame.sparse.from_spmatrix(form(dense)):
        matrix = read_features(X)[0]
        assert matrix.nnz == 2
        assert_array_equal(matrix.toarray(), dense)


def test_repeated_entries_add_up_and_the_callers_matrix_is_untouched():
    X = sparse.csc_array(([1.0, 2.0, 0.0], [0, 0, 1], [0, 3]), shape=(2, 1))
    matrix = read_features(X)[0]
    assert (matrix.nnz, matrix[0, 0], X.data.tolist()) == (1, 3, [1, 2, 0])


def test_a_sparse_columns_gap_stays_a_gap():
    if pd.DataFrame.sparse.from_spmatrix(sparse.eye(2)).isna().any(axis=None):
        pytest.skip("This pandas writes a scipy matrix's zeros as gaps")
    frame = pd.DataFrame({"x": [1, NAN, 2]}).astype("Sparse[float]")
    assert_array_equal(read_features(frame)[0].toarray(), [[1], [NAN], [2]])


def test_sparse_columns_beside_others():
    frame = pd.DataFrame(
        {
            "zeros": pd.arrays.SparseArray([0, NAN, 2], fill_value=0),
            "ones": pd.arrays.SparseArray([1, 1, 0], fill_value=1),
            "gaps": pd.arrays.SparseArray([NAN, 0, 4]),
            "text": ["b", "a", None],
        }
    )
    expected = [[0, 1, NAN, 1], [NAN, 1, 0, 0], [2, 0, 4, NAN]]
    assert_array_equal(read_features(frame)[0].toarray(), expected)


@pytest.mark.parametrize(
    "spelling", [(0, 1), (-1, 1), (0.0, 1.0), (False, True), ("no", "yes"), ("N", "Y"), ("0", "1")]
)
def test_labels_go_back_to_their_spelling(spelling):
    truth = np.array([[1, 0], [0, 0], [1, 1]])
    Y = np.array(spelling)[truth]
    for given in Y, Y.tolist(), pd.DataFrame(Y).astype("category"):
        values, schema = read_binary_labels(given)
        assert_array_equal(values, truth)
        assert_array_equal(schema.spell(values), Y, strict=True)


@pytest.mark.parametrize("n_labels", [1, 8, 64, 65, 200])
def test_label_sets_equal_numpys_distinct_rows(n_labels):
    rng = np.random.default_rng(0)
    values = (rng.random((300, n_labels)) < 0.7 / n_labels).astype(np.uint8)
    sets, counts, codes = label_sets(values)
    distinct, expected = np.unique(values, axis=0, return_counts=True)
    order = np.argsort(-expected, kind="stable")
    assert_array_equal(sets, distinct[order])
    assert_array_equal(counts, expected[order])
    assert_array_equal(sets[codes], values)
    assert_array_equal(find_sets(sets[1:], values), codes - 1)
