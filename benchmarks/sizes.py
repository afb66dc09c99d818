"""Odds ratios and their intervals, modifiers, and counts and measurements as labels.

    python benchmarks/sizes.py links edges peers modifiers counts --real FOLDER

The synthetic data are from known_sizes.py and counted.py, with seeds that the methods were not
tuned on. ``peers`` and ``modifiers`` need statsmodels.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import counted
import known_sizes
import numpy as np
import pandas as pd
from common import print_header, print_row
from inside import decompose, ends, f1, seeds
from planted import Planted
from real_sets import parse_arguments, read_real
from scipy import stats
from sklearn.covariance import graphical_lasso
from sklearn.metrics import adjusted_rand_score

import ilf

RATIOS = [0.1, 0.3, 0.5, 2, 5, 20]


def coverage(runs: Iterable[Planted], member: str) -> list[Any]:
    """The true ties in a frame: how many, the % that their intervals cover, and the mean error."""
    tables = []
    for data in runs:
        table = getattr(decompose(data), member).set_index(["source", "target"])
        tables.append(table.assign(truth=table.index.map(data.truth)).dropna(subset="truth"))
    found = pd.concat(tables)
    covers = found["truth"].between(found["odds_ratio_low"], found["odds_ratio_high"])
    errors = np.log(found["odds_ratio"].clip(1e-9) / found["truth"]).abs()
    return [len(found), 100 * covers.mean(), f"{errors.median():.2f}"]


def links() -> None:
    print_header(["Ising models", "Rows", "Links", "% that cover", "Median error of the log"])
    cases = [("plain", 1000), ("plain", 5000), *((d, 3000) for d in known_sizes.DESIGNS[1:])]
    for design, n_rows in cases:
        n_runs = 24 if design == "groups" else 12
        kinds = zip(cycle(("random", "grid", "loops")), seeds(n_runs))
        runs = (known_sizes.ising(kind, 20, seed, design, n_rows) for kind, seed in kinds)
        print_row([design, n_rows, *coverage(runs, "links")])


def edges() -> None:
    print_header(["100 labels", "Edges", "% that cover", "Median error of the log"])
    for design in known_sizes.DESIGNS:
        own_seeds = seeds(8 if design == "groups" else 4)
        runs = (known_sizes.pairs((RATIOS * 9)[:50], seed, design, 3000) for seed in own_seeds)
        print_row([design, *coverage(runs, "edges")])


def modifiers(real: Path | None) -> None:
    print_header(["A constant odds ratio", "Runs", "% that name a modifier"])
    for design, n_runs in (("plain", 200), ("weights", 200), ("groups", 100)):
        runs = (known_sizes.modified((3, 3), seed, design, 3000) for seed in seeds(n_runs))
        print_row([design, n_runs, 100 * np.mean([len(decompose(r).modifiers) > 0 for r in runs])])
    print_header(["4 against 2, by", "Pairs", "Runs", "% that find it", "% by an oracle"])
    for is_binary, n_pairs, n_runs in ((True, 1, 100), (True, 3, 100), (False, 3, 50)):
        own = []
        by_oracle = []
        for seed in seeds(n_runs):
            data = known_sizes.modified((4, 2), seed, "plain", 3000, is_binary)
            found = ilf.decompose(data.X, data.Y[:, : 2 * n_pairs]).modifiers
            own.append(len(found.query("source == 0 and feature == 0")) > 0)
            by_oracle.append(_oracle_p(data) * n_pairs * data.X.shape[1] <= 0.05)
        feature = "a feature of 0 or 1" if is_binary else "the sign of a number"
        print_row([feature, n_pairs, n_runs, 100 * np.mean(own), 100 * np.mean(by_oracle)])
    if real is not None:
        print(decompose(read_real(real, "nih_xrays")).modifiers.to_string())


def _oracle_p(data: Planted) -> float:
    """Wald's test of the interaction in the true logistic model."""
    from statsmodels.api import Logit

    a = data.Y[:, 0]
    is_high = data.X[:, 0] > 0
    design = np.column_stack([a * is_high, a, is_high, data.X[:, 1:], np.ones(len(a))])
    return float(Logit(data.Y[:, 1], design).fit(disp=False).pvalues[0])


