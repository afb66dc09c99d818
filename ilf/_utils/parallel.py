"""Spread work over threads or a cluster, with the same result either way."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from numbers import Integral
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads scipy's own BLAS, so that the controller sees it)
import sklearn
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

from ilf._utils.cluster import Placed, active_client, run_on_cluster
from ilf._utils.errors import InputError

Result = TypeVar("Result")

_MOST_BATCHES = 64


@dataclass(frozen=True)
class Workers:
    """How many jobs to run, as in scikit-learn, and whether to show progress."""

    n_jobs: int | None = None
    progress: bool = False
    _placed: Placed = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or self.n_jobs == 0):
            raise InputError(
                f"n_jobs must be a number of jobs, or -1 for all, not {self.n_jobs!r}."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return Workers, (1,)  # a copy that was sent to a worker starts no jobs of its own

    def map(
        self, title: str, function: Callable[..., Result], items: Sequence[Any], *shared: Any
    ) -> list[Result]:
        """Return ``function(item, *shared)`` for each item. A cluster gets ``shared`` once."""
        size = max(1, -(-len(items) // _MOST_BATCHES))
        batches = [list(items[start : start + size]) for start in range(0, len(items), size)]
        results: list[Result] = []
        with one_thread(), progress_bar(title, len(items), self.progress) as advance:
            for done in self._run(function, batches, shared):
                results.extend(done)
                advance(len(done))
        return results

    def _run(
        self, function: Callable[..., Result], batches: list[list[Any]], shared: tuple[Any, ...]
    ) -> Iterator[list[Result]]:
        client = active_client()
        if self.n_jobs == 1 or not batches or (not client and effective_n_jobs(self.n_jobs) == 1):
            return ([function(item, *shared) for item in batch] for batch in batches)
        run = partial(_run_beside_others, function, sklearn.get_config())
        if client:
            return run_on_cluster(client, run, batches, shared, self._placed)
        # The kernels release the GIL, so threads run them in parallel with nothing to copy.
        backend, _ = get_active_backend(prefer="threads")
        return_as = "generator" if backend.supports_return_generator else "list"
        parallel = Parallel(self.n_jobs, prefer="threads", return_as=return_as, batch_size=1)
        return iter(parallel(delayed(run)(batch, *shared) for batch in batches))


def _run_beside_others(
    function: Callable[..., Result], config: dict[str, Any], batch: Sequence[Any], *shared: Any
) -> list[Result]:
    """scikit-learn's configuration belongs to one thread, so the caller's is brought along."""
    openmp = _thread_pools().select(user_api="openmp")
    with sklearn.config_context(**config), one_thread(), openmp.limit(limits=1):
        return [function(item, *shared) for item in batch]


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


class _BlasLimit:
    """BLAS has one setting per process, so the first to enter sets it and the last restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._n_inside = 0
        self._restore = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._n_inside == 0:
                self._restore.enter_context(_thread_pools().select(user_api="blas").limit(limits=1))
            self._n_inside += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if self._n_inside == 0:
                self._restore.close()


_BLAS_LIMIT = _BlasLimit()


def one_thread() -> _BlasLimit:
    """Hold BLAS to one thread: jobs do not oversubscribe cores, and sums keep their order."""
    return _BLAS_LIMIT


@contextmanager
def progress_bar(title: str, total: int, shown: bool) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar on standard error."""
    if not shown:
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=total)
        yield lambda done: bar.advance(task, done)
