"""Every column of a frame is conditioned on, or the sample's notes say that it is not."""

import datetime as dt

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ilf import InputError
from ilf.data.features import FeatureSchema, read_features
from ilf.data.probabilities import with_probabilities
from ilf.data.sample import Sample

pytestmark = pytest.mark.filterwarnings("error")

N = 400
RNG = np.random.default_rng(0)
NUMBERS = pd.Series(RNG.normal(size=N).round(3))
DAYS = pd.Series(RNG.integers(18_000, 19_000, N))
DATES = pd.to_datetime(DAYS, unit="D")
Y = pd.DataFrame(RNG.integers(2, size=(N, 2)), columns=["a", "b"])


def read(column, name="x", **more):
    return Sample.from_data(pd.DataFrame({name: column}), Y, **more)


def with_cell(column, cell):
    return column.astype(object).mask(column.index == 3, cell)


@pytest.mark.parametrize(
    ("column", "expected", "note"),
    [
        (NUMBERS.astype(object), NUMBERS, None),
        (NUMBERS.astype(str), NUMBERS, "Read as numbers: 'x'"),
        (NUMBERS.astype(str).astype(pd.ArrowDtype(pa.string())), NUMBERS, "Read as numbers"),
        (NUMBERS.astype(str).str.replace(".", ","), NUMBERS, "decimal comma"),
        (DAYS.map(" ${:,} ".format), DAYS, "Read as numbers"),
        (DAYS.astype(str), DAYS, "Read as numbers"),
        (with_cell(NUMBERS, "?"), NUMBERS.mask(Y.index == 3), "Read as numbers: "),
        (with_cell(NUMBERS, "<5"), NUMBERS.mask(Y.index == 3), "as missing"),
        (
            with_cell((DAYS % 20).astype(str), "?"),
            (DAYS % 20).mask(Y.index == 3),
            "Read as numbers: ",
        ),
        (DATES.dt.date, DAYS * 86400, None),
        (DATES.astype(object), DAYS * 86400, None),
        (DATES.dt.to_period("D"), DAYS * 86400, None),
        (DATES.dt.to_period("D").astype(object), DAYS * 86400, None),
        (DATES.astype("timestamp[ns][pyarrow]"), DAYS * 86400, None),
        (DATES.dt.date.astype("date32[pyarrow]"), DAYS * 86400, None),
        (DATES.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"), DAYS * 86400, None),
        (DATES.astype(str), DAYS * 86400, "Read as dates"),
        (DATES.dt.strftime("%d/%m/%Y"), DAYS * 86400, "%d/%m/%Y"),
        (DATES.dt.strftime("%m/%d/%y"), DAYS * 86400, "%m/%d/%y"),
        (DATES.dt.strftime("%b %d, %Y"), DAYS * 86400, "Read as dates"),
        (
            with_cell(DATES.dt.date, "soon"),
            (DAYS * 86400).mask(Y.index == 3),
            "as missing",
        ),
        (pd.to_datetime(DAYS, unit="s").dt.time, DAYS, None),
        (pd.to_datetime(DAYS, unit="m").dt.strftime("%H:%M"), DAYS % 1440 * 60, "Read as times"),
        (pd.to_timedelta(DAYS, unit="s").astype(object), DAYS, None),
        (pd.to_timedelta(DAYS, unit="s").astype("duration[ns][pyarrow]"), DAYS, None),
    ],
)
def test_numbers_and_times_are_quantities_in_any_type(column, expected, note):
    sample = read(column)
    assert not sample.categorical[0]
    assert_allclose(sample.features[:, 0], expected)
    assert [note in said for said in sample.notes] == ([] if note is None else [True])
    later = sample.feature_schema.encode(pd.DataFrame({"x": column[4:7]}))
    assert_array_equal(later, sample.features[4:7])


@pytest.mark.parametrize(
    "column",
    [
        (DAYS % 30).astype(str),
        (DAYS % 150).map("{:05}".format),
        (DAYS % 150 + 90_000).astype(str),
        (DAYS % 3).map({0: "1.5", 1: "2,3", 2: "4"}),
        pd.Series(["a\udc80", "b"] * (N // 2), dtype=object),
        (DAYS % 30 / 7).astype("category"),
        pd.arrays.ArrowExtensionArray(pa.array(DAYS % 30).dictionary_encode()),
        (DAYS % 12).map("I agree with option number {}".format),
    ],
)
def test_codes_and_choices_stay_categories(column):
    sample = read(column)
    assert sample.categorical.tolist() == [True]
    assert_array_equal(pd.factorize(sample.features[:, 0])[0], pd.factorize(column)[0])


def test_later_rows_may_spell_a_quantity_otherwise():
    dates = read(DATES).feature_schema
    assert dates.text_columns == ("x",)
    for later in ["1970-01-02", "?"], [dt.date(1970, 1, 2), None], [86400, None]:
        assert_array_equal(dates.encode(pd.DataFrame({"x": later}))[:, 0], [86400, np.nan])
    with pytest.raises(InputError, match=r"'x' must be a time.*row 1 has '02/01/1970'"):
        dates.encode(pd.DataFrame({"x": ["02/01/1970"]}))
    assert np.isnan(read(NUMBERS).feature_schema.encode(pd.DataFrame({"x": ["?"]}))).all()
    with pytest.warns(UserWarning, match="'x' has text that cannot be read.*'big'"):
        read(NUMBERS.astype(str)).feature_schema.encode(pd.DataFrame({"x": ["1", "big"]}))


def test_an_earlier_schema_still_takes_dates_and_numbers_as_its_categories():
    schema = FeatureSchema(("day", "x"), True, (("2020-01-01", "2020-01-02"), ("1.5", "?")))
    later = pd.DataFrame({"day": [dt.date(2020, 1, 2), dt.date(2020, 1, 1)], "x": [1.5, "?"]})
    assert_array_equal(schema.encode(later), [[1, 0], [0, 1]])


def test_a_category_that_comes_back_as_its_codes_gets_a_warning():
    colours = (DAYS % 3).map({0: "red", 1: "green", 2: "blue"}).astype("category")
    with pytest.warns(UserWarning, match="'x' has values that were not among.*400 of 400 rows"):
        read(colours).feature_schema.encode(pd.DataFrame({"x": colours.cat.codes}))


class Streams:
    def __init__(self, table):
        self.__arrow_c_stream__ = table.__arrow_c_stream__


@pytest.mark.parametrize("wrap", [lambda table: table, Streams])
def test_another_librarys_table_is_read_like_pandas(wrap):
    X = pd.DataFrame({"x": NUMBERS, "kind": pd.Categorical(DAYS % 3), "when": DATES.dt.date})
    table, labels = wrap(pa.Table.from_pandas(X)), wrap(pa.Table.from_pandas(Y))
    sample = Sample.from_data(table, labels, groups=pa.array(DAYS % 50))
    assert sample.names[:5] == ("a", "b", "x", "kind", "when")
    assert sample.categorical[:3].tolist() == [False, True, False]
    assert_array_equal(sample.feature_schema.encode(table), read_features(X, words=True)[0])


@pytest.mark.parametrize(
    ("name", "column", "note"),
    [
        ("ticket", [f"T-{k}" for k in range(N)], "as an id"),
        ("ticket", [f"T-{min(k, 250)}" for k in range(N)], "which say little"),
        ("x", (NUMBERS + np.arange(N)).astype("category"), "as an id"),
        ("TicketID", np.arange(N), "looks like an id"),
        ("patient_id", np.arange(N) // 8, "as groups"),
        ("Subject", [f"s{k // 8}" for k in range(N)], "as groups"),
    ],
)
def test_ids_are_named_in_a_note(name, column, note):
    (said,) = read(column, name).notes
    assert note in said and repr(name) in said


@pytest.mark.parametrize("spell", [int, "P{}".format])
def test_a_repeating_id_is_the_groups_unless_overruled(spell):
    subjects = np.arange(N) // 8
    column = pd.Series(subjects).map(spell)
    for groups in None, subjects:
        sample = read(column, "patient_id", groups=groups)
        assert_array_equal(sample.groups, subjects)
        assert sample.names == ("a", "b")
    for sample in (
        read(column, "patient_id", groups=False),
        read(column.astype("category"), "patient_id"),
    ):
        assert sample.groups is None and sample.categorical.tolist() == [True]


def test_an_id_of_a_few_large_sites_is_a_category():
    sample = read(np.arange(N) % 12, "site_id")
    assert sample.groups is None and sample.categorical.tolist() == [True]


@pytest.mark.parametrize("spell", [int, "i{}".format])
def test_rare_values_are_groups_only_if_the_labels_follow_them(spell):
    rng = np.random.default_rng(0)
    items = np.arange(900) // 3
    X = pd.DataFrame({"x": rng.normal(size=900), "item": pd.Series(items).map(spell)})
    noise = rng.logistic(size=(900, 4))
    assert_array_equal(
        Sample.from_data(X, 3 * rng.normal(size=(300, 4))[items] > noise).groups, items
    )
    assert Sample.from_data(X, noise > 0).groups is None


def test_a_date_brings_the_parts_of_the_calendar_that_come_round():
    hours = pd.Series(np.random.default_rng(0).integers(24 * 800, size=N))
    naive = pd.Timestamp("2023-01-01") + pd.to_timedelta(hours, unit="h")
    local = naive.dt.tz_localize("UTC").dt.tz_convert("America/Chicago")
    serial = hours / 24 + 44_927
    for column, dates in (
        (naive, naive),
        (local, local),
        (local.astype(str), local),
        (serial, naive),
    ):
        sample = read(column, "date")
        assert sample.names[2:] == ("date", "date: hour", "date: weekday", "date: season")
        parts = [dates.dt.hour, dates.dt.day_of_week, dates.dt.day_of_year - 1]
        assert_array_equal(sample.features[:, 1:].T, parts)
    assert read(naive.dt.normalize()[hours < 2400].reindex(Y.index)).names[2:] == (
        "x",
        "x: weekday",
    )


def test_a_date_that_fits_two_orders_takes_the_shorter_span_unless_declared():
    X = pd.DataFrame({"x": [f"03/0{1 + k % 5}/2024" for k in range(N)]})
    sample = Sample.from_data(X, Y)
    assert sample.features[1, 0] - sample.features[0, 0] == 86400 and sample.notes[0].is_doubt
    X.attrs["ilf_kinds"] = {"x": "%d/%m/%Y"}
    assert np.diff(Sample.from_data(X, Y).features[:2, 0]) == 31 * 86400


@pytest.mark.parametrize("n_values", [50, 1000])
def test_a_postcode_given_as_a_number_is_a_category_and_a_smooth_number_is_not(n_values):
    rng = np.random.default_rng(n_values)
    x = rng.integers(n_values, size=5000)
    steps = np.arange(n_values) / n_values
    smooth = 4 * np.sin(6 * steps), 4.0 * (steps > 0.5), -5 + 0 * steps
    for effect in (rng.normal(size=n_values), *smooth):
        labels = effect[x, None] + rng.logistic(size=(5000, 6)) > 0
        is_smooth = any(effect is known for known in smooth)
        frame = pd.DataFrame({"zip": x})
        for X in frame, x[:, None]:
            assert Sample.from_data(X, labels).categorical.tolist() == [not is_smooth]
        frame.attrs["ilf_kinds"] = {"zip": "number"}
        assert not Sample.from_data(frame, labels).categorical.any()


def test_duplicate_rows_do_not_make_codes_of_a_number():
    X = pd.DataFrame({"age": DAYS % 60, "x": NUMBERS})
    rows = np.r_[np.arange(N), np.arange(N // 2).repeat(4)]
    assert not Sample.from_data(X.iloc[rows], Y.iloc[rows]).categorical.any()


@pytest.mark.parametrize("argument", ["Y", "groups", "sample_weight"])
def test_a_reordered_index_is_refused(argument):
    given = {"X": NUMBERS, "Y": Y, "groups": DAYS % 50, "sample_weight": DAYS}
    given[argument] = given[argument].sample(frac=1, random_state=0)
    with pytest.raises(InputError, match=f"index of {argument} is in another order"):
        Sample.from_data(**given)


def test_probabilities_in_another_order_are_refused():
    P = (Y + 1) / 3
    with pytest.raises(InputError, match=r"pass probabilities\.loc"):
        with_probabilities(Sample.from_data(None, Y), P[::-1])


def test_tables_that_lost_different_rows_are_refused_and_a_reset_index_is_not():
    with pytest.raises(InputError, match="pair them by position"):
        Sample.from_data(NUMBERS.drop(5), Y.drop(300))
    rows = RNG.permutation(N)[:350]
    assert Sample.from_data(NUMBERS[rows], Y.loc[rows].reset_index(drop=True)).notes == ()
    assert Sample.from_data(NUMBERS[rows], Y.loc[rows]).notes == ()


def test_few_groups_get_a_warning():
    with pytest.warns(UserWarning, match="only 8 groups"):
        assert "only 8 groups" in read(NUMBERS, groups=DAYS % 8).notes[0]
