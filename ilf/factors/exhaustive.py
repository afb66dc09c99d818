"""The theorem itself: join two labels if any set of other labels makes them dependent given X."""

from itertools import combinations
from math import comb, log

import numpy as np

from ilf._errors import InputError
from ilf.factors.blankets import features_for_all, label_blankets, with_factor_features
from ilf.factors.composition import given_features
from ilf.factors.corrections import adjust
from ilf.factors.findings import Findings, Group, PairTests, pair_index
from ilf.factors.search import Search
from ilf.independence.base import Evidence, IndependenceTest

MOST_TESTS = 200_000

Witnessed = tuple[Evidence, Group]


def exhaustive(search: Search) -> Findings:
    """Test each pair given X and every set of other labels, up to ``max_witness_size``.

    Without that cap it is correct for every distribution. A pair's p-value is its least, corrected
    for the sets tried: each size gets an equal share of the level. With an oracle, the witness
    is a smallest one.
    """
    n, boundaries = search.n_labels, label_blankets(search)
    shared = search.test, features_for_all(search, boundaries), search.min_effect
    n_sizes = _n_sizes(n, search.max_witness_size)
    # Given X alone, a label's own boundary may stand for X, which leaves a sample more power.
    alone = None if search.test.is_oracle else given_features(search, boundaries)
    rows = search.workers.map(
        "Trying witnesses", _search_label, range(n - 1), n_sizes, alone, *shared
    )
    best = [witnessed for row in rows for witnessed in row]
    evidence = Evidence.stack([found for found, _ in best])
    evidence = evidence._replace(log_p=np.minimum(evidence.log_p, 0))
    pairs = PairTests.of(evidence, adjust(evidence.log_p, search.correction))
    witnesses = {
        pair: witness
        for pair, (found, witness) in zip(combinations(range(n), 2), best, strict=True)
        if found.log_p < 0
    }
    return with_factor_features(Findings(pairs, boundaries, witnesses), search)


def check_search_size(n_labels: int, max_witness_size: int | None) -> None:
    """Refuse a search of more than `MOST_TESTS` tests, unless it is only one per pair."""
    n_tests = 0
    for size in range(_n_sizes(n_labels, max_witness_size)):
        n_tests += comb(n_labels, 2) * comb(n_labels - 2, size)
        if size and n_tests > MOST_TESTS:
            raise InputError(
                f"An exhaustive search over {n_labels} labels needs more than {MOST_TESTS:,} "
                "tests. Use method='sequential', which assumes no more and tests each pair at "
                f"most twice, or set max_witness_size to at most {size - 1}."
            )


def _n_sizes(n_labels: int, max_witness_size: int | None) -> int:
    return n_labels - 1 if max_witness_size is None else min(n_labels - 1, max_witness_size + 1)


def _search_label(
    label: int,
    n_sizes: int,
    alone: Evidence | None,
    test: IndependenceTest,
    features: Group,
    min_effect: float,
) -> list[Witnessed]:
    """The best evidence between one label and each later one."""
    n = test.variables.n_labels
    later, others = range(label + 1, n), [v for v in range(n) if v != label]
    tried: dict[int, Witnessed] = {}
    rank: dict[int, tuple[bool, float]] = {}
    for size in range(n_sizes):
        penalty = log(n_sizes * comb(n - 2, size))
        for witness in combinations(others, size):
            partners = [j for j in later if j not in witness and rank.get(j) != (False, -np.inf)]
            if not partners:
                continue
            if size == 0 and alone is not None:
                evidence = alone.take(pair_index(label, np.array(partners), n))
            else:
                evidence = test.test_many([label], partners, [*witness, *features])
            for k, j in enumerate(partners):
                found = evidence.take(k)
                found = found._replace(log_p=found.log_p + penalty)
                standing = bool(found.effect < min_effect), found.log_p
                if j not in rank or standing < rank[j]:
                    rank[j], tried[j] = standing, (found, witness)
    return [tried[j] for j in later]
