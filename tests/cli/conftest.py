import io
import json
import shlex
from typing import NamedTuple

import pandas as pd
import pytest

import ilf
from ilf.cli.running import run


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def table(self):
        return pd.read_csv(io.StringIO(self.out))


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command line in an empty folder, and require this exit status."""
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        capsys.readouterr()
        outcome = Outcome(run(shlex.split(line)), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return command


@pytest.fixture(scope="session")
def sample():
    data = ilf.datasets.sample()
    return pd.concat([data.ids, data.X, data.Y], axis=1)[:600]


@pytest.fixture
def tickets(sample, tmp_path):
    """The rows of t.csv: an id, 8 features and 9 labels."""
    sample.to_csv(tmp_path / "t.csv", index=False)
    return sample.copy()
