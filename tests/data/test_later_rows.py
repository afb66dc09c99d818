"""What a schema that is saved with a model holds, and the shapes in which rows may come."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ilf import InputError
from ilf.data.design import as_dense
from ilf.data.labels import read_labels
from ilf.data.sample import Sample

N = 200
RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=(N, 2))


def trained(X):
    codes, _, schema = read_labels(Y)
    return Sample.from_codes(X, codes, schema)


def test_a_schema_to_train_with_keeps_no_id_rare_value_or_stray_cell():
    X = pd.DataFrame(
        {
            "town": ["Secretville"] * 4 + ["Ely", "Rye"] * 98,
            "patient_id": [f"Secret{k // 5}" for k in range(N)],
            "dose": ["Secret", *RNG.normal(size=N - 1).astype(str)],
            "ward": pd.Categorical(["A"] * N, ["A", "Secret"]),
        }
    )
    sample = trained(X)
    assert "Secret" not in repr(sample.feature_schema) + repr(sample.notes)
    later = (
        X[:4].drop(columns="patient_id").assign(town=["Rye", "Secretville", "New", None], dose=1)
    )
    assert_array_equal(sample.feature_schema.encode(later)[:, 0], [1, 2, 2, np.nan])
    assert_array_equal(sample.features[3:6, 0], [2, 0, 1])
    assert len(np.unique(Sample.from_data(X, Y).feature_schema.categories[0])) == 3


def test_one_row_may_be_a_dict_a_series_or_a_list():
    X = pd.DataFrame({"age": RNG.normal(size=N), "town": ["Ely", "Rye"] * 100})
    sample = trained(X.to_dict("records"))
    row = X.iloc[1]
    for later in row, row.to_dict(), [row.to_dict()], row.tolist(), X[1:2].to_dict("list"):
        assert_array_equal(sample.feature_schema.encode(later), sample.features[1:2])


def test_one_text_may_be_a_string():
    texts = [" ".join(RNG.choice(list("pqrstuvw"), 6)) for _ in range(N)]
    for X in texts, pd.DataFrame({"body": texts, "ticket_id": range(N)}):
        sample = trained(X)
        for later in texts[3], {"body": texts[3]}, [texts[3]]:
            assert_array_equal(
                as_dense(sample.feature_schema.encode(later)), as_dense(sample.features[[3]])
            )


@pytest.mark.parametrize("cell", [np.array, list, lambda vector: str(vector.tolist())])
def test_a_column_of_embeddings(cell):
    vectors = RNG.normal(size=(N, 3))
    X = pd.DataFrame({"vector": list(map(cell, vectors))})
    sample = trained(X)
    assert sample.names[2:] == ("vector.0", "vector.1", "vector.2")
    assert_allclose(sample.features, vectors)
    for later in X[:1], {"vector": X.vector[0]}, vectors[0], vectors[:1]:
        assert_allclose(sample.feature_schema.encode(later), vectors[:1])


def test_a_flat_array_is_told_both_ways_to_reshape():
    with pytest.raises(InputError, match=r"reshape\(1, -1\) if it is one row"):
        trained(RNG.normal(size=(N, 3))).feature_schema.encode(np.zeros(3))


@pytest.mark.parametrize(
    "cells",
    [
        ["baking;bread", "bread", None, "Baking"],
        ["baking, bread", "bread", "", "baking"],
        ["['baking', 'bread']", "['bread']", "[]", "['baking']"],
    ],
)
def test_joined_tags_are_split(cells):
    for given in pd.Series(cells), pd.DataFrame({"tags": cells}), cells:
        codes, observed, schema = read_labels(given)
        assert (schema.names, observed) == (("baking", "bread"), None)
        assert codes.tolist() == [[1, 1], [0, 1], [0, 0], [1, 0]]
    assert schema.encode(pd.Series(["bread"]))[0].tolist() == [[0, 1]]


@pytest.mark.parametrize(
    "classes",
    [
        pd.Series(["Yes, often", "Yes, rarely", "No"]),
        pd.Series(["a;b", "a", "b"], dtype="category"),
    ],
)
def test_classes_that_hold_a_mark_stay_whole(classes):
    assert read_labels(classes)[2].spellings == (tuple(sorted(classes)),)


def test_a_word_that_is_also_a_tag_is_no_leak():
    texts = pd.Series([" ".join(RNG.choice(list("pqrstuvw"), 6)) for _ in range(N)])
    sample = Sample.from_data(texts, pd.DataFrame({"p": texts.str.contains("p")}))
    assert sample.names.count("p") == 2 and not any(note.is_doubt for note in sample.notes)


def test_the_numbers_of_the_matrix_are_spelled_as_people_know_them():
    days = pd.date_range("2020-02-27 13:00", periods=N, freq="53h")
    sample = trained(pd.DataFrame({"t": days, "town": ["Ely"] + ["Rye"] * (N - 1), "x": 1 / 3}))
    spelled = map(sample.feature_schema.spell, sample.names[2:], sample.features[0])
    assert list(spelled) == [
        "2020-02-27",
        "(rare values)",
        "0.3333",
        "13:00",
        "Thursday",
        "27 February",
    ]


def test_to_train_on_ids_alone_is_refused_with_the_reason():
    with pytest.raises(InputError, match=r"no column to learn from\. Took 'user_id' as groups"):
        trained(pd.DataFrame({"user_id": np.arange(N) // 4}))
