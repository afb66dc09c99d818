import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy import optimize

from ilf import InputError
from ilf.consistency import (
    SURROGATES,
    LabelSetMargin,
    Pairwise,
    PerLabel,
    Regularised,
    bayes_risk,
    check,
    expected_surrogate,
    risk,
)
from ilf.consistency.flows import Term, minimise
from ilf.consistency.phi import PHIS, OwnPhi
from ilf.consistency.surrogates import read_surrogate
from ilf.decision import LOSSES
from tests.consistency.definitions import PHI, expectation, random_table
from tests.decision.brute_force import all_sets, loss_of

REVERSED = {"001": 4, "010": 3, "101": 4}
CONVEX = [name for name, phi in PHIS.items() if phi.convex]


def risks_of(predictions, p, loss, **options):
    weights = np.array(list(p.values())) / sum(p.values())
    distinct, numbers = np.unique(predictions, axis=0, return_inverse=True)
    return np.array([weights @ loss_of(list(p), h, loss, **options) for h in distinct])[numbers]


def decoded(name, loss, F):
    if "ranking" in loss:
        return (F[:, :, None] > F[:, None]).sum(axis=2)
    return all_sets(2)[F.argmax(axis=1)] if name.startswith("margin") else F > 0


@pytest.mark.parametrize("name", SURROGATES)
def test_no_point_of_a_grid_contradicts_a_verdict(name):
    rng = np.random.default_rng(0)
    n_labels, n_scores = (2, 4) if name.startswith("margin") else (3, 3)
    steps = [-30, -2, -1, -0.5, -0.1, 0, 0.1, 0.5, 1, 2, 30]
    F = np.array(list(product(steps, repeat=n_scores)))
    for loss, round_ in product(read_surrogate(name).losses, range(6)):
        p = random_table(rng, n_labels)
        penalty = "normalised" if "ranking" in loss and round_ % 2 else "unit"
        result = check(name, loss, p, penalty=penalty)
        values = expectation(name, p, F, penalty)
        risks = risks_of(decoded(name, loss, F), p, loss, penalty=penalty)
        assert result.bayes_risk == pytest.approx(risks.min())
        at_scores = expectation(name, p, result.scores, penalty)[0]
        if result.infimum == -math.inf:
            assert at_scores < -999
        elif result.infimum is not None:
            assert min(values.min(), at_scores) >= result.infimum - 1e-9
            assert at_scores <= result.infimum + (1e-9 if result.attained else 0.2)
        if result.verdict == "inconsistent":
            assert result.risk > result.bayes_risk
        if result.verdict == "consistent":
            assert result.risk == result.bayes_risk
        if result.gap:
            wrong = values[risks > risks.min() + 1e-9]
            assert wrong.min(initial=math.inf) >= result.infimum + result.gap - 1e-9
        if result.bayes_bound is not None:
            assert values[risks < risks.min() + 1e-9].min() >= result.bayes_bound - 1e-9


@pytest.mark.parametrize("phi", ["exponential", "logistic", "squared", "squared_hinge"])
def test_dual_bounds_are_tight(phi):
    rng, name = np.random.default_rng(1), f"pairwise_{phi}"

    def least(p, spread):
        return optimize.minimize(lambda x: expectation(name, p, spread(x))[0], np.zeros(3)).fun

    for _ in range(4):
        p = {tuple(y): int(rng.integers(1, 50)) for y in all_sets(3).tolist()}
        tied = min(least(p, lambda x, k=k: x[k]) for k in ([0, 0, 2], [0, 1, 0], [0, 1, 1]))
        result = check(name, "partial_ranking", p)
        assert result.verdict == "consistent"
        assert result.gap == pytest.approx(tied - least(p, lambda x: x), abs=1e-7)


@pytest.mark.parametrize("name", CONVEX)
@pytest.mark.parametrize("own", [False, True])
def test_lines_stay_below_phi_and_touch_it(name, own):
    phi, t = OwnPhi(PHI[name], convex=True) if own else PHIS[name], np.linspace(-9, 9, 1801)
    for near in (-3.3, 0.0, 0.7, 1.0, 5.0):
        u, h = np.array(phi.lines(near), dtype=float).T[:, :, None]
        assert (h - u * t <= PHI[name](t) + 1e-12).all()
        assert (h - u * near).max() == pytest.approx(PHI[name](near), abs=1e-6)


def test_flows_agree_with_a_general_solver():
    rng = np.random.default_rng(0)
    for _ in range(40):
        ends = [rng.choice(4, 2, replace=False).tolist() for _ in range(8)]
        margins, weights = rng.integers(-3, 4, 8).tolist(), rng.integers(1, 5, 8).tolist()
        slopes = rng.integers(-3, 4, 3).tolist()
        slopes.append(-sum(slopes))
        terms = [
            Term(i, j, Fraction(d, 2), Fraction(c, 3))
            for (i, j), d, c in zip(ends, margins, weights, strict=True)
        ]
        solved = minimise([Fraction(s, 3) for s in slopes], [*terms, Term(0, 1)])
        rows = [[*(np.eye(4)[i] - np.eye(4)[j]), *-np.eye(8)[k]] for k, (i, j) in enumerate(ends)]
        peer = optimize.linprog(
            np.array(slopes + weights) / 3,
            A_ub=[*rows, [1, -1, *[0] * 10]],
            b_ub=[*(-np.array(margins) / 2), 0],
            bounds=[(None, None)] * 4 + [(0, None)] * 8,
        )
        assert (solved and solved[0]) == (pytest.approx(peer.fun) if peer.success else None)


