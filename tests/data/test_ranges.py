"""Counts and measurements as labels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import ilf
from ilf.data.labels import read_labels
from ilf.data.sample import Sample

N = 600
RNG = np.random.default_rng(0)
Y = pd.DataFrame(
    {
        "birds": RNG.negative_binomial(1, 0.05, N) * (RNG.random(N) < 0.6),
        "weight": np.where(RNG.random(N) < 0.1, np.nan, RNG.lognormal(size=N).round(3)),
        "pulse": RNG.normal(70, 10, N).round(),
        "stars": RNG.integers(1, 11, N) / 2,
        "ill": RNG.integers(2, size=N),
    }
)


def test_many_numbers_become_even_ranges_and_zeros_are_one_of_their_own():
    codes, observed, schema = read_labels(Y)
    assert schema.kinds == ("count", "measurement", "measurement", "ordered", "binary")
    assert schema.ordered.all() and schema.spellings[3] == tuple(np.arange(1, 11) / 2)
    assert_array_equal(codes[:, 0] == 0, Y.birds == 0)
    assert_allclose(np.bincount(codes[:, 0])[1:], (Y.birds > 0).sum() / 5, rtol=0.2)
    assert_allclose(np.bincount(codes[observed[:, 1], 1]), Y.weight.count() / 6, atol=2)
    for name, rows in Y.birds.groupby(schema.spell(codes)[:, 0]):
        low, _, high = name.replace(" or more", " to inf").partition(" to ")
        assert float(low) <= rows.min() and rows.max() <= float(high or low)


def test_later_labels_may_be_numbers_or_ranges():
    codes, observed, schema = read_labels(Y)
    for later in Y[:9], Y[:9].astype(str), schema.spell(codes, observed)[:9]:
        assert_array_equal(schema.encode(later)[0], codes[:9])


def test_scores_keep_the_ranks_that_ranges_lose():
    sample = Sample.from_data(None, Y)
    ranks = (Y.rank() - 0.5) / Y.count()
    assert_allclose(sample.scores, np.nan_to_num(stats.norm.ppf(ranks)), atol=1e-5)
    assert_array_equal(sample.take(np.arange(5)).select([4, 1]).scores, sample.scores[:5, [4, 1]])
    assert sample.select([3, 4]).scores is None
    assert sample.select([4, 1]).is_cut.tolist() == [False, True]


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}])
def test_a_file_gives_the_same_ranges(tmp_path, options):
    Y.drop(columns="stars").to_csv(tmp_path / "t.csv", index=False, **options)
    data = ilf.load(tmp_path / "t.csv", -4)
    assert read_labels(data.Y)[2] == read_labels(Y.drop(columns="stars"))[2]
    assert_allclose(ilf.load(tmp_path / "t.csv", like=data).Y, data.Y)


def test_a_lone_2_is_a_count_among_counts_and_a_typo_among_0_and_1(tmp_path):
    rare = np.r_[2, np.arange(N - 1) % 20 == 0]
    counts = pd.DataFrame(RNG.poisson(1, (N, 3))).assign(rare=rare).add_prefix("s")
    assert read_labels(counts)[2].spellings[3] == (0, 1, 2)
    binary = pd.DataFrame(RNG.integers(2, size=(N, 3))).assign(rare=rare, birds=Y.birds)
    binary.add_prefix("s").to_csv(tmp_path / "t.csv", index=False)
    for read in lambda: read_labels(binary), lambda: ilf.load(tmp_path / "t.csv", -5):
        with pytest.raises(ilf.InputError, match=r"rare' has the value '?2'? in row 1"):
            read()