def counts() -> None:
    sizes = (6, 4, 1, 1)
    factor = np.repeat(range(len(sizes)), sizes)
    header = ["Labels", "Runs of 20 with a false edge", "Adjusted Rand index", "F1 of links"]
    print_header([*header, "F1 of a graphical lasso", "Told the features' shapes"])
    for kind in counted.KINDS:
        found = []
        for seed in seeds(20):
            data = counted.chains(kind, sizes, seed)
            d = decompose(data)
            own = {label: k for k, labels in enumerate(d.factors) for label in labels}
            found.append({
                "false": any(factor[a] != factor[b] for a, b in ends(d.edges)),
                "rand": adjusted_rand_score(factor, [own[label] for label in d.labels]),
                "own": f1(ends(d.links), data.truth),
                "peer": f1(lasso_links(data, knows_shapes=False), data.truth),
                "told": f1(lasso_links(data, knows_shapes=True), data.truth),
            })  # fmt: skip
        table = pd.DataFrame(found)
        print_row([kind, table["false"].sum(), *table[["rand", "own", "peer", "told"]].mean()], 3)
    print_header(["Poisson-lognormal counts, 300 rows", "True pairs found, of 100", "False"])
    readings = {"as they are": np.asarray, "as quintiles": _quintiles, "as presence": np.sign}
    for name, read in readings.items():
        n_true = n_false = 0
        for data in map(counted.poisson_lognormal, seeds(10)):
            edges = ends(ilf.decompose(data.X, read(data.Y)).edges)
            n_true += len(edges & data.truth)
            n_false += len(edges - data.truth)
        print_row([name, n_true, n_false])


def lasso_links(data: Planted, knows_shapes: bool) -> set[tuple[int, int]]:
    """A graphical lasso of the labels' normal scores less a linear fit on X, by extended BIC.

    With ``knows_shapes`` that fit is also given the generator's own curves and product.
    """
    n_rows, n_labels = data.Y.shape
    scores = stats.norm.ppf((stats.rankdata(data.Y, axis=0) - 0.5) / n_rows)
    x = data.X.T
    shapes = [abs(x[0]), x[1] * x[2], np.sin(2 * x[3])] if knows_shapes else []
    design = np.column_stack([np.ones(n_rows), data.X, *shapes])
    correlations = np.corrcoef((scores - design @ np.linalg.lstsq(design, scores)[0]).T)

    def criterion(precision: np.ndarray) -> float:
        misfit = (correlations * precision).sum() - np.linalg.slogdet(precision)[1]
        n_links = np.count_nonzero(np.triu(precision, 1))
        return float(n_rows * misfit + n_links * (np.log(n_rows) + 2 * np.log(n_labels)))

    fits = [graphical_lasso(correlations, penalty)[1] for penalty in np.geomspace(0.01, 0.5, 12)]
    return set(map(tuple, np.argwhere(np.triu(min(fits, key=criterion), 1)).tolist()))


def _quintiles(Y: np.ndarray) -> np.ndarray:
    return np.column_stack([pd.qcut(y, 5, labels=False, duplicates="drop") for y in Y.T])


def peers(real: Path) -> None:
    print_header(["Set", "Sizes", "Number", "Inside the peer's interval", "Median % off"])
    for name in ("nhanes", "nih_xrays"):
        data = read_real(real, name)
        d = decompose(data)
        peer = _Peer(data)
        binary = d.edges.dropna(subset="observed")
        # No logistic regression has a ratio of 0, or can be given a "none of the others" label.
        nones = set(d.patterns.query("kind == 'none_of_the_others'")["label"])
        given_x = [
            (edge.odds_ratio, peer.interval(edge.source, edge.target))
            for edge in binary.query("odds_ratio > 0").itertuples()
        ]
        _print_comparison(name, "edges", given_x)
        given_all = [
            (
                link.odds_ratio,
                peer.interval(link.source, link.target, _other_labels(d, link) - nones),
            )
            for link in d.links.query("kind == 'test' and not per_step").dropna().itertuples()
        ]
        _print_comparison(name, "links", given_all)
        if name == "nhanes":
            by_value = [
                found
                for edge in d.edges[d.edges["observed"].isna()].itertuples()
                for found in peer.by_value(d.crosstab(edge.source, edge.target), edge)
            ]
            _print_comparison(name, "values", by_value)
        else:
            _expected_counts(data, d)


