import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_validate

import ilf


@pytest.fixture(scope="module")
def labels():
    rates = np.geomspace(0.005, 0.9, 15)
    return (np.random.default_rng(0).random((1003, 15)) < rates).astype(int)


def fold_numbers(Y, groups=None, n_splits=5, **settings):
    numbers = {}
    splitter = ilf.LabelStratifiedKFold(n_splits, **settings)
    for fold, (train, test) in enumerate(splitter.split(None, Y, groups)):
        assert len(test) and not set(test) & set(train)
        numbers |= dict.fromkeys(test.tolist(), fold)
    assert len(numbers) == len(train) + len(test)
    return np.array([numbers[row] for row in range(len(numbers))])


def spread(values, folds):
    """The largest difference between two folds' counts of any value, gaps included."""
    return np.ptp(pd.crosstab(folds, pd.Series(values).astype(object).fillna("gap")), axis=0).max()


def test_every_label_and_the_sizes_are_within_one_row(labels):
    folds = fold_numbers(labels)
    assert np.ptp(np.bincount(folds)) == 1
    rarer = labels ^ (labels.mean(axis=0) > 0.5)
    assert np.ptp([rarer[folds == fold].sum(axis=0) for fold in range(5)], axis=0).max() == 1


def test_the_seed_decides_and_the_form_of_the_labels_does_not(labels):
    folds = fold_numbers(labels)
    tags = pd.Series([set(np.flatnonzero(row).tolist()) for row in labels])
    for same in (sparse.csr_array(labels), pd.DataFrame(labels), labels.tolist(), tags):
        assert np.array_equal(fold_numbers(same), folds)
    assert np.mean(fold_numbers(labels, random_state=1) == folds) < 0.3


def test_gaps_and_several_values_are_balanced():
    rng = np.random.default_rng(0)
    Y = pd.DataFrame(
        {
            "health": rng.choice(["poor", "fair", "good"], 600, p=[0.02, 0.28, 0.7]),
            "answer": rng.integers(1, 7, 600),
            "rare": (rng.random(600) < 0.05).astype(int),
        }
    ).mask(rng.random((600, 3)) < [0.1, 0.2, 0.7])
    folds = fold_numbers(Y)
    assert max(spread(Y[name], folds) for name in Y) <= 3
    assert spread(Y["rare"] == 1, folds) <= 1


def test_a_column_may_have_any_number_of_classes():
    classes = np.arange(400).repeat(5)
    assert spread(classes, fold_numbers(classes)) == 0


def test_groups_stay_whole_and_the_labels_balanced(labels):
    groups = pd.Series(np.random.default_rng(1).integers(250, size=len(labels))).astype(str)
    folds = fold_numbers(labels, groups)
    assert pd.Series(folds).groupby(groups).nunique().max() == 1
    assert np.ptp(np.bincount(folds)) <= 4
    assert max(spread(column, folds) for column in labels.T) <= 5


def test_one_large_group_leaves_no_fold_empty(labels):
    groups = np.minimum(np.arange(len(labels)), 4)
    assert sorted(np.bincount(fold_numbers(labels, groups))) == [1, 1, 1, 1, 999]
    with pytest.raises(ilf.InputError, match="6 folds need 6 groups, but there are 5"):
        fold_numbers(labels, groups, n_splits=6)


@pytest.mark.parametrize("routes", [False, True])
def test_scikit_learn_passes_the_groups(labels, routes):
    groups = np.arange(len(labels)) // 3
    passed = {"params": {"groups": groups}} if routes else {"groups": groups}
    with sklearn.config_context(enable_metadata_routing=routes):
        cv = ilf.LabelStratifiedKFold(3)
        found = cross_validate(
            DummyClassifier(), labels, labels, cv=cv, return_indices=True, **passed
        )
    folds = fold_numbers(labels, groups, n_splits=3)
    assert [set(folds[test]) for test in found["indices"]["test"]] == [{0}, {1}, {2}]


def test_bad_input_is_named(labels):
    with pytest.raises(ilf.InputError, match="n_splits"):
        ilf.LabelStratifiedKFold(1)
    with pytest.raises(ilf.InputError, match="requires y"):
        ilf.LabelStratifiedKFold().split(labels)
    with pytest.raises(ilf.InputError, match="rows"):
        ilf.LabelStratifiedKFold().split(labels[:10], labels)
