"""SPSS, Stata, SAS, MATLAB, NumPy and folders of Parquet; and the formats that are only named."""

import gzip
import pickle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import scipy.io
from numpy.testing import assert_equal
from scipy import sparse

import ilf
from ilf.io import limits

FOLDER = Path(__file__).parent / "inputs" / "research"
X = np.arange(10).reshape(5, 2) / 4
Y = np.array([[1, 0, 1], [0, 0, 1], [1, 1, 0], [0, 1, 0], [1, 0, 0]])


@pytest.mark.parametrize("name", ["survey.sav", "survey.dta", "survey.xpt"])
def test_the_sample_surveys(write, name):
    for path in FOLDER / name, write(gzip.compress((FOLDER / name).read_bytes()), "unnamed"):
        data = ilf.load(path, -3)
        assert (data.Y.sum().to_dict(), list(data.X)) == (
            {"red": 7, "blue": 6, "green": 6},
            ["size", "depth"],
        )
        assert data.Y.isna().sum().tolist() == [name.endswith("sav"), 0, 0]


@pytest.mark.parametrize("suffix", ["sav", "zsav", "dta"])
def test_value_labels_their_order_and_missing_codes(tmp_path, suffix):
    frame = pd.DataFrame(
        {"age": [30, 90, 45], "land": [2, 1, 2], "mood": [3, 1, 2], "q": [5, 7, 8]}
    )
    labels = {
        "age": {90: "90 or over"},
        "land": {1: "West", 2: "Ost"},
        "mood": {1: "poor", 2: "fair", 3: "good", 4: "unused"},
        "q": {5: "nein", 7: "ja", 8: "refused"},
    }
    path = str(tmp_path / f"t.{suffix}")
    if suffix == "dta":
        frame["q"] = pd.Series([5, 7, "a"], dtype=object)
        pyreadstat.write_dta(
            frame, path, variable_value_labels=labels, missing_user_values={"q": ["a"]}
        )
    else:
        more = {"missing_ranges": {"q": [{"lo": 8, "hi": 9}]}, "compress": suffix == "zsav"}
        pyreadstat.write_sav(frame, path, variable_value_labels=labels, **more)
    data = ilf.load(path, "mood,q")
    assert data.X.to_dict("list") == {"age": [30, 90, 45], "land": ["Ost", "West", "Ost"]}
    assert data.Y["mood"].dtype == pd.CategoricalDtype(["poor", "fair", "good"], ordered=True)
    assert_equal(data.Y["q"].tolist(), [0, 1, np.nan])


def test_a_labelled_dont_know_that_is_not_declared_missing_is_asked_about(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).integers(1, 3, (90, 3)), columns=list("abc"))
    frame[::9] = 8
    labels = dict.fromkeys(frame, {1: "Yes", 2: "No", 8: "DK"})  # noqa: RUF024
    pyreadstat.write_sav(frame, str(tmp_path / "t.sav"), variable_value_labels=labels)
    with pytest.raises(ilf.InputError, match="label_map to 'DK='"):
        ilf.load(tmp_path / "t.sav", -3)
    Y = ilf.load(tmp_path / "t.sav", -3, label_map="DK=").Y
    assert Y.sum().tolist() == (frame == 1).sum().tolist()


def test_sas_takes_value_labels_from_a_catalog_beside_it(tmp_path, monkeypatch):
    """No library writes catalogs, so this one is a stand-in with what pyreadstat returns."""
    path = str(tmp_path / "t.xpt")
    pyreadstat.write_xport(pd.DataFrame({"a": [1, 2]}), path, variable_format={"a": "YESNO"})
    (tmp_path / "formats.sas7bcat").touch()
    catalog = SimpleNamespace(value_labels={"YESNO": {1.0: "Yes", 2.0: "No"}})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda *_, **__: (None, catalog))
    assert ilf.load(path, "a").Y["a"].tolist() == [1, 0]


