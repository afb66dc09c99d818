"""The guarantees, the audit and the folds, beside their peers.

    python benchmarks/guarantees.py [truth] [accept] [audit] [folds] [speed] --real FOLDER

The peers are in ``pip install cleanlab iterative-stratification``.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from common import TEN_SETS, arrays, cached, cpu_seconds, peak_gb, print_header, print_row
from real_sets import parse_arguments, read_real
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, log_loss
from sklearn.model_selection import KFold

import ilf
from ilf._utils.parallel import Workers
from ilf.decision import guarantees
from ilf.decision.cells import given_the_others
from ilf.decision.product import marginals, some_rows, top_sets
from ilf.decision.table import independent_tables
from ilf.learn.audit import held_out_tables, read_rows

FIVE_SETS = ("scene", "medical", "slashdot", "yeast", "goemotions")
#: None of the trials that chose the methods used this seed.
SEED = 2027
MAX_ERROR = 0.2
LEVEL = 0.9
MOST_SETS = 1000
#: Long lists are slow to make, so their length is measured on this many of the rows.
N_LISTED = 200


class Rows(NamedTuple):
    X: np.ndarray
    Y: np.ndarray
    groups: np.ndarray


def draw(n_subjects: int, rng: np.random.Generator, are_grouped: bool = False) -> Rows:
    """Four synthetic labels that share noise. A subject's rows share most features and noise."""
    sizes = rng.geometric(0.2, n_subjects) if are_grouped else np.ones(n_subjects, dtype=int)
    groups = np.repeat(np.arange(n_subjects), sizes)
    values = 0.95 * rng.normal(size=(n_subjects, 9))[groups]
    values += 0.3 * rng.normal(size=values.shape)
    X = values[:, :4]
    noise = values[:, 4:8] + values[:, 8:]
    return Rows(X, (3 * X + np.roll(X, 1, axis=1) + 0.7 * noise > 1).astype(int), groups)


def known_truth(n_calibrations: int = 500) -> None:
    """Judge each calibration's threshold on 300,000 further rows."""
    rng = np.random.default_rng(SEED)
    train = draw(2000, rng)
    default = ilf.ILFClassifier().fit(train.X, train.Y)
    overfitted = ilf.ChainClassifier(LogisticRegression(C=1e3)).fit(train.X[:100], train.Y[:100])
    population = draw(300_000, rng)
    print_header(["Held-out rows", "Promise broken, %", "Accepted, %", "Coverage, %"])
    cases = {
        "500 rows": (default, 500, False, False, 0.0),
        "100 rows": (default, 100, False, False, 0.0),
        "5,000 rows": (default, 5000, False, False, 0.0),
        "500 rows, an overconfident model": (overfitted, 500, False, False, 0.0),
        "500 rows, 1% of cells missing": (default, 500, False, False, 0.01),
        "300 subjects of 5 rows on average": (default, 300, True, True, 0.0),
        "The same, with `groups` withheld": (default, 300, True, False, 0.0),
    }
    judged = {model: _judge(model, population) for model in (default, overfitted)}
    for name, (model, n_subjects, are_grouped, knows_groups, share_missing) in cases.items():
        best, is_wrong, logs = judged[model]
        results = []
        for _ in range(n_calibrations):
            held = draw(n_subjects, rng, are_grouped)
            Y = np.where(rng.random(held.Y.shape) < share_missing, np.nan, held.Y)
            groups = held.groups if knows_groups else None
            selective = ilf.SelectiveClassifier(model, MAX_ERROR).fit(held.X, Y, groups=groups)
            conformal = ilf.ConformalClassifier(model).fit(held.X, Y, groups=groups)
            is_accepted = best >= selective.threshold_
            is_broken = (is_wrong & is_accepted).sum() > MAX_ERROR * is_accepted.sum()
            is_covered = ~is_wrong | (logs >= conformal.threshold_)
            results.append([is_broken, is_accepted.mean(), is_covered.mean()])
        print_row([name, *100 * np.mean(results, axis=0)])


