"""A disk that fills up, an interrupt, and an install that cannot be written."""

import gc
import os
import runpy
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numba
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import ilf
from ilf._utils.compiling import _say_compiling
from ilf._utils.files import replacing
from ilf._utils.parallel import Workers

resource = pytest.importorskip("resource", reason="needs POSIX limits and signals")

WRITERS = {
    "m.ilf": ilf.save_model,
    "d.json": lambda model, path: model.decomposition_.save(path),
    "d.html": lambda model, path: model.decomposition_.to_html(path),
    "d.graphml": lambda model, path: model.decomposition_.export(path),
    "d.png": lambda model, path: model.decomposition_.plot(path=path),
    "d.svg": lambda model, path: model.decomposition_.plot(path=path),
    "d.pdf": lambda model, path: model.decomposition_.plot(path=path),
}
KERNEL = """
from ilf._utils.jit import kernel

@kernel
def successor(x):
    return x + 1
"""


@contextmanager
def room_for(n_bytes):
    """A write past this size fails part of the way, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture(scope="module")
def model():
    X, Y = np.zeros((4, 1)), [[0, 0], [1, 1]] * 2
    settings = {"decomposer": ilf.ILFDecomposer(test="exact"), "blocks": "components"}
    return ilf.ILFClassifier(LogisticRegression(), **settings).fit(X, Y)


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_gets_one_message_and_leaves_the_earlier_file(name, model, tmp_path):
    path = tmp_path / name
    WRITERS[name](model, path)
    earlier = path.read_bytes()
    for room in (0, len(earlier) // 2):
        with pytest.raises(ilf.InputError, match=f"Cannot write .*{name}"), room_for(room):
            WRITERS[name](model, path)
        assert [file.read_bytes() for file in tmp_path.iterdir()] == [earlier]


def test_an_interrupted_write_leaves_the_earlier_file(tmp_path):
    (tmp_path / "out").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "out") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_ctrl_c_with_two_jobs_drops_the_remaining_work():
    started, released = [], threading.Event()

    def work(item):
        started.append(item)
        if item == 1:
            time.sleep(0.1)  # until the caller waits for results
            os.kill(os.getpid(), signal.SIGINT)
        released.wait(30)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            Workers(2).map("", work, range(50))
    finally:
        released.set()
        signal.signal(signal.SIGINT, before)
    assert sorted(started) == [0, 1]


@pytest.fixture
def compile_kernel(tmp_path, monkeypatch):
    """Define a kernel in a folder that stands for both the install and the home."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    (tmp_path / "kernels.py").write_text(KERNEL)
    return lambda: runpy.run_path(str(tmp_path / "kernels.py"))["successor"]


def test_kernels_work_where_no_cache_folder_can_be_made(compile_kernel, tmp_path):
    for name in ("__pycache__", "home"):
        (tmp_path / name).touch()  # unlike permissions, a file in the way also stops root
    successor = compile_kernel()
    assert successor(1) == 2 and successor.compiled.stats.cache_path is None


def test_kernels_work_on_a_full_disk_and_are_cached_once_there_is_room(compile_kernel, tmp_path):
    successor = compile_kernel()
    with room_for(0):
        result = successor(1)
    assert result == 2 and not list(tmp_path.rglob("*.nbc"))
    assert compile_kernel()(1) == 2 and list(tmp_path.rglob("*.nbc"))


@pytest.mark.parametrize(
    "damage",
    [
        lambda code: b"",
        lambda code: code[: len(code) // 2],
        lambda code: code[:-99] + bytes([code[-99] ^ 1]) + code[-98:],
    ],
    ids=["emptied", "truncated", "one bit"],
)
def test_a_damaged_cache_is_compiled_anew(compile_kernel, tmp_path, damage):
    compile_kernel()(1)
    (path,) = tmp_path.rglob("*.nbc")
    path.write_bytes(damage(path.read_bytes()))
    for n_hits in (0, 1):
        successor = compile_kernel()
        assert successor(1) == 2 and successor.compiled.stats.cache_hits.total() == n_hits


def test_an_upgrade_of_another_file_recompiles_a_kernel(tmp_path):
    package = tmp_path / "ilf"
    package.mkdir()
    shutil.copytree(
        Path(ilf.__file__).parent / "_utils",
        package / "_utils",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    (package / "__init__.py").touch()
    (package / "outer.py").write_text("from ilf.inner import STEP" + KERNEL.replace("1", "STEP"))
    command = [sys.executable, "-B", "-c", "from ilf.outer import successor; print(successor(0))"]
    environment = {"HOME": str(tmp_path)}
    for step in (1, 2):
        (package / "inner.py").write_text(f"STEP = {step}")
        assert int(subprocess.check_output(command, cwd=tmp_path, env=environment)) == step
        assert len(list(tmp_path.rglob("*.nbc"))) == 1


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_is_told_of_compiling(compile_kernel, capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    for is_first in (True, False):
        _say_compiling.cache_clear()
        assert compile_kernel()(1) == 2
        assert ("compiling" in capsys.readouterr().err) == (is_terminal and is_first)


@pytest.mark.parametrize("is_on", [True, False])
def test_compiling_leaves_the_garbage_collector_as_it_was(compile_kernel, is_on):
    if not is_on:
        gc.disable()
    try:
        assert compile_kernel()(1) == 2
        with pytest.raises(numba.TypingError):
            compile_kernel()("text")
        assert gc.isenabled() == is_on
    finally:
        gc.enable()


def test_a_warning_points_at_the_callers_line():
    with pytest.warns(ilf.ILFWarning, match="has no effect") as caught:
        ilf.decompose(None, [[0, 0], [1, 1]] * 10, bins=4)
    assert [warning.filename for warning in caught] == [__file__]


def test_ilf_warns_in_one_way_only():
    sources = Path(ilf.__file__).parent.rglob("*.py")
    users = [path.name for path in sources if "warnings.warn(" in path.read_text("utf-8")]
    assert users == ["errors.py"]
