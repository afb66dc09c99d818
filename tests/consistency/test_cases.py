import json
import math
from fractions import Fraction
from pathlib import Path

import pytest

from ilf.consistency import bayes_risk, check, expected_surrogate, risk
from ilf.consistency.margin import Margins
from ilf.consistency.surrogates import read_surrogate
from ilf.consistency.target import Target, bits

VECTORS = Path(__file__).parents[1] / "vectors/consistency_cases.json"
CASES = json.loads(VECTORS.read_text())["cases"]
VERDICTS = {True: "consistent", False: "inconsistent", None: "undecided"}


def cases_with(field):
    chosen = [case for case in CASES if case.get(field) is not None]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["name"])


def assert_equal(actual, expected):
    """Text is an exact fraction, which a float can match only to rounding."""
    if isinstance(expected, str) and isinstance(actual, Fraction):
        assert actual == Fraction(expected)
    else:
        tolerance = 1e-12 if isinstance(expected, str) else 1e-6
        assert float(actual) == pytest.approx(float(Fraction(expected)), abs=tolerance)


@cases_with("surrogate")
def test_verdict_and_its_numbers(case):
    result = check(case["surrogate"], case["loss"], case["p"])
    assert result.verdict == VERDICTS[case["consistent_at_p"]]
    fields = {
        "inf_W": result.infimum,
        "gap": result.gap,
        "bayes_risk": result.bayes_risk,
        "lower_bound_if_pair_not_reversed": result.bayes_bound,
    }
    for field in fields.keys() & case.keys():
        assert_equal(fields[field], case[field])
    assert result.attained == case.get("attained", result.attained)
    if "pair" in case:
        assert result.pair == tuple(case["pair"])
    if result.verdict == "inconsistent":
        assert result.risk > result.bayes_risk
        assert_equal(expected_surrogate(case["surrogate"], case["p"], result.scores), case["inf_W"])
    if result.verdict == "undecided":
        assert result.infimum == -math.inf
        assert "no lower bound" in result.reason


@cases_with("W_at_scores")
def test_surrogate_at_given_scores(case):
    for scores in {"scores", "printed_scores"} & case.keys():
        value = expected_surrogate(case["surrogate"], case["p"], case[scores])
        assert_equal(value, case[f"W_at_{scores}"])


@cases_with("risk")
def test_risks(case):
    prediction = case.get("prediction", case["scores"])
    assert risk(case["loss"], case["p"], prediction) == Fraction(case["risk"])
    assert bayes_risk(case["loss"], case["p"]) == Fraction(case["bayes_risk"])


@cases_with("bayes")
def test_bayes_sets(case):
    assert list(map(bits, Target(case["loss"], case["p"]).bayes_sets)) == case["bayes"]


@cases_with("inf_W_if_bayes_on_top")
def test_margin_with_the_bayes_set_on_top(case):
    target = Target(case["loss"], case["p"])
    [on_top] = target.top_cones()[0].rivals
    bound = Margins(read_surrogate(case["surrogate"]), target).bound(on_top)
    assert bound.value == Fraction(case["inf_W_if_bayes_on_top"])


def test_a_tie_that_no_label_set_separates_is_free():
    # The printed Lemma 5 would forbid the tie that this minimiser has.
    result = check("linear_l2", "ranking", {"110": 1})
    assert (result.verdict, result.risk) == ("consistent", 0)
    assert result.scores[0] == result.scores[1]