@pytest.mark.parametrize("digits", [6, 12, 30, 80])
def test_a_tiny_gap_is_never_taken_for_zero(digits):
    p = {"10": 10**digits + 1, "01": 10**digits}
    for name in ("pairwise_hinge", "pairwise_arctan", "linear_l2"):
        assert check(name, "partial_ranking", p).verdict == "consistent"
    for name in ("per_label_hinge", "per_label_logistic", "margin_hamming", "margin_zero_one"):
        result = check(name, "hamming", p)
        assert result.verdict == "consistent"
        assert 0 < result.gap < 10**-digits
    own = Pairwise(PHI["logistic"], convex=True)
    for smooth in ("pairwise_logistic", "pairwise_exponential", "pairwise_squared", own):
        expected = "consistent" if digits == 6 and smooth is not own else "undecided"
        assert check(smooth, "partial_ranking", p).verdict in {"consistent", expected}


@pytest.mark.parametrize("distance", ["hamming", "zero_one"])
@pytest.mark.parametrize("loss", ["hamming", "subset_zero_one"])
def test_a_majority_set_makes_the_margin_consistent(distance, loss):
    rng = np.random.default_rng(2)
    for _ in range(8):
        p = random_table(rng, 3)
        top = next(iter(p))
        p[top] = sum(p.values()) - p[top] + 1
        differing = {y: int(np.not_equal(y, top).sum()) for y in p}
        d = differing if distance == "hamming" else {y: min(n, 1) for y, n in differing.items()}
        result = check(LabelSetMargin(distance), loss, p)
        assert result.infimum == Fraction(2 * sum(p[y] * d[y] for y in p), sum(p.values()))
        assert result.gap >= Fraction(1, sum(p.values()))


def test_a_tie_between_two_of_three_labels_is_proved_by_symmetry():
    result = check("pairwise_logistic", "ranking", {"100": 2, "010": 2, "001": 1})
    assert (result.verdict, result.pair) == ("inconsistent", (0, 1))
    assert result.scores[0] == result.scores[1] > result.scores[2]


def test_tau_decides_whether_the_penalty_wins():
    def verdict(name, tau):
        return check(Regularised(name, tau), "partial_ranking", {"10": 3, "01": 2}).verdict

    assert [verdict("cubic_quartic", tau) for tau in (0.4, 0.39)] == ["inconsistent", "consistent"]
    assert [verdict("linear_l1", tau) for tau in (0.2, 0.19)] == ["inconsistent", "undecided"]


def test_own_phi_is_decided_only_with_a_promise_of_convexity():
    def logistic(t):
        return math.log(1 + math.exp(-t))

    promised = check(Pairwise(logistic, convex=True), "partial_ranking", REVERSED)
    assert (promised.verdict, promised.surrogate) == ("inconsistent", "pairwise_logistic")
    assert promised.bayes_bound == pytest.approx(1.123460601, abs=1e-6)
    assert check(Pairwise(logistic), "partial_ranking", REVERSED).verdict == "undecided"
    signs = check(PerLabel(logistic, convex=True), "hamming", {"00": 2, "10": 5, "11": 3})
    assert signs.gap == pytest.approx(0.0822828785, abs=1e-6)


def test_own_phi_with_a_kink_or_without_a_bound():
    p = {"0011": 7, "0100": 7, "0110": 3, "1100": 8}
    hinge = check(Pairwise(lambda t: max(0, 1 - t), convex=True), "partial_ranking", p)
    assert (hinge.verdict, hinge.infimum) == ("inconsistent", pytest.approx(63 / 25, abs=1e-6))
    linear = check(Pairwise(lambda t: -t, convex=True), "partial_ranking", p)
    assert (linear.verdict, linear.infimum) == ("undecided", None)


@pytest.mark.parametrize("loss", LOSSES)
def test_risk_follows_the_definition(loss):
    rng = np.random.default_rng(3)
    options = {"f1": {"beta": 2}, "ranking": {"penalty": "normalised"}}.get(loss, {})
    for _ in range(10):
        p, h = random_table(rng, 4), rng.integers(3 if "ranking" in loss else 2, size=4)
        assert risk(loss, p, h, **options) == pytest.approx(risks_of([h], p, loss, **options)[0])


def test_decimal_weights_tie_as_written():
    p = {"100": 0.1, "101": 0.2, "010": 0.3}
    assert check("linear_l2", "ranking", p).verdict == "inconsistent"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: check("pairwise", "ranking", REVERSED), "surrogate must be one of"),
        (lambda: check(np.exp, "ranking", REVERSED), "Pairwise\\(phi\\)"),
        (lambda: check("pairwise_hinge", "hamming", REVERSED), "only ranks labels"),
        (lambda: check("margin_hamming", "ranking", REVERSED), "scores label sets"),
        (lambda: check("margin_hamming", "hamming", {"0" * 7: 1}), "at most 6 labels"),
        (lambda: check("linear_l2", "ranking", {"0" * 13: 1}), "at most 12 labels"),
        (lambda: check("linear_l2", "ranking", {"01": 1, "1": 1}), "differ in length"),
        (lambda: bayes_risk("hamming", {"01": -1}), "negative"),
        (lambda: Pairwise(np.tanh, convex=True), "not convex"),
        (lambda: Pairwise(np.log), "must be finite"),
        (lambda: PerLabel("huber"), "phi must be one of"),
        (lambda: Regularised(tau=0), "tau must be a positive"),
        (lambda: expected_surrogate("margin_hamming", REVERSED, [0, 0, 0]), "8 numbers"),
        (lambda: risk("hamming", REVERSED, [0, 2, 1]), "must hold 0 and 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
