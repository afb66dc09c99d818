"""More rows do not rescue an inconsistent surrogate.

The data are synthetic. Each of three groups of rows draws its labels from one distribution, with
the labels rotated. A linear model can fit any scores to each group, so what remains above the
Bayes risk is the surrogate's own fault.
"""

import numpy as np

import ilf
from ilf.consistency import bayes_risk, check, risk

LOSS = "partial_ranking"
P = {"001": 4, "010": 3, "101": 4}
GROUPS = [{key[k:] + key[:k]: weight for key, weight in P.items()} for k in range(3)]
SURROGATES = ("pairwise_logistic", "pairwise_exponential", "linear_l2", "per_label_logistic")
REPEATS = 5


def sample(n_rows: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Each distinct row once, with its count as a weight: the same fit as on all the rows."""
    X = np.eye(len(GROUPS)).repeat(len(P), axis=0)
    Y = np.array([[int(bit) for bit in key] for p in GROUPS for key in p])
    weights = np.array([weight for p in GROUPS for weight in p.values()])
    return X, Y, rng.multinomial(n_rows, weights / weights.sum())


def true_risk(surrogate: str, X: np.ndarray, Y: np.ndarray, counts: np.ndarray) -> float:
    """The fitted model's exact risk, with no test set's noise."""
    model = ilf.SurrogateClassifier(surrogate).fit(X, Y, sample_weight=counts)
    scores = model.decision_function(np.eye(len(GROUPS)))
    return float(np.mean([risk(LOSS, p, f) for p, f in zip(GROUPS, scores, strict=True)]))


def main() -> None:
    rng = np.random.default_rng(0)
    print(f"Partial ranking risk, mean of {REPEATS} samples.", end=" ")
    print(f"The Bayes risk is {float(bayes_risk(LOSS, P)):.4f}.\n")
    print(f"{'rows':>8}", *(f"{name:>21}" for name in SURROGATES))
    for n_rows in (30, 300, 3_000, 30_000, 300_000):
        samples = [sample(n_rows, rng) for _ in range(REPEATS)]
        risks = [np.mean([true_risk(name, *data) for data in samples]) for name in SURROGATES]
        print(f"{n_rows:>8}", *(f"{value:>21.4f}" for value in risks))
    results = [check(name, LOSS, P) for name in SURROGATES]
    print(f"{'limit':>8}", *(f"{float(result.risk):>21.4f}" for result in results))
    print(f"{'verdict':>8}", *(f"{result.verdict:>21}" for result in results))


if __name__ == "__main__":
    main()
