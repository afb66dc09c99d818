"""Spread work over threads or a cluster, with the same result either way."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads scipy's own BLAS, so that the controller sees it)
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")

_MOST_BATCHES = 64


@dataclass(frozen=True)
class Workers:
    """How many jobs to run, as in scikit-learn, and whether to show progress."""

    n_jobs: int | None = None
    progress: bool = False

    def map(
        self, title: str, function: Callable[..., Result], items: Sequence[Any], *shared: Any
    ) -> list[Result]:
        """Return ``function(item, *shared)`` for each item. A cluster gets ``shared`` once."""
        size = max(1, -(-len(items) // _MOST_BATCHES))
        batches = [items[start : start + size] for start in range(0, len(items), size)]
        results: list[Result] = []
        with one_thread(), progress_bar(title, len(items), self.progress) as advance:
            # The kernels release the GIL, so threads run them in parallel with nothing to copy.
            run = Parallel(self.n_jobs, prefer="threads", return_as="generator", batch_size=1)
            for done in run(delayed(_run_batch)(function, batch, *shared) for batch in batches):
                results.extend(done)
                advance(len(done))
        return results


def _run_batch(function: Callable[..., Result], batch: Sequence[Any], *shared: Any) -> list[Result]:
    with one_thread():
        return [function(item, *shared) for item in batch]


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_thread() -> Any:
    """Hold BLAS to one thread: jobs do not oversubscribe cores, and sums keep their order."""
    return _thread_pools().limit(limits=1, user_api="blas")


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
