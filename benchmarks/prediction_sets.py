"""The benchmarks of prediction share these sets, splits and fits."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from common import LARGE_SETS, TEN_SETS, arrays, cached, cpu_seconds, folds
from real_sets import read_real
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GroupKFold

import ilf

BINARY_REAL_SETS = ("fungi", "swiss_birds", "sider", "tox21", "nih_xrays", "goemotions")
REAL_SETS = (*BINARY_REAL_SETS, "nhanes", "bfi")
_REPEATS = dict.fromkeys([*LARGE_SETS, "sider", "tox21", "nhanes", "bfi"], 1)


class Split(NamedTuple):
    """Rows as ilf gets them, and their groups in training."""

    X: Any
    Y: pd.DataFrame
    X_test: Any
    Y_test: pd.DataFrame
    groups: Any = None

    def matrices(self) -> tuple[Any, Any]:
        """For the peers: TF-IDF of words and pairs, or one-hot categories with gaps filled."""
        if not isinstance(self.X, pd.DataFrame):
            return self.X, self.X_test
        if "text" in self.X:
            words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
            return words.fit_transform(self.X["text"]), words.transform(self.X_test["text"])
        both = pd.get_dummies(pd.concat([self.X, self.X_test]), dtype=float)
        values = both.fillna(both[: len(self.X)].mean()).to_numpy(float)
        if np.count_nonzero(values) < 0.1 * values.size:
            values = sparse.csr_matrix(values)
        return values[: len(self.X)], values[len(self.X) :]

    def codes(self) -> tuple[np.ndarray, np.ndarray]:
        """For the peers: each label's values as numbers from 0, and -1 where it is missing."""
        both = pd.concat([self.Y, self.Y_test])
        codes = np.column_stack([pd.factorize(both[name], sort=True)[0] for name in both])
        return codes[: len(self.Y)], codes[len(self.Y) :]


def splits(name: str, real: Path | None = None) -> Iterator[Split]:
    """2-fold cross-validation, 5 times or once. goemotions and nih_xrays are split once."""
    if name == "goemotions":
        train, test = (read_real(real, f"goemotions_{part}") for part in ("train", "test"))
        yield Split(train.X, train.Y, test.X, test.Y)
        return
    if name in TEN_SETS:
        X, labels = arrays(ilf.datasets.fetch(name))
        Y, groups = pd.DataFrame(labels), None
    else:
        X, Y, groups, _ = read_real(real, name)
    rows = getattr(X, "iloc", X)
    if name == "nih_xrays":
        train, test = next(GroupKFold(2).split(X, groups=groups))
        yield Split(rows[train], Y.iloc[train], rows[test], Y.iloc[test], groups.iloc[train])
        return
    for train, test in folds(len(Y), _REPEATS.get(name, 5)):
        yield Split(rows[train], Y.iloc[train], rows[test], Y.iloc[test])


def ilf_scores(name: str, real: Path | None = None, n_splits: int | None = None) -> pd.Series:
    """The means over the splits of what `_score_ilf` measures."""
    chosen = zip(range(n_splits or 10), splits(name, real), strict=False)
    return pd.DataFrame(
        [cached(f"ilf/{name}-{k}", _score_ilf, split) for k, split in chosen]
    ).mean()


def _score_ilf(split: Split) -> dict[str, float]:
    model = ilf.ILFClassifier(random_state=0)
    seconds, _ = cpu_seconds(lambda: model.fit(split.X, split.Y, groups=split.groups))
    own = alone = _scores(model, split)
    # One block on all features is the very fit that JointClassifier makes alone.
    if model.block_features_ != (None,):
        joint = ilf.JointClassifier(random_state=0).fit(split.X, split.Y, groups=split.groups)
        alone = _scores(joint, split)
    extra = {
        "seconds": seconds,
        "blocks": len(model.blocks_),
    }
    return own | {f"{name} alone": value for name, value in alone.items()} | extra


def _scores(model: Any, split: Split) -> dict[str, float]:
    is_known = split.Y_test.notna().any(axis=1).to_numpy()
    X, Y = split.X_test[is_known], split.Y_test[is_known]
    starts = range(0, len(Y), 2000)
    logs = [
        model.predict_distribution(X[s : s + 2000]).log_probability(Y[s : s + 2000]) for s in starts
    ]
    return {"accuracy": 100 * model.score(X, Y), "log loss": -float(np.concatenate(logs).mean())}
