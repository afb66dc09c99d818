"""CPU time beside R's bnlearn and glasso, one thread each, with ilf's compiled code warm.

python benchmarks/speed.py [authors] [default] [questionnaires]

Needs Rscript with both, on the PATH or in RSCRIPT. bnlearn gets features already cut at their
medians, and its time leaves out reading and cutting them. ilf's time starts from the frames that
`ilf.load` returns.
"""

import os
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import (
    AUTHORS_SETTINGS,
    LARGE_SETS,
    TEN_SETS,
    arrays,
    cpu_seconds,
    in_own_process,
    peak_gb,
    print_header,
    print_row,
)
from questionnaires import questionnaire

import ilf
from ilf.data.design import as_dense

PERMUTED_SETS = ("medical", "enron", "corel5k")

ILF_COMPO_IN_R = """
suppressMessages(library(bnlearn))
given <- commandArgs(TRUE)
data <- read.csv(given[1], colClasses = "factor")
labels <- grep("^y", names(data), value = TRUE)
features <- grep("^x", names(data), value = TRUE)
settings <- if (given[2] == "sp-mi") list(test = "sp-mi", B = 100) else list(test = "mi")
start <- proc.time()
for (a in labels) {
  search <- list(data[c(a, features)], a, method = "iamb", alpha = 1e-4)
  boundary <- do.call(learn.mb, c(search, settings))
  for (b in setdiff(labels, a)) {
    query <- list(x = a, y = b, data = data[c(a, b, boundary)])
    if (length(boundary)) query$z <- boundary
    do.call(ci.test, c(query, settings))
  }
}
cat(sum((proc.time() - start)[1:2]))
"""
GLASSO_IN_R = """
library(glasso)
answers <- as.matrix(read.csv(commandArgs(TRUE)[1]))
start <- proc.time()
S <- cor(answers)
largest <- max(abs(S[upper.tri(S)]))
for (penalty in largest * 0.01^seq(0, 1, length.out = 30)) glasso(S, penalty)
cat(sum((proc.time() - start)[1:2]))
"""


def seconds_in_r(program: str, table: pd.DataFrame, *arguments: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "rows.csv")
        script = Path(folder, "peer.R")
        table.to_csv(data, index=False)
        script.write_text(program)
        command = [os.environ.get("RSCRIPT", "Rscript"), script, data, *arguments]
        return float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


@cache
def bnlearn_seconds(name: str, test: str) -> float:
    X, Y = arrays(ilf.datasets.fetch(name))
    X = as_dense(X)
    cut = np.where(np.isin(X, (0, 1)).all(axis=0), X > 0, np.median(X, axis=0) < X)
    table = pd.concat([pd.DataFrame(m).add_prefix(p) for p, m in (("x", cut), ("y", Y))], axis=1)
    return seconds_in_r(ILF_COMPO_IN_R, table.loc[:, table.nunique() > 1].astype(int), test)


def authors() -> None:
    print_header(["ILF-Compo, CPU seconds", "ilf", "bnlearn G", "ratio", "bnlearn sp-mi", "ratio"])
    for name in TEN_SETS:
        data = ilf.datasets.fetch(name)
        run = partial(ilf.decompose, data.X, data.Y, **AUTHORS_SETTINGS)
        ours = float(np.median([cpu_seconds(run)[0] for _ in range(6)][1:]))
        cells = [name, ours]
        for test in ("mi", "sp-mi"):
            theirs = bnlearn_seconds(name, test) if test == "mi" or name in PERMUTED_SETS else None
            cells += [theirs, theirs and round(theirs / ours)]
        print_row(cells, 3)


def _default_cost(name: str) -> tuple[float, float]:
    ilf.decompose(*arrays(ilf.datasets.fetch("enron")))
    data = ilf.datasets.fetch(name)
    seconds, _ = cpu_seconds(partial(ilf.decompose, data.X, data.Y))
    return seconds, peak_gb()


def default() -> None:
    print_header(["default test, CPU seconds", "ilf", "bnlearn G", "ratio", "peak GB"])
    for name in LARGE_SETS:
        (ours, memory), theirs = in_own_process(_default_cost, name), bnlearn_seconds(name, "mi")
        print_row([name, ours, theirs, ours / theirs, memory], 2)


def questionnaires() -> None:
    """Beside a graphical lasso over 30 penalties, evenly spaced in log over two decades."""
    print_header(["4,000 answers", "ilf, s", "glasso, s", "ratio", "subgroups are the scales"])
    ilf.decompose(*questionnaire(n_scales=3)[:2])
    for seed in 1, 2, 3:
        X, Y, scales = questionnaire(seed=seed)
        ours, found = cpu_seconds(partial(ilf.decompose, X, Y))
        theirs = seconds_in_r(GLASSO_IN_R, Y)
        is_exact = set(map(frozenset, found.subgroups)) == set(map(frozenset, scales))
        print_row([f"135 items, seed {seed}", ours, theirs, ours / theirs, is_exact], 2)


if __name__ == "__main__":
    parts = {"authors": authors, "default": default, "questionnaires": questionnaires}
    for part in sys.argv[1:] or parts:
        parts[part]()
