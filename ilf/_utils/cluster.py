"""Run batches on the Dask cluster of joblib's active backend, and outlive a lost worker.

joblib's own submission sends shared data anew for every call, and fails or hangs when the worker
that holds it dies. So only its client is used.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from joblib.parallel import get_active_backend

_MOST_ATTEMPTS = 5
_MOST_KEPT = 6

#: Data on the cluster, by id, with a reference that keeps the id in use.
Placed = dict[int, tuple[Any, Any]]


def active_client() -> Any:
    """The client behind ``joblib.parallel_config(backend="dask")``, or None."""
    return getattr(get_active_backend()[0], "client", None)


def run_on_cluster(
    client: Any,
    run: Callable[..., Any],
    batches: Sequence[Any],
    shared: Sequence[Any],
    placed: Placed,
) -> Iterator[Any]:
    """Yield ``run(batch, *shared)`` in order. Each worker gets each shared object once."""
    from distributed import KilledWorker

    n_done = 0
    with _slot_given_up():
        for attempt in range(1, _MOST_ATTEMPTS + 1):
            futures = []
            try:
                arguments = [_place(client, value, placed) for value in shared]
                for batch in client.scatter(list(batches[n_done:]), hash=False):
                    futures.append(client.submit(run, batch, *arguments, pure=False))
                while futures:
                    yield futures[0].result()
                    n_done += 1
                    del futures[0]
                return
            except (CancelledError, KilledWorker, OSError):
                if attempt == _MOST_ATTEMPTS:
                    raise
                placed.clear()
            finally:
                client.cancel(futures)


def _slot_given_up() -> AbstractContextManager[Any]:
    """A task that waits for other tasks must leave its worker's pool, or they may never start."""
    from distributed import get_worker, worker_client

    try:
        get_worker()
    except ValueError:
        return nullcontext()
    return worker_client()


def _place(client: Any, value: Any, placed: Placed) -> Any:
    entry = placed.pop(id(value), None)
    if entry is None or entry[1].status != "finished":
        # Workers fetch it from each other. A broadcast can wait for ever on one that has just died.
        entry = value, client.scatter([value], hash=False)[0]
    placed[id(value)] = entry
    if len(placed) > _MOST_KEPT:
        del placed[next(iter(placed))]
    return entry[1]
