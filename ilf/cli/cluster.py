"""Where a command's work runs: on this machine's cores, or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ilf._utils.errors import InputError
from ilf.cli.flags import Running

_TIMEOUT_SECONDS = 10


@contextmanager
def workers(running: Running) -> Iterator[dict[str, Any]]:
    """Connect if asked to, and yield the arguments that the library's estimators share."""
    if running.n_jobs == 0:
        raise InputError("--n-jobs must be a number of cores, or -1 for all; it cannot be 0.")
    shared = {
        "n_jobs": running.n_jobs,
        "random_state": running.random_state,
        "progress": running.progress,
    }
    if running.scheduler is None:
        yield shared
        return
    from joblib import parallel_config

    with _connect(running.scheduler), parallel_config(backend="dask"):
        yield shared


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask: run pip install distributed.") from error
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError("--scheduler needs an address, such as tcp://127.0.0.1:8786.")
    try:
        client = Client(address, timeout=_TIMEOUT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    try:
        client.wait_for_workers(1, timeout=_TIMEOUT_SECONDS)
    except TimeoutError as error:
        client.close()
        raise InputError(f"The Dask scheduler at {address} has no workers.") from error
    return client