@pytest.mark.parametrize("name", ["matlab_set.mat", "arrays.npz"])
def test_the_sample_matrices(name):
    data = ilf.load(FOLDER / name)
    assert (data.X.shape, data.Y.sum().tolist()) == ((12, 2), [7, 6, 6])


@pytest.mark.parametrize(
    "arrays",
    [
        {"data": X, "target": 2 * Y.T - 1, "folds": np.ones((5, 1))},
        {"A": X.T, "B": Y},
        {"X_test": X[4:], "y_test": Y[4:], "X_train": X[:4], "y_train": Y[:4]},
        {"fea": sparse.csc_array(X), "gnd": sparse.csc_array(Y)},
    ],
)
def test_other_layouts_of_matrices(tmp_path, arrays):
    scipy.io.savemat(tmp_path / "t.mat", arrays, do_compression=True)
    if "fea" not in arrays:
        np.savez_compressed(tmp_path / "t.npz", **arrays)
    for path in tmp_path.iterdir():
        data = ilf.load(path)
        assert (data.X.to_numpy().tolist(), data.Y.to_numpy().tolist()) == (X.tolist(), Y.tolist())


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"a": X, "b": X}, "Save them as X and Y"),
        ({"X": X, "Y": Y[:4]}, "does not fit"),
        ({"X": X[:3], "Y": Y[:3]}, "is square"),
        ({"X": X.astype(object), "Y": Y}, "not an npz file that can be read"),
    ],
)
def test_matrices_that_cannot_be_told_apart(tmp_path, arrays, message):
    np.savez(tmp_path / "t.npz", **arrays)
    with pytest.raises(ilf.InputError, match=message):
        ilf.load(tmp_path / "t.npz")


@pytest.mark.parametrize("name", ["survey.sav", "survey.dta", "matlab_set.mat", "arrays.npz"])
def test_a_file_that_is_cut_short_or_too_large(write, monkeypatch, name):
    with pytest.raises(ilf.InputError, match="file that can be read"):
        ilf.load(write((FOLDER / name).read_bytes()[:300], name), -3)
    monkeypatch.setattr(limits, "MAX_STATISTICAL_CELLS", 20)
    monkeypatch.setattr(limits, "MAX_MATRIX_CELLS", 20)
    with pytest.raises(ilf.InputError, match="limit of 20 cells"):
        ilf.load(FOLDER / name, -3)


def test_a_folder_of_parquet_files(tmp_path):
    frame = pd.DataFrame({"x": np.arange(12) / 2, "c": ["p", None] * 6, "a": [0, 1] * 6})
    (tmp_path / "_SUCCESS").touch()
    for k in range(12):
        frame[k : k + 1].astype({"c": object}).to_parquet(
            tmp_path / f"part.{k}.parquet", index=False
        )
    data = ilf.load(tmp_path, "a")
    assert data.X["x"].equals(frame["x"]) and data.X["c"].count() == 6
    frame.assign(year=[2023] * 6 + [2024] * 6).to_parquet(tmp_path / "by", partition_cols=["year"])
    assert ilf.load(tmp_path / "by", "a").X["year"].tolist() == [2023] * 6 + [2024] * 6


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("survey.rds", "R's rds"),
        ("coco.json", "COCO"),
        ("keel.dat", "KEEL"),
        ("hierarchy.arff", "hierarchical ARFF"),
    ],
)
def test_a_format_that_is_not_read_is_named(write, name, format):
    for path in FOLDER / name, write((FOLDER / name).read_bytes(), "unnamed"):
        with pytest.raises(ilf.InputError, match=f"does not read.*{format}.*[Ee]xport"):
            ilf.load(path)


@pytest.mark.parametrize(
    ("content", "format"),
    [
        (pickle.dumps([1]), "pickles"),
        (b"\x89HDF\r\n", "HDF5"),
        (b"MATLAB 7.3 MAT-file", "MATLAB 7.3"),
        (b"ARROW1\0\0", "Feather"),
    ],
)
def test_other_formats_are_named_by_their_first_bytes(write, content, format):
    with pytest.raises(ilf.InputError, match=f"does not read {format}"):
        ilf.load(write(content))
