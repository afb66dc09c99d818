import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from ilf.data import words
from ilf.data.feature_kinds import DECLARED_TEXT
from ilf.data.features import read_features
from ilf.data.names import columns_behind

FILLERS = ["the", "my", "order", "was", "late", "broken", "please", "help", "today", "again"]


def texts(parts=FILLERS, separator=" ", n=200):
    rng = np.random.default_rng(0)
    return pd.Series([separator.join(rng.choice(parts, 7)) for _ in range(n)])


def test_a_term_is_marked_where_it_occurs():
    matrix, schema = read_features(texts().tolist(), words=True)
    assert len(schema.feature_names) == len(FILLERS) * (1 + len(FILLERS))
    expected = [[f" {term} " in f" {text} " for term in schema.feature_names] for text in texts()]
    assert_array_equal(matrix.toarray(), expected)


def test_copies_of_texts_leave_the_vocabulary_as_it_is():
    column = texts() + [f" word{k}" for k in range(200)]
    assert words.learn_vocabulary(pd.concat([column] * 3)) == words.learn_vocabulary(column)


def test_prose_stands_beside_other_columns():
    X = pd.DataFrame({"body": texts(), "age": np.arange(200.0), "kind": ["a", "b"] * 100})
    X.loc[:1, "body"] = None
    matrix, schema = read_features(X, words=True)
    assert schema.names == ("body", "age", "kind") and schema.text_columns == ("body",)
    assert schema.feature_names[:3] == ("age", "kind", "body: again")
    assert np.flatnonzero(schema.categorical).tolist() == [1]
    assert_array_equal(matrix[:, :2].toarray(), np.c_[X.age, X.kind == "b"])
    has_pair = matrix[:, [schema.feature_names.index("body: order was")]].toarray().ravel() > 0
    assert_array_equal(has_pair, X.body.str.contains("order was", na=False))
    assert_array_equal(schema.encode(X.iloc[:3, ::-1]).toarray(), matrix[:3].toarray())
    assert schema.encode(X[:1].assign(body="wholly unknown"))[:, 2:].nnz == 0
    assert list(columns_behind(X.assign(other=1), schema.feature_names)) == ["age", "kind", "body"]


@pytest.mark.parametrize(
    ("parts", "separator"),
    [
        (["退款", "订单", "故障", "密码", "登录"], ""),
        (["คืน", "เงิน", "รหัส", "ผ่าน", "งาน"], ""),
        (["भाषा", "हिन्दी", "पैसे", "वापस", "करें"], " "),
        (["can't", "😀", "!", "naïve", "x2"], " "),
    ],
)
def test_words_of_any_script_are_shown_whole(parts, separator):
    assert parts[0] in read_features(texts(parts, separator), words=True)[1].feature_names


def test_what_counts_as_a_word_is_fixed_by_saved_models():
    text = "\uff21b, CAN\u2019T_2 3.5?! 東京x วัน"
    found = " ".join(words._word_pattern().findall(words._folded(text)))
    assert found == "ab can't_2 3 5 ? ! 東 京 x วั น"


def test_the_commonest_terms_are_kept(monkeypatch):
    monkeypatch.setattr(words, "MOST_TERMS", len(FILLERS))
    assert words.learn_vocabulary(texts()) == tuple(sorted(FILLERS))


def test_a_column_may_be_declared_text():
    X = pd.DataFrame({"title": ["red hat", "red shoe", "blue hat"] * 9})
    assert read_features(X, words=True)[1].categorical.all()
    X.attrs[DECLARED_TEXT] = ("title",)
    assert "red" in read_features(X.iloc[3:], words=True)[1].feature_names
