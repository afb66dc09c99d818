"""How long `ilf.load` takes beside pandas, on synthetic files: python benchmarks/reading.py"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import cpu_seconds, print_header, print_row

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


def main(folder: Path) -> None:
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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
