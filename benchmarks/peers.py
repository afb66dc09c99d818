"""Baselines built from scikit-learn alone, and BOOMER in its own interpreter."""

import pickle
import subprocess
import tempfile
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import SVC, LinearSVC

from ilf.data.design import as_dense

BASELINES = [(s, b) for s in ("per-label", "powerset", "chain") for b in ("logistic", "forest")]

_BOOMER = """
import pickle, sys
from mlrl.boosting import BoomerClassifier
X, Y, X_test = pickle.load(open(sys.argv[1], "rb"))
serial = {f"parallel_{s}": "false" for s in ("prediction", "rule_refinement", "statistic_update")}
model = BoomerClassifier(loss="logistic-non-decomposable", random_state=1, **serial)
pickle.dump(model.fit(X, Y).predict(X_test), open(sys.argv[1], "wb"))
"""


def base_model(base: str, X: Any, **forest: Any) -> Any:
    if base == "forest":
        return RandomForestClassifier(100, random_state=0, **forest)
    logistic = LogisticRegression(max_iter=300)
    is_binary = sparse.issparse(X) or np.isin(X, (0, 1)).all()
    return logistic if is_binary else make_pipeline(StandardScaler(), logistic)


def baseline(
    scheme: str, base: str, X: Any, Y: np.ndarray, X_test: Any, **forest: Any
) -> np.ndarray:
    """Predict label sets by per-label, powerset or chain training."""
    if scheme == "powerset":
        sets, classes = np.unique(Y, axis=0, return_inverse=True)
        model = base_model(base, X, **forest).fit(X, classes.ravel())
        chunks = range(0, X_test.shape[0], 500)
        return sets[np.concatenate([model.predict(X_test[s : s + 500]) for s in chunks])]
    predicted = np.zeros((X_test.shape[0], Y.shape[1]), dtype=np.uint8)
    for j, y in enumerate(Y.T):
        earlier = j if scheme == "chain" else 0
        train, test = _beside(X, Y[:, :earlier]), _beside(X_test, predicted[:, :earlier])
        constant = y.min() == y.max()
        predicted[:, j] = y[0] if constant else base_model(base, X).fit(train, y).predict(test)
    return predicted


def whole_rows(
    scheme: str, base: str, X: Any, Y: np.ndarray, X_test: Any, **forest: Any
) -> np.ndarray:
    """A baseline on the rows that have every label. A missing label is -1."""
    is_whole = (Y >= 0).all(axis=1)
    return baseline(scheme, base, X[is_whole], Y[is_whole], X_test, **forest)


def per_label_forests(
    X: Any, Y: np.ndarray, X_test: Any, n_trees: int, leaf: int = 1
) -> list[np.ndarray]:
    """Each label's probabilities, from a forest on the rows that have it."""
    forest = RandomForestClassifier(n_trees, min_samples_leaf=leaf, random_state=0)
    return [forest.fit(X[y >= 0], y[y >= 0]).predict_proba(X_test) for y in Y.T]


def logistic(C: float, **settings: Any) -> LogisticRegression:
    """scikit-learn 1.10 replaces C by its inverse, alpha."""
    model = LogisticRegression(max_iter=300, **settings)
    return model.set_params(**{"alpha": 1 / C} if "alpha" in model.get_params() else {"C": C})


def _standardised(X: Any, X_test: Any) -> tuple[Any, Any]:
    if sparse.issparse(X):
        return X.astype(float), X_test.astype(float)
    scaler = StandardScaler().fit(X)
    return scaler.transform(X), scaler.transform(X_test)


def svm_powerset(X: Any, Y: np.ndarray, X_test: Any) -> np.ndarray | None:
    """An RBF SVM over the sets, with C and the width tuned on a third of the rows.

    That fits a model for each pair of sets. So very many sets get a linear SVM, one against the
    rest, and on very many rows it gives up.
    """
    X, Y = X[(Y >= 0).all(axis=1)], Y[(Y >= 0).all(axis=1)]
    sets, classes = np.unique(Y, axis=0, return_inverse=True)
    if len(Y) > 5000:
        return None
    if len(sets) > 700:
        return sets[_linear_svm(*_standardised(X, X_test), classes.ravel())]
    X, X_test = _standardised(X, X_test)
    own, later = (euclidean_distances(rows, X, squared=True) for rows in (X, X_test))
    classes, unit = classes.ravel(), own.mean()
    is_check = np.random.default_rng(0).permutation(len(Y)) % 3 == 0

    def predict(setting: tuple[float, float], train: np.ndarray, distances: np.ndarray) -> Any:
        gram, kernel = (np.exp(-setting[1] * d[:, train] / unit) for d in (own[train], distances))
        return SVC(C=setting[0], kernel="precomputed").fit(gram, classes[train]).predict(kernel)

    best = max(
        product((1.0, 4.0, 32.0), (0.25, 1.0, 2.5)),
        key=lambda s: (predict(s, ~is_check, own[is_check]) == classes[is_check]).mean(),
    )
    return sets[predict(best, np.ones(len(Y), dtype=bool), later)]


