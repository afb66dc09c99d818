"""A default model's file holds no training row, no id and no rare value."""

import io
import zipfile
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import ilf
from ilf.data.design import as_dense
from ilf.learn.joint.landmarks import landmarks
from ilf.learn.joint.metric import Metric
from tests.samples.pin_row_holders import KINDS, synthetic_rows

RELEASED = Path(__file__).parents[1] / "samples" / "row-holders"


def parts_of(value):
    """A fitted model, and all that it holds."""
    yield value
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    for item in value if isinstance(value, list | tuple) else ():
        yield from parts_of(item)


def views_of(model, X):
    """The rows at each stage of the model's own transforms."""
    features = model.feature_schema_.encode(X)
    yield features
    for kept, block in zip(model.model_.features, model.model_.models, strict=True):
        columns = block.design.apply(features if kept is None else features[:, kept])
        yield columns
        for kernel in (part for part in parts_of(block) if hasattr(part, "metric")):
            mapped = kernel.normal_scores.apply(columns) if kernel.normal_scores else columns
            yield mapped
            yield kernel.metric.apply(mapped)


def n_rows_held(path, X):
    """How many training rows lie on a row or a column of some array, to 1% of their spacing."""
    model = ilf.load_model(path)
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        arrays = [np.load(io.BytesIO(archive.read(name))) for name in names]
    arrays += [part.toarray() for part in parts_of(model.model_) if sparse.issparse(part)]
    tables = [table for array in arrays if array.ndim == 2 for table in (array, array.T)]
    is_held = np.zeros(X.shape[0], dtype=bool)
    for view in map(as_dense, views_of(model, X)):
        apart = cdist(view, view)
        spacing = np.median(np.where(apart > 0, apart, np.inf).min(axis=1))
        for table in tables:
            if table.shape[1] == view.shape[1] and len(table):
                is_held |= cdist(view, table).min(axis=1) < 0.01 * spacing
    return is_held.sum()


@pytest.mark.parametrize("kind", KINDS)
def test_no_array_holds_a_training_row(kind, tmp_path):
    X, Y = synthetic_rows(kind)
    model = ilf.ILFClassifier().fit(X, Y)
    assert any(hasattr(part, "landmarks") for part in parts_of(model.model_))
    ilf.save_model(model, tmp_path / "model.ilf")
    assert n_rows_held(tmp_path / "model.ilf", X) == 0


@pytest.mark.parametrize("kind", KINDS)
def test_the_same_search_finds_every_row_in_a_file_of_release_0_2(kind):
    X, _ = synthetic_rows(kind)
    assert n_rows_held(RELEASED / f"{kind}.ilf", X) == X.shape[0]


def test_a_landmark_is_the_mean_of_five_different_rows_that_no_other_has():
    """Each row has a word of its own, and comes three times."""
    X = sparse.csr_array(np.eye(42, dtype=np.float32).repeat(3, axis=0))
    labels = np.random.default_rng(0).integers(2, size=(126, 2))
    found = landmarks(X, labels, Metric(np.ones(42, np.float32)), 1.0).toarray()
    assert found.shape == (8, 42)
    assert ((found > 0).sum(axis=1) == 5).all() and (found > 0).sum(axis=0).max() == 1
    np.testing.assert_allclose(found[found > 0], 0.2)


def test_few_distinct_rows_can_still_be_told_apart():
    X = np.random.default_rng(0).integers(2, size=(200, 2))
    Y = np.c_[X[:, 0] ^ X[:, 1], X[:, 0]]
    assert ilf.JointClassifier().fit(X, Y).score(X, Y) == 1


def test_no_id_rare_value_or_lone_cell_is_saved(tmp_path):
    X, Y = synthetic_rows("dense")
    frame = pd.DataFrame(X).add_prefix("x")
    frame["patient_id"] = [f"P{k // 3:05}" for k in range(len(X))]
    frame["town"] = ["Hamlet"] * 4 + ["City"] * 60 + ["Port"] * (len(X) - 64)
    frame["windfall"] = np.r_[123457.0, np.zeros(len(X) - 1)]
    ilf.save_model(ilf.ILFClassifier().fit(frame, Y), tmp_path / "model.ilf")
    with zipfile.ZipFile(tmp_path / "model.ilf") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    text = b"".join(members.values())
    assert b"City" in text and b"Hamlet" not in text and b"P000" not in text
    arrays = [np.load(io.BytesIO(data)) for name, data in members.items() if name.endswith(".npy")]
    assert not any(np.isin(array, [123457.0, 123457.0 / 2]).any() for array in arrays)
