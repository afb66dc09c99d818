"""One job, two jobs and a Dask cluster of worker processes give identical results."""

import os
import signal

import joblib
import numpy as np
import pytest

import ilf
from ilf._utils.parallel import Workers

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 60}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def data():
    return ilf.datasets.make_factors("nonlinear", 700, (3, 3, 1), n_features=10, random_state=0)


def outcome(data, **settings):
    model = ilf.ILFClassifier(random_state=1, **settings).fit(data.X, data.Y)
    return model.decomposition_.to_json(), model.blocks_, model.predict_proba(data.X).tobytes()


@pytest.fixture(scope="module")
def alone(data):
    return outcome(data, n_jobs=1)


def test_two_jobs_match_one(data, alone):
    assert outcome(data, n_jobs=2) == alone


def test_the_cluster_does_the_work_and_matches(client, data, alone):
    with joblib.parallel_config(backend="dask"), distributed.get_task_stream(client) as stream:
        assert outcome(data) == alone
    assert len({task["worker"] for task in stream.data}) == 2


@pytest.mark.parametrize("title", ["Fitting label models", "Testing pairs"])
def test_a_worker_killed_mid_run_changes_nothing(client, data, alone, monkeypatch, title):
    client.wait_for_workers(2, timeout=60)
    doomed, plain_run, plain_map = [min(client.run(os.getpid).values())], Workers._run, Workers.map

    def killing_run(self, *arguments):
        for done in plain_run(self, *arguments):
            if doomed:
                os.kill(doomed.pop(), signal.SIGKILL)
            yield done

    def watched_map(self, stage, *arguments):
        monkeypatch.setattr(Workers, "_run", killing_run if stage == title else plain_run)
        return plain_map(self, stage, *arguments)

    monkeypatch.setattr(Workers, "map", watched_map)
    with joblib.parallel_config(backend="dask"):
        assert outcome(data) == alone
    assert not doomed


def test_shared_data_is_sent_once_for_several_stages(client, monkeypatch):
    table, sent, scatter = np.arange(100_000), [], client.scatter

    def counting_scatter(values, **options):
        sent.extend(value for value in values if value is table)
        return scatter(values, **options)

    monkeypatch.setattr(client, "scatter", counting_scatter)
    workers = Workers()
    with joblib.parallel_config(backend="dask"):
        for _ in range(2):
            assert workers.map("", lambda k, shared: shared[k], [5, 7], table) == [5, 7]
    assert len(sent) == 1


def test_an_error_on_a_worker_reaches_the_caller(client, data):
    with joblib.parallel_config(backend="dask"), pytest.raises(ilf.InputError, match="estimator"):
        ilf.ILFClassifier("a forest", decomposer=data.factors).fit(data.X, data.Y)