def _judge(model: Any, rows: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The likeliest set's probability, whether it is wrong, and the true set's log probability."""
    p = model.predict_distribution(rows.X)
    predicted = p.decode()
    return p.probability(predicted), (predicted != rows.Y).any(axis=1), p.log_probability(rows.Y)


def read_set(name: str, real: Path | None) -> tuple[Any, np.ndarray]:
    """Of goemotions, the 5,427 texts of its test file."""
    if name != "goemotions":
        return arrays(ilf.datasets.fetch(name))
    data = read_real(real, "goemotions_test")
    return data.X["text"].to_numpy(object), data.Y.to_numpy(np.uint8)


def per_label(X: Any, Y: np.ndarray, X_new: Any) -> np.ndarray:
    """A logistic regression per label, with one C chosen on a quarter of the rows."""
    if X.dtype == object:
        words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit(X)
        X = words.transform(X)
        X_new = words.transform(X_new)
    cut = 3 * len(Y) // 4
    losses = {
        C: log_loss(Y[cut:].ravel(), _logistic(X[:cut], Y[:cut], X[cut:], C).ravel())
        for C in (0.1, 0.3, 1, 3, 10, 30, 100)
    }
    return _logistic(X, Y, X_new, min(losses, key=losses.__getitem__))


def _logistic(X: Any, Y: np.ndarray, X_new: Any, C: float) -> np.ndarray:
    on = np.full((X_new.shape[0], Y.shape[1]), 0.5 / len(Y))
    for label in np.flatnonzero(Y.any(axis=0)):
        model = LogisticRegression(C=C, max_iter=300).fit(X, Y[:, label])
        on[:, label] = model.predict_proba(X_new)[:, 1]
    return on


def _under_both(p: ilf.FactoredDistribution, Y: np.ndarray, needs_tag: bool) -> dict[str, float]:
    """Means over 200 halvings of the rows, into those that calibrate and those that test.

    With ``needs_tag``, the distribution is taken given that some label is on.
    """
    none_on = p.probability(np.zeros(Y.shape[1], dtype=int)) if needs_tag else np.zeros(len(Y))

    def likeliest(k: int, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        sets, logs = top_sets(some_rows(p.tables, np.arange(n_rows)), k)
        is_possible = sets.any(axis=2) | (not needs_tag)
        return sets, np.exp(logs) * is_possible / (1 - none_on[:n_rows, None])

    rows = np.arange(len(Y))
    sets, chances = likeliest(2, len(Y))
    best = chances.max(axis=1)
    is_wrong = (sets[rows, chances.argmax(axis=1)] != Y).any(axis=1)
    scores = np.where(is_wrong, p.probability(Y) / (1 - none_on), 1)
    _, listed = likeliest(MOST_SETS + 2, N_LISTED)
    results = []
    rng = np.random.default_rng(SEED)
    for _ in range(200):
        held, test = np.array_split(rng.permutation(rows), 2)
        curve = guarantees.risk_curve(best[held], is_wrong[held])
        step = guarantees.last_safe_step(curve, MAX_ERROR, LEVEL)
        is_accepted = best[test] >= (np.inf if step is None else curve.thresholds[step])
        least = guarantees.conformal_threshold(scores[held], LEVEL)
        lengths = (listed[test[test < N_LISTED]] >= least).sum(axis=1).clip(min=1)
        results.append(
            {
                "accepted": 100 * is_accepted.mean(),
                "wrong": 100 * (is_accepted & is_wrong[test]).mean(),
                "sets": lengths.clip(max=MOST_SETS).mean(),
                "cut": 100 * (lengths > MOST_SETS).mean(),
                "coverage": 100 * (scores[test] >= least).mean(),
            }
        )
    return pd.DataFrame(results).mean().to_dict()


def _one_half(name: str, real: Path | None, number: int) -> dict[str, dict[str, float]]:
    X, Y = read_set(name, real)
    halves = np.array_split(np.random.default_rng([SEED, number // 2]).permutation(len(Y)), 2)
    train = halves[number % 2]
    rest = halves[1 - number % 2]
    own = ilf.ILFClassifier().fit(X[train], Y[train]).predict_distribution(X[rest])
    peer = ilf.FactoredDistribution(independent_tables(per_label(X[train], Y[train], X[rest])))
    return {
        "ilf": _under_both(own, Y[rest], needs_tag=False),
        "peer": _under_both(peer, Y[rest], needs_tag=False),
        "tagged": _under_both(peer, Y[rest], needs_tag=True),
    }


def accepted_and_listed(real: Path | None) -> None:
    """Each half of a set trains once. The other calibrates and tests."""
    results = {}
    for name in FIVE_SETS:
        numbers = range(10 if name == "medical" else 2)  # its halves are small, and differ most
        halves = [
            cached(f"guarantees/accept-{name}-{k}", _one_half, name, real, k) for k in numbers
        ]
        results[name] = sum(map(pd.DataFrame, halves)) / len(halves)
    peers = ["Per-label logistic", "The same, given some tag"]
    print_header(["Set", "ilf: accepted, %", "Of those, wrong, %", *peers])
    for name, table in results.items():
        own, *others = table.loc["accepted"]
        print_row([name, own, 100 * table.loc["wrong", "ilf"] / own if own else None, *others])
    print_header(["Set", "ilf: sets (coverage, % cut)", *peers])
    for name, table in results.items():
        cells = [f"{c['sets']:.1f} ({c['coverage']:.1f}, {c['cut']:.0f})" for _, c in table.items()]
        print_row([name, *cells])


def _audit_once(name: str, real: Path | None, noise: str, seed: int) -> list[float]:
    """Average precision of ilf's default list, of all its cells, and of cleanlab's scores."""
    from cleanlab.multilabel_classification.rank import get_label_quality_scores_per_class

    X, clean = read_set(name, real)
    chances = 0.01 if noise == "flipped" else 0.1 * clean
    is_changed = np.random.default_rng(seed).random(clean.shape) < chances
    Y = clean ^ is_changed
    own = np.empty(Y.shape)
    on = np.empty(Y.shape)
    # These are the steps of find_label_issues, so that the peer gets the very same models.
    for rows, tables in held_out_tables(read_rows(X, Y), 5, 0, Workers()):
        own[rows] = given_the_others(tables, Y[rows].astype(np.int16)).probabilities
        on[rows] = marginals(tables)
    peer = get_label_quality_scores_per_class([np.flatnonzero(y).tolist() for y in Y], on)
    scores = (np.where(own < 0.5, own, 1), own, peer)
    return [average_precision_score(is_changed.ravel(), -score.ravel()) for score in scores]


def audit(real: Path | None) -> None:
    """1% of the cells are flipped, or 10% of the tags are dropped."""
    for noise in ("flipped", "dropped"):
        print_header([noise.title(), "ilf", "With `all_cells`", "cleanlab"])
        results = []
        for name in FIVE_SETS:
            key = f"guarantees/audit-{name}-{noise}"
            runs = [cached(f"{key}-{k}", _audit_once, name, real, noise, SEED + k) for k in (0, 1)]
            results.append(np.mean(runs, axis=0))
            print_row([name, *results[-1]], 3)
        print_row(["Mean", *np.mean(results, axis=0)], 3)


def _imbalance(Y: np.ndarray, splits: Iterator[Any]) -> list[float]:
    """Sechidis and others' LD (times 1,000), FLZ and ED, and the error in a label's count."""
    tests = [test for _, test in splits]
    counts = np.array([Y[test].sum(axis=0) for test in tests], dtype=float)
    sizes = np.array(list(map(len, tests)))
    totals = counts.sum(axis=0)
    odds = counts / (sizes[:, None] - counts)
    return [
        1000 * np.abs(odds - totals / (len(Y) - totals)).mean(),
        np.abs(counts - totals / len(tests)).mean(),
        float((counts == 0).sum()),
        np.abs(sizes - sizes.mean()).mean(),
    ]


def folds() -> None:
    """Five folds, as means over three seeds. Each cell is ilf's figure and then the peer's."""
    from iterstrat.ml_stratifiers import MultilabelStratifiedKFold

    print_header(["Set", "Label odds, ‰", "Label counts", "Empty label-folds", "Fold sizes"])
    for name in TEN_SETS:
        Y = ilf.datasets.fetch(name).Y.to_numpy(np.uint8)
        means = []
        for kind in (ilf.LabelStratifiedKFold, MultilabelStratifiedKFold):
            splitters = [kind(5, shuffle=True, random_state=SEED + k) for k in range(3)]
            means.append(np.mean([_imbalance(Y, s.split(Y, Y)) for s in splitters], axis=0))
        cells = zip(*means, (2, 2, 0, 1), strict=True)
        print_row([name, *(f"{own:.{n}f} / {peer:.{n}f}" for own, peer, n in cells)])


def speed(real: Path | None) -> None:
    """CPU time, once the kernels are compiled."""
    from iterstrat.ml_stratifiers import MultilabelStratifiedKFold

    rng = np.random.default_rng(SEED)
    rates = np.geomspace(1e-5, 0.5, 50)
    Y = np.column_stack([rng.random(1_000_000) < rate for rate in rates]).astype(np.uint8)
    own = ilf.LabelStratifiedKFold(5)
    list(own.split(None, Y[:100]))
    print_header(["Rows of 50 labels", "ilf, s", "In groups of 4, s", "The peer, s", "Peak GB"])
    for part in (Y[:100_000], Y):
        groups = rng.integers(len(part) // 4, size=len(part))
        peer = MultilabelStratifiedKFold(5, shuffle=True, random_state=0)
        runs = [(own, None), (own, groups), (peer, None)]
        times = [cpu_seconds(lambda: list(s.split(part, part, g)))[0] for s, g in runs]  # noqa: B023
        print_row([f"{len(part):,}", *times, peak_gb()])
    print_header(
        ["Set", "`predict`, ms", "Selective `fit`", "`accept`", "Conformal `fit`", "`candidates`"]
    )
    for name in FIVE_SETS:
        print_row([name, *_costs(*read_set(name, real))], 2)


def _costs(X: Any, Y: np.ndarray) -> list[float]:
    """A `predict` of half of the rows in milliseconds, and other calls as multiples of it."""
    train, rest = next(KFold(2, shuffle=True, random_state=SEED).split(Y))
    model = ilf.ILFClassifier().fit(X[train], Y[train])
    X = X[rest]
    Y = Y[rest]
    selective = ilf.SelectiveClassifier(model, MAX_ERROR)
    conformal = ilf.ConformalClassifier(model)
    calls = [
        lambda: model.predict(X),
        lambda: selective.fit(X, Y),
        lambda: selective.accept(X),
        lambda: conformal.fit(X, Y),
        lambda: conformal.candidates(X),
    ]
    first, *others = (min(cpu_seconds(call)[0] for _ in range(3)) for call in calls)
    return [round(1000 * first), *(seconds / first for seconds in others)]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    arguments = parse_arguments(__doc__)
    parts = {
        "truth": known_truth,
        "accept": lambda: accepted_and_listed(arguments.real),
        "audit": lambda: audit(arguments.real),
        "folds": folds,
        "speed": lambda: speed(arguments.real),
    }
    for part in arguments.parts or parts:
        parts[part]()
