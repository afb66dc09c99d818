"""`SelectiveClassifier` and `ConformalClassifier`, as a user calls them."""

import io
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

import ilf

NAMES = ["red", "green", "blue"]
BOTH = [ilf.SelectiveClassifier, ilf.ConformalClassifier]


def draw(n_rows, seed):
    """Synthetic labels that share noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    noise = rng.normal(size=(n_rows, 3)) + rng.normal(size=(n_rows, 1))
    return X, pd.DataFrame((3 * X + 0.7 * noise > 0).astype(int), columns=NAMES)


def as_tags(Y):
    return pd.Series([set(Y.columns[row > 0]) for row in Y.to_numpy()])


@pytest.fixture(scope="module")
def model():
    return ilf.JointClassifier().fit(*draw(500, 0))


def test_both_promises_hold_on_new_rows(model):
    X, Y = draw(20_000, 1)
    p = model.predict_distribution(X)
    best = p.probability(p.decode())
    is_wrong = (p.decode() != Y.to_numpy()).any(axis=1)
    logs = p.log_probability(Y)
    outcomes = []
    for seed in range(2, 152):
        held = draw(300, seed)
        is_accepted = best >= ilf.SelectiveClassifier(model, 0.2).fit(*held).threshold_
        is_covered = ~is_wrong | (logs >= ilf.ConformalClassifier(model).fit(*held).threshold_)
        is_broken = (is_wrong & is_accepted).sum() > 0.2 * is_accepted.sum()
        outcomes.append([is_broken, is_accepted.mean(), is_covered.mean()])
    broken, accepted, coverage = np.mean(outcomes, axis=0)
    assert broken <= 0.12 and accepted > 0.4
    assert 0.895 <= coverage <= 0.92


@pytest.mark.parametrize(
    "unfitted",
    [
        ilf.ILFClassifier(ilf.PowersetClassifier(), decomposer=[NAMES[:2], NAMES[2:]], loss="f1"),
        ilf.ChainClassifier(),
        ilf.SurrogateClassifier(),
        ilf.JointCalibrator(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_any_model_is_wrapped_and_saved(unfitted, tmp_path):
    X, Y = draw(2400, 0)
    X = expit(4 * X)  # so that they serve as probabilities too
    model = unfitted.fit(X[:400], Y[:400])
    selective = ilf.SelectiveClassifier(model, 0.2).fit(X[400:1400], Y[400:1400])
    conformal = ilf.ConformalClassifier(model).fit(X[400:1400], Y[400:1400])
    X = X[1400:]
    Y = Y[1400:].to_numpy()
    is_accepted = selective.accept(X)
    assert is_accepted.mean() > 0.2
    assert (selective.predict(X) != Y).any(axis=1)[is_accepted].mean() < 0.23
    tags = [np.compress(labels, NAMES).tolist() for labels in selective.predict(X)]
    assert selective.predict_tags(X) == tags
    lists = conformal.candidates(X)
    is_listed = [labels in sets for labels, sets in zip(Y, lists, strict=True)]
    assert conformal.covers(X, Y).tolist() == is_listed
    assert 0.86 < np.mean(is_listed) < 0.94
    assert np.array_equal([sets[0] for sets in lists], conformal.predict(X))

    ilf.save_model(selective, tmp_path / "s.ilf")
    ilf.save_model(conformal, tmp_path / "c.ilf")
    loaded = ilf.load_model(tmp_path / "s.ilf")
    assert np.array_equal(loaded.accept(X), is_accepted)
    assert loaded.summary() == selective.summary()
    assert loaded.label_names_ == tuple(NAMES)
    assert ilf.load_model(tmp_path / "c.ilf").covers(X, Y).tolist() == is_listed


@pytest.mark.parametrize("kind", BOTH)
def test_a_file_holds_nothing_of_the_length_of_the_held_out_rows(kind, model, tmp_path):
    def numbers_in(saved):
        ilf.save_model(saved, tmp_path / "m.ilf")
        with zipfile.ZipFile(tmp_path / "m.ilf") as archive:
            arrays = [archive.read(name) for name in archive.namelist() if name.endswith(".npy")]
            n_items = archive.read("model.json").count(b",")
        return n_items + sum(np.load(io.BytesIO(content)).size for content in arrays)

    assert numbers_in(kind(model).fit(*draw(10_000, 1))) - numbers_in(model) < 2500


def test_too_few_rows_accept_none_and_say_how_many_would_do(model):
    X, Y = draw(60, 1)
    with pytest.warns(ilf.ILFWarning, match=r"No row is accepted.* about [\d,]+ such rows"):
        selective = ilf.SelectiveClassifier(model, 0.05).fit(X, Y)
    assert not selective.accept(X).any()
    assert selective.rows_needed_ > 60
    assert selective.fit(*draw(10 * selective.rows_needed_, 2)).accept(X).any()
    assert selective.rows_needed_ is None
    with pytest.raises(ilf.InputError, match="needs 19 held-out rows, but there are 18"):
        ilf.ConformalClassifier(model, 0.95).fit(X[:18], Y[:18])


def test_a_cut_list_says_so_and_does_not_cover_what_it_lost(model):
    conformal = ilf.ConformalClassifier(model, 0.99, max_sets=2).fit(*draw(1000, 1))
    X, Y = draw(300, 2)
    with pytest.warns(ilf.ILFWarning, match="lists are cut at 2 sets"):
        lists = conformal.candidates(X)
    with pytest.warns(ilf.ILFWarning, match="before the true set"):
        is_covered = conformal.covers(X, Y)
    assert is_covered.tolist() == [y in sets for y, sets in zip(Y.to_numpy(), lists, strict=True)]
    whole = conformal.set_params(max_sets=8).candidates(X)
    assert [sets.is_cut for sets in lists] == [len(sets) > 2 for sets in whole]
    assert conformal.covers(X, Y).sum() > is_covered.sum()


def test_gaps_that_hide_the_errors_cannot_buy_a_promise(model):
    X, Y = draw(1000, 1)
    hidden = Y.mask(model.predict(X) != Y.to_numpy())
    for kind in (ilf.SelectiveClassifier(model, 0.2), ilf.ConformalClassifier(model, 0.5)):
        assert clone(kind).fit(X, hidden).threshold_ == clone(kind).fit(X, Y).threshold_
    with pytest.raises(ilf.InputError, match=r"Labels are missing in \d+ rows"):
        ilf.ConformalClassifier(model).fit(X, hidden)
    with pytest.warns(ilf.ILFWarning, match="Labels are missing in 1,000 rows"):
        ilf.SelectiveClassifier(model).fit(X, Y.assign(red=np.nan))


@pytest.mark.filterwarnings("ignore:These tags are new")
def test_a_tag_that_the_model_cannot_give_is_a_miss(model):
    X, Y = draw(1000, 1)
    conformal = ilf.ConformalClassifier(model).fit(X, as_tags(Y))
    assert conformal.threshold_ == ilf.ConformalClassifier(model).fit(X, Y).threshold_
    is_pink = np.arange(1000) % 2 == 0
    tags = as_tags(Y.assign(pink=is_pink.astype(int)))
    assert np.array_equal(conformal.covers(X, tags), conformal.covers(X, Y) & ~is_pink)
    with pytest.warns(ilf.ILFWarning, match="cannot give a tag or a value of 500 rows"):
        assert not ilf.SelectiveClassifier(model, 0.2).fit(X, tags).accept(X).any()


def test_classes_and_labels_of_several_values_keep_their_spelling():
    X, _ = draw(900, 0)
    sizes = pd.Series(np.array(["small", "medium", "large"])[np.digitize(X[:, 0], [-0.5, 0.5])])
    for Y in (sizes, pd.DataFrame({"size": sizes, "wet": np.where(X[:, 1] > 0, "yes", "no")})):
        model = ilf.PowersetClassifier().fit(X[:300], Y[:300])
        conformal = ilf.ConformalClassifier(model, 0.99).fit(X[300:600], Y[300:600])
        lists = conformal.candidates(X[600:])
        is_listed = [y in sets for y, sets in zip(Y[600:].to_numpy(), lists, strict=True)]
        assert conformal.covers(X[600:], Y[600:]).tolist() == is_listed
        assert np.mean(is_listed) > 0.95


@pytest.mark.filterwarnings("ignore:No row is accepted")
@pytest.mark.parametrize("kind", BOTH)
def test_a_repeating_id_is_the_groups(kind):
    def visits(seed):
        X, Y = draw(150, seed)
        patients = np.arange(150).repeat([20] + [4] * 149)
        X = pd.DataFrame(X[patients], columns=list("abc")).assign(patient_id=patients)
        return X, Y.iloc[patients].reset_index(drop=True)

    wrapped = kind(ilf.PowersetClassifier().fit(*visits(0)))
    wrapped.set_params(**{"max_error": 0.3} if kind is ilf.SelectiveClassifier else {})
    X, Y = visits(1)
    found = wrapped.fit(X, Y).threshold_
    assert found == wrapped.fit(X, Y, groups=X["patient_id"]).threshold_
    assert found != wrapped.fit(X, Y, groups=False).threshold_


def test_training_rows_are_doubted():
    X, Y = draw(400, 0)
    forest = ilf.PowersetClassifier(RandomForestClassifier(20)).fit(X, Y)
    with pytest.warns(ilf.ILFWarning, match="If it was trained on them"):
        ilf.SelectiveClassifier(forest).fit(X, Y)


@pytest.mark.parametrize("kind", BOTH)
def test_misuse_is_named(kind, model):
    X, Y = draw(1000, 1)
    with pytest.raises(ilf.InputError, match="JointCalibrator"):
        kind(LogisticRegression()).fit(X, Y)
    with pytest.raises(NotFittedError):
        kind(ilf.JointClassifier()).fit(X, Y)
    with pytest.raises(NotFittedError):
        kind(model).predict(X)
    with pytest.raises(ilf.InputError, match="between 0 and 1"):
        kind(model, 10).fit(X, Y)
    with pytest.raises(ilf.InputError, match="rows"):
        kind(model).fit(X[:500], Y)
    with pytest.raises(ilf.InputError, match="another order"):
        kind(model).fit(pd.DataFrame(X), Y[::-1])
    fitted = kind(model).fit(X, Y)
    assert pickle.loads(pickle.dumps(fitted)).threshold_ == fitted.threshold_


def test_the_figure_shows_the_held_out_errors_and_the_choice(model, tmp_path):
    X, Y = draw(1000, 1)
    selective = ilf.SelectiveClassifier(model, 0.2).fit(X, Y)
    is_wrong = (model.predict(X) != Y.to_numpy()).any(axis=1)
    is_accepted = selective.accept(X)
    curve, promise, chosen = selective.plot(path=tmp_path / "risk.svg").lines
    assert curve.get_xydata()[-1] == pytest.approx([1, is_wrong.mean()])
    assert promise.get_ydata()[0] == 0.2
    assert chosen.get_xydata()[0] == pytest.approx(
        [is_accepted.mean(), is_wrong[is_accepted].mean()]
    )
    assert f"{is_accepted.mean():.1%} of the rows" in (tmp_path / "risk.svg").read_text("utf-8")
