"""ilf inside joblib, Dask and scikit-learn, as they really behave."""

import operator
import os
import tomllib
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ilf
from ilf._utils.parallel import Workers


@pytest.fixture(scope="module")
def data():
    return ilf.datasets.make_factors("linear", 200, (2, 2), n_features=7, random_state=0)


def test_fits_inside_a_clusters_tasks_do_not_wait_for_their_own_threads(data):
    distributed = pytest.importorskip("distributed")
    model = ilf.ILFClassifier(LogisticRegression(), decomposer=data.factors)
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 60}

    def scores():
        with joblib.parallel_config(backend="dask"):
            return cross_val_score(model, data.X, data.Y, cv=4, n_jobs=-1, error_score="raise")

    waiting = ThreadPoolExecutor(1)
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, **settings) as cluster,
        distributed.Client(cluster),
    ):
        found = waiting.submit(scores).result(timeout=120)
    assert found.tolist() == cross_val_score(model, data.X, data.Y, cv=4).tolist()


def test_scikit_learns_configuration_reaches_the_threads(data):
    by_name = make_column_transformer(("passthrough", ["x0", "x1"]))
    estimator = make_pipeline(StandardScaler(), by_name, LogisticRegression())
    with sklearn.config_context(transform_output="pandas"):
        one, two = (
            ilf.ILFClassifier(estimator, decomposer=data.factors, n_jobs=n_jobs)
            .fit(data.X, data.Y)
            .predict_proba(data.X)
            for n_jobs in (1, 2)
        )
    assert np.array_equal(one, two)


def test_joblibs_multiprocessing_backend_does_the_work(data):
    alone = ilf.decompose(data.X, data.Y)  # first, so that the forked processes have its kernels
    with joblib.parallel_config(backend="multiprocessing"):
        assert os.getpid() not in Workers(2).map("", operator.call, [os.getpid] * 4)
        found = ilf.decompose(data.X, data.Y, n_jobs=2)
    assert found.to_json() == alone.to_json()


def test_names_survive_a_pipeline_that_passes_them_on(data):
    X = pd.DataFrame(data.X.to_numpy(), columns=list("tuvwxyz"))
    last = ilf.ILFClassifier(LogisticRegression())
    make_pipeline(StandardScaler().set_output(transform="pandas"), last).fit(X, data.Y)
    assert last.feature_names_in_.tolist() == list(last.decomposition_.feature_names) == list(X)


def test_a_boosting_model_is_saved_and_opened(data, tmp_path):
    for estimator in (
        GradientBoostingClassifier(n_estimators=2),
        HistGradientBoostingClassifier(max_iter=2),
    ):
        model = ilf.ILFClassifier(estimator, decomposer=data.factors).fit(data.X, data.Y)
        ilf.save_model(model, tmp_path / "model.ilf")
        opened = ilf.load_model(tmp_path / "model.ilf")
        assert np.array_equal(opened.predict_proba(data.X), model.predict_proba(data.X))


def test_a_sheet_with_a_text_filter_is_read(tmp_path):
    plain, filtered = tmp_path / "plain.xlsx", tmp_path / "filtered.xlsx"
    pd.DataFrame({"kind": ["red", "blue"], "a": [0, 1], "b": [1, 1]}).to_excel(plain, index=False)
    text_filter = (
        b'</sheetData><autoFilter ref="A1:C3"><filterColumn colId="0"><customFilters>'
        b'<customFilter operator="notEqual" val="green"/>'
        b"</customFilters></filterColumn></autoFilter>"
    )
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(filtered, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"</sheetData>", text_filter))
    assert ilf.load(filtered, "a,b").X["kind"].tolist() == ["red", "blue"]


def test_a_wheel_gets_every_folder_of_code():
    root = Path(__file__).parents[1]
    settings = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))
    folders = {".".join(file.relative_to(root).parts[:-1]) for file in root.glob("ilf/**/*.py")}
    assert folders - set(settings["tool"]["setuptools"]["packages"]) == set()