class _Peer:
    """Logistic regressions on X with sampling weights and a cluster sandwich, as svyglm's are."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self.weights = np.ones(len(data.Y)) if data.weights is None else np.asarray(data.weights)
        X = pd.get_dummies(data.X, drop_first=True).astype(float)
        X = pd.concat([X.fillna(X.mean()), X.isna().loc[:, X.isna().any()]], axis=1).astype(float)
        X = (X - X.mean()) / X.std()
        self.X = np.column_stack([np.ones(len(X)), X, X.loc[:, X.nunique() > 20] ** 2])

    def interval(self, a: Any, b: Any, others: Iterable[Any] = ()) -> np.ndarray:
        Y = self.data.Y
        values = [sorted(Y[label].dropna().unique()) for label in (a, b)]
        return self._fit(a, b, values[0], values[1], others)

    def by_value(self, table: pd.DataFrame, edge: Any) -> Iterable[tuple[float, np.ndarray]]:
        reference = table.iloc[0]
        for cell in table[table["odds_ratio"].between(1e-3, 1e3)].itertuples():
            of_a = [reference["source_value"], cell.source_value]
            of_b = [reference["target_value"], cell.target_value]
            yield cell.odds_ratio, self._fit(edge.source, edge.target, of_a, of_b, ())

    def _fit(self, a: Any, b: Any, of_a: list[Any], of_b: list[Any], others: Any) -> np.ndarray:
        """The ratio's lower limit, the ratio, and its upper limit."""
        from statsmodels.api import GLM, families

        Y = self.data.Y
        is_complete = Y[list(others)].notna().all(axis=1) & (self.weights > 0)
        rows = (Y[a].isin(of_a) & Y[b].isin(of_b) & is_complete).to_numpy()
        given = [pd.get_dummies(Y[label][rows], drop_first=True) for label in others]
        design = np.column_stack([Y[b][rows] == of_b[1], self.X[rows], *given]).astype(float)
        weights = self.weights[rows] / self.weights[rows].mean()
        y = (Y[a][rows] == of_a[1]).to_numpy(float)
        fit = GLM(y, design, families.Binomial(), var_weights=weights).fit(maxiter=15)
        scores = pd.DataFrame(design * (weights * (y - fit.mu))[:, None])
        by_group = scores.groupby(np.asarray(self.data.groups)[rows]).sum().to_numpy()
        error = np.linalg.norm(by_group @ fit.normalized_cov_params[0])
        return np.exp(fit.params[0] + np.array([-1.96, 0, 1.96]) * error)


def _other_labels(d: ilf.Decomposition, link: Any) -> set[Any]:
    """All other labels of the link's factor."""
    (factor,) = (factor for factor in d.factors if link.source in factor)
    return set(factor) - {link.source, link.target}


def _print_comparison(name: str, kind: str, found: list[tuple[float, np.ndarray]]) -> None:
    own = np.array([ratio for ratio, _ in found])
    low, peer, high = np.array([interval for _, interval in found]).T
    n_inside = int(((low <= own) & (own <= high)).sum())
    print_row([name, kind, len(found), n_inside, 100 * np.median(np.abs(own / peer - 1))])


def _expected_counts(data: Any, d: ilf.Decomposition) -> None:
    """Beside Σ n_a n_b / n over the strata of age in tenths, gender and view."""
    strata = data.X.assign(**{"Patient Age": pd.qcut(data.X["Patient Age"], 10, labels=False)})
    by_stratum = data.Y.groupby([strata[column] for column in strata])
    counts = by_stratum.sum()
    stratified = counts.div(by_stratum.size(), axis=0).T @ counts
    pairs = d.pairs
    peer = [stratified.loc[a, b] for a, b in zip(pairs["source"], pairs["target"], strict=True)]
    offsets = 100 * (pairs["expected"] / peer - 1).abs()
    print_header(["Expected counts of nih_xrays", "Within 10%", "Median % off", "Largest"])
    print_row([len(offsets), int((offsets <= 10).sum()), offsets.median(), offsets.max()])


if __name__ == "__main__":
    arguments = parse_arguments(__doc__)
    parts: dict[str, Callable[[], None]] = {
        "links": links,
        "edges": edges,
        "peers": partial(peers, arguments.real),
        "modifiers": partial(modifiers, arguments.real),
        "counts": counts,
    }
    for part in arguments.parts or parts:
        parts[part]()
