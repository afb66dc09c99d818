"""The theorem itself: join two labels if any set of other labels makes them dependent given X."""

from itertools import combinations
from math import comb, log
from typing import NamedTuple

import numpy as np

from ilf._utils.errors import InputError
from ilf.factors.blankets import features_for_all, label_blankets, with_factor_features
from ilf.factors.composition import given_features
from ilf.factors.context import RuleContext
from ilf.factors.corrections import adjust
from ilf.factors.findings import Findings, Group, PairTests
from ilf.independence.base import Evidence

MOST_TESTS = 200_000


class Witnessed(NamedTuple):
    """A pair's test, and the other labels that it was given."""

    evidence: Evidence
    witness: Group


def exhaustive(context: RuleContext) -> Findings:
    """Test each pair given X and every set of other labels, up to ``max_witness_size``.

    Without that cap it is correct for every distribution. A pair's p-value is its least, corrected
    for the sets tried: each size gets an equal share of the level. With an oracle, the witness
    is a smallest one.
    """
    n = context.n_labels
    test = context.test
    boundaries = label_blankets(context)
    features = features_for_all(context, boundaries)
    rows = context.workers.map("Trying witnesses", _search_label, range(n - 1), context, features)
    best = [witnessed for row in rows for witnessed in row]
    if not (test.is_oracle or test.takes_all_features):
        # Given X alone, a label's own boundary may stand for X, and leaves a sample more power.
        alone = given_features(context, boundaries)
        best = [
            _better(context, Witnessed(alone.take(k), ()), other) for k, other in enumerate(best)
        ]
        best = [Witnessed(_penalised(found, log(2)), witness) for found, witness in best]
    evidence = Evidence.stack([found for found, _ in best])
    evidence = evidence._replace(log_p=np.minimum(evidence.log_p, 0))
    pairs = PairTests.of(evidence, adjust(evidence.log_p, context.correction))
    witnesses = {
        pair: witness
        for pair, (found, witness) in zip(combinations(range(n), 2), best, strict=True)
        if found.log_p < 0
    }
    return with_factor_features(Findings(pairs, boundaries, witnesses), context)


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


def _search_label(label: int, context: RuleContext, features: Group) -> list[Witnessed]:
    """The best evidence between one label and each later one."""
    n = context.n_labels
    n_sizes = _n_sizes(n, context.max_witness_size)
    others = [v for v in range(n) if v != label]
    best: dict[int, Witnessed] = {}
    unsettled = others[label:]
    for size in range(n_sizes):
        penalty = log(n_sizes * comb(n - 2, size))
        for witness in combinations(others, size):
            partners = [j for j in unsettled if j not in witness]
            if partners:
                evidence = context.test.test_many([label], partners, [*witness, *features])
                for k, j in enumerate(partners):
                    found = Witnessed(_penalised(evidence.take(k), penalty), witness)
                    best[j] = _better(context, best.get(j, found), found)
                    if _standing(context, best[j]) == (False, -np.inf):
                        unsettled.remove(j)
    return [best[j] for j in others[label:]]


def _standing(context: RuleContext, witnessed: Witnessed) -> tuple[bool, float]:
    """Lower is better: an effect that counts, then the p-value."""
    return bool(witnessed.evidence.effect < context.min_effect), witnessed.evidence.log_p


def _better(context: RuleContext, first: Witnessed, second: Witnessed) -> Witnessed:
    return second if _standing(context, second) < _standing(context, first) else first


def _penalised(evidence: Evidence, log_chances: float) -> Evidence:
    return evidence._replace(log_p=evidence.log_p + log_chances)
