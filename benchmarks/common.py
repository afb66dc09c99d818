"""What the benchmarks share: the ten sets, seeded folds, timing, a result cache and tables."""

import json
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.model_selection import RepeatedKFold

import ilf
from ilf.data.features import read_features

TEN_SETS = (
    "emotions",
    "image",
    "scene",
    "yeast",
    "slashdot",
    "genbase",
    "medical",
    "enron",
    "bibtex",
    "corel5k",
)
LARGE_SETS = ("bibtex", "corel5k")
AUTHORS_SETTINGS: dict[str, Any] = {
    "test": "sp-mi",
    "bins": 2,
    "alpha": 1e-4,
    "boundary_alpha": 1e-4,
    "correction": None,
}
CACHE = Path(__file__).parent / ".cache"


def arrays(data: ilf.Dataset) -> tuple[Any, np.ndarray]:
    """Plain matrices that every peer accepts. The ten sets' nominal features are all binary."""
    X, _ = read_features(data.X)
    return sparse.csr_matrix(X) if sparse.issparse(X) else X, data.Y.to_numpy(np.uint8)


def folds(n_rows: int, repeats: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """2-fold cross-validation, repeated."""
    return list(RepeatedKFold(n_splits=2, n_repeats=repeats, random_state=0).split(range(n_rows)))


def repeats_for(name: str) -> int:
    return 1 if name in LARGE_SETS else 5


def subset_accuracy(truth: np.ndarray, predicted: np.ndarray) -> float:
    return 100 * float((truth == predicted).all(axis=1).mean())


def cpu_seconds(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def peak_gb() -> float:
    """This process's largest resident size so far, on Linux."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024 / 1e9


def in_own_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that the peak memory is this call's alone."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def cached(key: str, compute: Callable[..., Any], *arguments: Any) -> Any:
    """Keep a score, so that a long run can resume. Delete benchmarks/.cache to measure anew."""
    path = CACHE / f"{key}.json"
    if not path.exists():
        result = json.dumps(compute(*arguments))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(result)
    return json.loads(path.read_text())


def print_row(cells: Iterable[Any], digits: int = 1) -> None:
    shown = (
        f"{c:.{digits}f}" if isinstance(c, float) else "-" if c is None else str(c) for c in cells
    )
    print("| " + " | ".join(shown) + " |", flush=True)


def print_header(cells: Sequence[str]) -> None:
    print()
    print_row(cells)
    print_row(["---", *["--:"] * (len(cells) - 1)])
