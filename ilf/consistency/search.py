"""Search distributions for one at which a surrogate fails."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from ilf._utils.errors import InputError
from ilf._utils.settings import check_whole, seed_from
from ilf.consistency.bounding import looks_bayes
from ilf.consistency.checking import Result, describe, prove
from ilf.consistency.network import Network
from ilf.consistency.phi import OwnPhi, Smooth
from ilf.consistency.surrogates import Pairwise, PerLabel, Surrogate, read_surrogate
from ilf.consistency.target import MAX_LABELS, Target
from ilf.decision.weights import LabelSet


def find_counterexample(
    surrogate: str | Surrogate,
    loss: str,
    n_labels: int = 3,
    *,
    beta: float = 1.0,
    penalty: str = "unit",
    tries: int = 1000,
    random_state: Any = None,
) -> Result | None:
    """Try random distributions with small whole weights, and return the first that refutes.

    None means that no try did, which is no proof of consistency. For your own φ, pass
    ``Pairwise(phi, convex=True)`` or ``PerLabel(...)``. Without that promise nothing can be
    proved, and a distribution at which local search clearly fails comes back ``"undecided"``.

    Parameters
    ----------
    surrogate : str or surrogate object
    loss : str
    n_labels : int, default 3
    beta, penalty
        As in `FactoredDistribution.decode`.
    tries : int, default 1000
    random_state : int, optional

    Returns
    -------
    Result or None

    Examples
    --------
    >>> find_counterexample("per_label_hinge", "subset_zero_one", 2, random_state=0).verdict
    'inconsistent'
    """
    surrogate = read_surrogate(surrogate)
    check_whole("n_labels", n_labels, 1)
    check_whole("tries", tries, 1)
    if n_labels > MAX_LABELS:
        raise InputError(f"n_labels must be at most {MAX_LABELS}, not {n_labels}.")
    for p in _distributions(n_labels, tries, np.random.default_rng(seed_from(random_state))):
        target = Target(loss, p, beta, penalty)
        if not _is_hopeless(surrogate, target) and (proof := prove(surrogate, target)).cone:
            return describe(surrogate, target, proof)
    return None


def _distributions(
    n_labels: int, tries: int, rng: np.random.Generator
) -> Iterator[dict[LabelSet, int]]:
    """Few sets, since most failures need a lopsided table. Small weights first: they make ties."""
    sets = list(product((0, 1), repeat=n_labels))
    for done in range(tries):
        size = rng.integers(2, min(len(sets), n_labels + 2) + 1)
        weights = rng.integers(1, min(2 + done // 10, 20), size, endpoint=True)
        chosen = rng.choice(len(sets), size, replace=False)
        yield {sets[k]: int(weight) for k, weight in zip(chosen, weights, strict=True)}


def _is_hopeless(surrogate: Surrogate, target: Target) -> bool:
    """Screen with one floating-point search where a proof would cost many."""
    if not isinstance(surrogate, Pairwise | PerLabel) or target.loss not in surrogate.losses:
        return False
    network = Network(surrogate, target)
    costly = isinstance(network.phi, OwnPhi) or (isinstance(network.phi, Smooth) and target.ranks)
    return costly and looks_bayes(network, target.label_cones())