def _linear_svm(X: Any, X_test: Any, classes: np.ndarray) -> np.ndarray:
    X, X_test = normalize(X), normalize(X_test)
    is_check = np.random.default_rng(0).permutation(len(classes)) % 3 == 0

    def fit(C: float, rows: np.ndarray | slice) -> LinearSVC:
        return LinearSVC(C=C, tol=0.01, dual=True, random_state=0).fit(X[rows], classes[rows])

    best = max((0.3, 1, 3), key=lambda C: fit(C, ~is_check).score(X[is_check], classes[is_check]))
    return fit(best, slice(None)).predict(X_test)


def tuned_chain_log_loss(X: Any, X_test: Any, Y: np.ndarray, Y_test: np.ndarray) -> float:
    """Of a logistic chain on the observed test labels, with C tuned on a third of the rows."""
    X, X_test = _standardised(X, X_test)
    is_check = np.random.default_rng(0).permutation(len(Y)) % 3 == 0
    inner = X[~is_check], X[is_check], Y[~is_check], Y[is_check]
    losses = {C: _chain_log_loss(C, *inner) for C in (0.3, 1.0)}
    factor = 1 / 3 if losses[0.3] < losses[1.0] else 3
    while (C := min(losses, key=losses.__getitem__) * factor) not in losses and 1e-3 < C < 1e3:
        losses[C] = _chain_log_loss(C, *inner)
    return _chain_log_loss(min(losses, key=losses.__getitem__), X, X_test, Y, Y_test)


def _chain_log_loss(C: float, X: Any, X_test: Any, Y: np.ndarray, Y_test: np.ndarray) -> float:
    """Earlier labels are one-hot, or their mean if missing. An unseen value counts half a row."""
    total, earlier, earlier_test = 0.0, np.empty((len(Y), 0)), np.empty((len(Y_test), 0))
    for y, truth in zip(Y.T, Y_test.T, strict=True):
        n_values = max(y.max(), truth.max(), 1) + 1
        seen, p = np.unique(y[y >= 0]), np.full((len(truth), n_values), 0.5 / len(y))
        p[:, seen] = 1
        if len(seen) > 1:
            link = logistic(C).fit(_beside(X, earlier)[y >= 0], y[y >= 0])
            p[:, seen] = link.predict_proba(_beside(X_test, earlier_test))
        p /= p.sum(axis=1, keepdims=True)
        total -= np.log(p[np.arange(len(p)), truth])[truth >= 0].sum()
        marks = np.eye(n_values)[:, 1:] if n_values == 2 else np.eye(n_values)
        marks = np.vstack([marks, marks[y[y >= 0]].mean(axis=0)])
        earlier, earlier_test = np.c_[earlier, marks[y]], np.c_[earlier_test, marks[truth]]
    return float(total / (Y_test >= 0).any(axis=1).sum())


def _beside(X: Any, labels: np.ndarray) -> Any:
    return (
        sparse.hstack([X, labels], format="csr") if sparse.issparse(X) else np.hstack([X, labels])
    )


def boomer(python: str, seconds: float, X: Any, Y: np.ndarray, X_test: Any) -> np.ndarray | None:
    """BOOMER's predictions, or None if it does not finish in time."""
    # It samples a few features for each rule, so constant ones would starve it.
    varies = np.flatnonzero(as_dense(X.max(axis=0) != X.min(axis=0)))
    X, X_test = X[:, varies], X_test[:, varies]
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder) / "exchange.pickle"
        exchange.write_bytes(pickle.dumps((X, Y, X_test)))
        try:
            subprocess.run([python, "-c", _BOOMER, exchange], check=True, timeout=seconds)
        except subprocess.TimeoutExpired:
            return None
        return pickle.loads(exchange.read_bytes())
