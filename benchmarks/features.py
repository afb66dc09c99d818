"""Copies of rows, and raw text.

python benchmarks/features.py [copies] [text --real FOLDER]
"""

import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import cpu_seconds, print_header, print_row, subset_accuracy
from real_sets import parse_arguments, read_real
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

import ilf
from ilf.data.duplicates import without_duplicates
from ilf.data.sample import Sample
from ilf.datasets import make_factors, make_toy

N_ROWS, SEEDS = 500, range(200, 220)


def copies() -> None:
    """Runs that give the factors of the original rows. Shuffling alone changes the folds."""
    ways = ["3 times", "one label's rows 3 times", "3 times, shuffled", "shuffled only"]
    print_header(["runs of 20", *ways])
    kinds = ("linear", "nonlinear", "discrete", "sparse")
    makers = {kind: partial(make_factors, kind, N_ROWS, (3, 2, 1)) for kind in kinds}
    for name, make in (makers | {"toy": partial(make_toy, 1000)}).items():
        agree = np.zeros(len(ways), dtype=int)
        for seed in SEEDS:
            data = make(random_state=seed)
            factors, every = ilf.decompose(data.X, data.Y).factors, np.arange(len(data.Y))
            thrice, some = np.tile(every, 3), np.flatnonzero(data.Y.iloc[:, 0])
            shuffle = np.random.default_rng(seed).permutation
            for k, rows in enumerate(
                [thrice, np.r_[every, some, some], shuffle(thrice), shuffle(every)]
            ):
                agree[k] += ilf.decompose(data.X.iloc[rows], data.Y.iloc[rows]).factors == factors
        print_row([name, *agree])
    sizes = (1, 1, 1, 1, 1), (2, 2, 1), (3, 2), (4, 1), (5,)
    toys = [make_toy(1000, size, random_state=seed) for size in sizes for seed in range(100)]
    n_cut = sum(without_duplicates(Sample.from_data(toy.X, toy.Y)).n_rows < 1000 for toy in toys)
    print(f"\nOf the {len(toys)} toys that graph.py scores, {n_cut} lose a row as a copy.")


def text(folder: Path) -> None:
    """``ilf fit`` on goemotions' training file, and a peer tuned on a fifth of it."""
    train, test = (read_real(folder, f"goemotions_{part}") for part in ("train", "test"))
    truth = test.Y.to_numpy()
    print_header(["goemotions", "subset accuracy in %", "CPU seconds", "peak GB"])
    with tempfile.TemporaryDirectory() as scratch:
        path, file = f"{scratch}/model.ilf", str(folder / "goemotions_train.csv.gz")
        command = [sys.executable, "-m", "ilf", "fit", file, "--tags", "tags", "-o", path]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        usage, model = resource.getrusage(resource.RUSAGE_CHILDREN), ilf.load_model(path)
    accuracy = 100 * model.score(test.X, test.Y)
    print_row(["ilf fit", accuracy, round(usage.ru_utime), usage.ru_maxrss * 1024 / 1e9], 2)
    seconds, predicted = cpu_seconds(lambda: _tuned_peer(train.X.text, train.Y, test.X.text))
    print_row(["TF-IDF, tuned", subset_accuracy(truth, predicted), round(seconds), None], 2)


def _tuned_peer(texts: pd.Series, Y: pd.DataFrame, later: pd.Series) -> np.ndarray:
    """One logistic regression per tag, with the likeliest tag always given."""

    def predict(setting: tuple, n_rows: int, new: pd.Series) -> np.ndarray:
        longest, l1_ratio, strength = setting
        words = TfidfVectorizer(ngram_range=(1, longest), min_df=2, sublinear_tf=True)
        base = LogisticRegression(C=strength, l1_ratio=l1_ratio, solver="liblinear", random_state=0)
        model = OneVsRestClassifier(base).fit(words.fit_transform(texts[:n_rows]), Y[:n_rows])
        p = model.predict_proba(words.transform(new))
        return (p > 0.5) | (p == p.max(axis=1, keepdims=True))

    cut, penalties = len(Y) * 4 // 5, [(1, 0.5), (1, 1), (1, 2), (0, 1), (0, 2), (0, 4)]
    best = max(
        ((longest, *penalty) for longest in (1, 2) for penalty in penalties),
        key=lambda setting: subset_accuracy(Y[cut:].to_numpy(), predict(setting, cut, texts[cut:])),
    )
    return predict(best, len(Y), later)


if __name__ == "__main__":
    arguments = parse_arguments(__doc__)
    parts = {"copies": copies, "text": partial(text, arguments.real)}
    for part in arguments.parts or ["copies", *["text"] * bool(arguments.real)]:
        parts[part]()
