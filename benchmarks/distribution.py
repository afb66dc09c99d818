"""The whole distribution: held-out log loss, and filling in labels.

python benchmarks/distribution.py [log-loss] [known] [SET ...] --real FOLDER
"""

from pathlib import Path

import numpy as np
from common import TEN_SETS, cached, print_header, print_row
from peers import tuned_chain_log_loss
from prediction_sets import REAL_SETS, Split, ilf_scores, splits
from real_sets import parse_arguments
from sklearn.linear_model import LogisticRegression

import ilf

#: The small sets vary most between splits, and the chain is slow on the large ones.
N_SPLITS = {"genbase": 10, "fungi": 10, "swiss_birds": 10, "bibtex": 1, "corel5k": 1}


def log_loss(names: list[str], real: Path) -> None:
    """In nats a row. The graph's gain is what ILFClassifier adds to its learner alone."""
    print_header(["set", "tuned chain", "JointClassifier", "ILFClassifier", "the graph's gain"])
    for name in names:
        chosen = zip(range(N_SPLITS.get(name, 2)), splits(name, real), strict=False)
        chain = [cached(f"tuned chain/{name}-{k}", _chain, split) for k, split in chosen]
        own = ilf_scores(name, real, len(chain))
        alone, whole = own["log loss alone"], own["log loss"]
        print_row([name, float(np.mean(chain)), alone, whole, alone - whole], digits=3)


def _chain(split: Split) -> float:
    return tuned_chain_log_loss(*split.matrices(), *split.codes())


def known(real: Path) -> None:
    """The Brier score of sider's other 17 labels, given its first ten or ten at random."""
    results = [cached(f"known/{k}", _given_ten, own) for k, own in enumerate(splits("sider", real))]
    print_header(["sider, given", "ilf, told nothing", "logistic on the ten", "ilf"])
    for choice in results[0]:
        print_row([choice, *np.mean([result[choice] for result in results], axis=0)], digits=4)


def _given_ten(split: Split) -> dict[str, list[float]]:
    p = ilf.ILFClassifier(random_state=0).fit(split.X, split.Y).predict_distribution(split.X_test)
    Y, truth, scores = split.Y.to_numpy(), split.Y_test.to_numpy(), {}
    shuffled = np.random.default_rng(0).permutation(27)
    for choice, order in {"the first ten": np.arange(27), "ten at random": shuffled}.items():
        ten, rest = order[:10], order[10:]
        fits = (LogisticRegression().fit(Y[:, ten], Y[:, j]) for j in rest)
        peer = np.column_stack([fit.predict_proba(truth[:, ten])[:, 1] for fit in fits])
        told = p.condition(split.Y_test.iloc[:, ten]).marginals()[:, rest]
        guesses = p.marginals()[:, rest], peer, told
        scores[choice] = [float(((guess - truth[:, rest]) ** 2).mean()) for guess in guesses]
    return scores


if __name__ == "__main__":
    options, every = parse_arguments(__doc__), [*TEN_SETS, *REAL_SETS]
    parts = options.parts or ["log-loss", "known"]
    if "log-loss" in parts:
        log_loss([name for name in parts if name in every] or every, options.real)
    if "known" in parts:
        known(options.real)
