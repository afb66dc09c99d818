"""Baselines built from scikit-learn alone, and BOOMER in its own interpreter."""

import pickle
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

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


def base_model(base: str, X: Any) -> Any:
    if base == "forest":
        return RandomForestClassifier(100, random_state=0)
    logistic = LogisticRegression(max_iter=300)
    is_binary = sparse.issparse(X) or np.isin(X, (0, 1)).all()
    return logistic if is_binary else make_pipeline(StandardScaler(), logistic)


def baseline(scheme: str, base: str, X: Any, Y: np.ndarray, X_test: Any) -> np.ndarray:
    """Predict label sets by per-label, powerset or chain training."""
    if scheme == "powerset":
        sets, classes = np.unique(Y, axis=0, return_inverse=True)
        model = base_model(base, X).fit(X, classes.ravel())
        chunks = range(0, X_test.shape[0], 500)
        return sets[np.concatenate([model.predict(X_test[s : s + 500]) for s in chunks])]
    predicted = np.zeros((X_test.shape[0], Y.shape[1]), dtype=np.uint8)
    for j, y in enumerate(Y.T):
        earlier = j if scheme == "chain" else 0
        train, test = _beside(X, Y[:, :earlier]), _beside(X_test, predicted[:, :earlier])
        constant = y.min() == y.max()
        predicted[:, j] = y[0] if constant else base_model(base, X).fit(train, y).predict(test)
    return predicted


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
