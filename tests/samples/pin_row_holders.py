"""Write default models that hold their synthetic training rows, as release 0.2.0 did.

With blocks="components" they keep every feature. Run it with that release installed.
The files show that the search for rows can find them.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import ilf

KINDS = ("dense", "sparse", "text")
N_ROWS = 150
WORDS = [f"{start}{vowel}{end}" for start in "bdfgk" for vowel in "aeiou" for end in "lmnprs"]


def synthetic_rows(kind):
    """Labels that no linear model can predict, so that a kernel is kept."""
    rng = np.random.RandomState(0)  # its stream never changes
    if kind == "dense":
        X = rng.normal(size=(N_ROWS, 5))
        return X, np.c_[X[:, 0] * X[:, 1] > 0, X[:, 0] * X[:, 1] > 0.3].astype(int)
    topics = rng.randint(2, size=(N_ROWS, 2))
    words = [
        [*(8 * (2 * k + on) + j for k, on in enumerate(row) for j in rng.permutation(8)[:6]), *rare]
        for row, rare in zip(topics, 32 + rng.randint(94, size=(N_ROWS, 3)), strict=True)
    ]
    Y = np.c_[topics[:, 0] != topics[:, 1], topics[:, 0] == topics[:, 1]].astype(int)
    if kind == "text":
        return pd.DataFrame({"body": [" ".join(WORDS[k] for k in row) for row in words]}), Y
    X = np.zeros((N_ROWS, 126))
    np.put_along_axis(X, np.array(words), 1, axis=1)
    return sparse.csr_array(X), Y


if __name__ == "__main__":
    folder = Path(__file__).parent / "row-holders"
    folder.mkdir(exist_ok=True)
    for kind in KINDS:
        ilf.save_model(
            ilf.ILFClassifier(blocks="components").fit(*synthetic_rows(kind)),
            folder / f"{kind}.ilf",
        )
