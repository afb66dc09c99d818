"""How `ilf.load` fares on synthetic files: python benchmarks/reading.py [pandas] [growth] [limits]

pandas: its time beside pandas'. growth: its time and memory for ten times the rows, in the binary
formats. limits: its time and memory to refuse a file that is just past each limit.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import cpu_seconds, in_own_process, peak_gb, print_header, print_row
from past_limits import PAST_LIMITS

import ilf

TAGS = np.array([f"tag_{k}" for k in range(50)])
WIDE: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "measurements": lambda values: values.round(4).astype(str),
    "measurements with NA": lambda values: np.where(values > 2, "NA", values.round(4).astype(str)),
    "0 and 1": lambda values: np.where(values > 1, "1", "0"),
    "words": lambda values: np.array(["AA", "AB", "BB"])[np.digitize(values, (0, 1))],
}


def write_wide(path: Path, spell: Callable[[np.ndarray], np.ndarray]) -> None:
    """100 rows of 20,000 features and two labels."""
    random = np.random.default_rng(0)
    labels = random.integers(0, 2, (100, 2)).astype(str)
    cells = np.hstack([spell(random.normal(size=(100, 20_000))), labels])
    names = [*(f"gene_{j}" for j in range(20_000)), "a", "b"]
    path.write_text("".join(",".join(row) + "\n" for row in [names, *cells.tolist()]))


def items(n_rows: int) -> pd.DataFrame:
    """Rows with an id, two features and a list of three different tags."""
    random = np.random.default_rng(0)
    tags = TAGS[random.integers(1, 17, (n_rows, 3)).cumsum(axis=1)]
    sizes, towns = random.normal(size=n_rows).round(4), random.choice(["Bern", "Chur"], n_rows)
    return pd.DataFrame({"id": range(n_rows), "size": sizes, "town": towns, "tag": tags.tolist()})


def report(name: str, n_rows: int, ours: Callable[[], Any], theirs: Callable[[], Any]) -> None:
    """The better of two runs of each."""
    own, peer = (min(cpu_seconds(work)[0] for _ in range(2)) for work in (ours, theirs))
    print_row([name, f"{n_rows:,}", own, peer, own / peer], digits=2)


def beside_pandas(folder: Path) -> None:
    print_header(["File", "Rows", "ilf", "pandas", "Ratio"])
    table, lines = folder / "table.csv", folder / "lines.jsonl"
    for name, spell in WIDE.items():
        write_wide(table, spell)
        ours, theirs = partial(ilf.load, table, -2), partial(pd.read_csv, table)
        report(f"CSV of 20,000 columns: {name}", 100, ours, theirs)
    for n_rows in (10_000, 100_000, 1_000_000):
        items(n_rows // 3 + 1).explode("tag")[:n_rows].to_csv(table, index=False)
        ours = partial(ilf.load, table, tags="tag", merge_by="auto")
        report("Long format", n_rows, ours, partial(pd.read_csv, table))
    for n_rows in (10_000, 100_000, 1_000_000):
        items(n_rows).to_json(lines, orient="records", lines=True)
        ours = partial(ilf.load, lines, tags="tag")
        report("JSON Lines", n_rows, ours, partial(pd.read_json, lines, lines=True))


def measure(path: Path, options: dict[str, Any]) -> tuple[float, float, str]:
    """CPU seconds, the GB that the peak rose by, and any message. Run it in a new process."""
    import pyreadstat  # noqa: F401  (so that imports are not timed)
    import scipy.io  # noqa: F401

    def load() -> str:
        try:
            read(path, **options)
        except ilf.InputError as error:
            return str(error).removeprefix(f"{path}: ")
        return ""

    read, before = ilf.load, peak_gb()
    seconds, message = cpu_seconds(load)
    return seconds, peak_gb() - before, message


def growth(folder: Path) -> None:
    import pyreadstat
    import scipy.io

    def as_matrices(frame: pd.DataFrame) -> dict[str, np.ndarray]:
        return {"X": frame.iloc[:, :-10].to_numpy(), "Y": frame.iloc[:, -10:].to_numpy()}

    writers: dict[str, Callable[[pd.DataFrame, str], Any]] = {
        "t.sav": pyreadstat.write_sav,
        "t.dta": pyreadstat.write_dta,
        "t.xpt": pyreadstat.write_xport,
        "t.mat": lambda frame, path: scipy.io.savemat(path, as_matrices(frame)),
        "t.npz": lambda frame, path: np.savez(path, **as_matrices(frame)),
        "parts": lambda frame, path: frame.assign(part=frame.index % 8).to_parquet(
            path, partition_cols=["part"], existing_data_behavior="delete_matching"
        ),
    }
    print_header(["File", "Seconds: 20,000 rows", "200,000", "MB: 20,000 rows", "200,000"])
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(200_000, 40))).add_prefix("x")
    frame = X.join(pd.DataFrame(random.integers(2, size=(200_000, 10))).add_prefix("y"))
    for name, write in writers.items():
        options = {} if name in ("t.mat", "t.npz") else {"labels": "y*"}
        runs = []
        for n_rows in (20_000, 200_000):
            write(frame[:n_rows], str(folder / name))
            runs.append(in_own_process(measure, folder / name, options))
        assert not any(message for _, _, message in runs), runs
        print_row([name, *(run[0] for run in runs), *(round(1000 * run[1]) for run in runs)], 2)


def limits(folder: Path) -> None:
    print_header(["Input", "Seconds", "GB", "Message"])
    for name, (write, options) in PAST_LIMITS.items():
        write(folder / name)
        print_row([name, *in_own_process(measure, folder / name, options)], digits=2)
        (folder / name).unlink()


if __name__ == "__main__":
    parts = {"pandas": beside_pandas, "growth": growth, "limits": limits}
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or parts:
            parts[part](Path(scratch))
