"""What only a real process shows: imports, signals, pipes, a full disk and a cluster."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import ilf
from ilf.cli import cluster

HEAVY = (
    "numpy scipy pandas sklearn numba matplotlib networkx plotly pgmpy pyarrow joblib skops "
    "distributed openpyxl jinja2 pooch"
)
ILF = [sys.executable, "-m", "ilf"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")


@pytest.mark.parametrize("arguments", ["--help", "decompose --help", "--version", ""])
def test_help_imports_no_heavy_library(arguments):
    command = [sys.executable, "-X", "importtime", *ILF[1:], *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "typer" in imported and not imported & set(HEAVY.split())
    assert "decompose" in done.stdout or ilf.__version__ in done.stdout


def test_a_mistyped_flag_exits_2(cli):
    assert "No such option" in cli("decompose t.csv --lables a", status=2).err


@posix_only
def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*ILF, "--version"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_gets_one_message():
    with open("/dev/full", "w") as full:
        done = subprocess.run([*ILF, "--version"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr == "Error: Cannot write to standard output: No space left on device.\n"


# A command that is caught in the middle of a write, with a thread that never finishes.
STUCK = """
import sys, threading, time
from pathlib import Path
from ilf.cli import main, output
from ilf.cli.app import app

def pieces():
    yield "half"
    print("ready", flush=True)
    time.sleep(60)

@app.command()
def stuck(path: Path):
    threading.Thread(target=time.sleep, args=[60]).start()
    output.write(pieces(), path)

main()
"""


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_at_once_and_leaves_the_earlier_file(number, tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    with subprocess.Popen(
        [sys.executable, "-c", STUCK, "stuck", tmp_path / "out.csv"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(number)
        assert process.communicate(timeout=30) == ("", "Stopped.\n")
    assert process.returncode == 128 + number
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_cluster_does_the_work_and_gives_the_same_result(cli, tickets):
    distributed = pytest.importorskip("distributed")
    line = "decompose t.csv --labels -9 --test g --json"
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **where) as local:
        assert cli(f"{line} --scheduler {local.scheduler_address}").json == cli(line).json
        assert local.scheduler.n_tasks > 0


def test_a_scheduler_that_does_not_answer_gets_one_message(cli, tickets, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "_TIMEOUT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        done = cli(f"decompose t.csv -l -9 --scheduler {address}", status=2)
    assert done.err.startswith(f"Error: Cannot reach a Dask scheduler at {address}")
