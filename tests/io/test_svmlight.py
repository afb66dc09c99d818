import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from sklearn.datasets import dump_svmlight_file

import ilf


@pytest.mark.parametrize("zero_based", [True, False])
@pytest.mark.parametrize("name", ["d.svm", "d.txt"])
def test_reads_what_scikit_learn_writes(tmp_path, zero_based, name):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(40, 5)) * (rng.random((40, 5)) < 0.4), rng.random((40, 12)) < 0.3
    X[3], Y[3], Y[4], X[5] = 0, 0, 0, 0
    path = str(tmp_path / name)
    dump_svmlight_file(X, Y.astype(int), path, multilabel=True, zero_based=zero_based, comment="c")
    data = ilf.load(path)
    assert_allclose(data.X.sparse.to_coo().toarray(), X)
    assert_equal(data.Y.to_numpy(), Y)


def test_a_first_line_of_sizes(write):
    data = ilf.load(write("2 3 4\n0,2 0:1.5\n1 1:2\n", "d.txt"))
    assert (data.X.shape, data.Y.to_numpy().tolist()) == ((2, 3), [[1, 0, 1, 0], [0, 1, 0, 0]])


def test_a_test_file_that_lacks_columns_lines_up_with_its_training_file(write):
    train = ilf.load(write("0,2 0:1 3:2\n1 1:1\n", "train.svm"))
    test = ilf.load(write("2 1:5 7:1\n", "test.svm"), like=train)
    assert test.X.to_numpy().tolist() == [[0, 5, 0, 0]]
    assert test.Y.to_numpy().tolist() == [[0, 0, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 1:1\n1 2:x\n", "Line 2: expected index:value"),
        ("0 1:1 1:2\n", "Line 1: the index 1 is given twice"),
        ("0 -1:1\n", "Line 1: the index -1 is negative"),
        ("3 2 2\n0 1:1\n", "declares 3 rows, but 1 follow"),
    ],
)
def test_faults_are_named(write, text, message):
    with pytest.raises(ilf.InputError, match=message):
        ilf.load(write(text, "d.svm"))
