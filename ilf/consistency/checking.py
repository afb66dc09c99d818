"""Is a surrogate consistent for a loss at one distribution?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from ilf._utils.errors import InputError
from ilf._utils.text import listing
from ilf.consistency import bounding, closed_forms
from ilf.consistency.margin import Margins
from ilf.consistency.network import Network
from ilf.consistency.phi import Hinge, Number, OwnPhi, Sigmoid
from ilf.consistency.proof import Proof, from_programmes
from ilf.consistency.surrogates import (
    LabelSetMargin,
    Pairwise,
    PerLabel,
    Regularised,
    Surrogate,
    read_surrogate,
)
from ilf.consistency.target import ZERO, Target, bits
from ilf.decision.weights import LabelSet


@dataclass(frozen=True)
class Result:
    """A verdict and its evidence. Exact numbers are fractions; what is not known is None.

    Attributes
    ----------
    verdict, reason
        ``"consistent"``, ``"inconsistent"`` or ``"undecided"``, and the method of proof.
    surrogate, loss, p
        The question. ``p`` is scaled to sum to 1.
    infimum, attained
        inf W, the least expected surrogate, and whether some scores reach it.
    gap
        How far above inf W all scores stay that are not Bayes: its value, or a proved lower bound.
    scores
        The witness, if inconsistent; otherwise the best scores found.
    prediction
        The label set that the scores stand for, unless the loss ranks. At a tie in a witness it
        is a wrong one, which the least change of the scores would select.
    risk, bayes_risk
        The expected loss of ``scores``, and the least possible.
    pair
        In a witness for a ranking loss, two labels (i, j) such that i should outrank j, or such
        that they should not tie.
    bayes_bound
        In a witness, a proved lower bound on W at all Bayes scores.
    """

    verdict: str
    reason: str
    surrogate: str
    loss: str
    p: dict[str, Fraction] = field(hash=False)
    infimum: Number | None
    attained: bool | None
    gap: Number | None
    scores: tuple[Number, ...]
    prediction: str | None
    risk: Fraction
    bayes_risk: Fraction
    pair: tuple[int, int] | None
    bayes_bound: Number | None

    def __str__(self) -> str:
        table = ", ".join(f"{key}: {weight}" for key, weight in self.p.items())
        scores = ", ".join(f"{float(score):.6g}" for score in self.scores)
        predict = f" predict {self.prediction} and" if self.prediction else ""
        return (
            f"{self.surrogate} for {self.loss} at {{{table}}}: {self.verdict}.\n{self.reason}\n"
            f"The scores ({scores}){predict} have risk {self.risk}; "
            f"the Bayes risk is {self.bayes_risk}."
        )


def check(
    surrogate: str | Surrogate,
    loss: str,
    p: Mapping[Any, Any],
    *,
    beta: float = 1.0,
    penalty: str = "unit",
) -> Result:
    """Decide whether minimising the surrogate at ``p`` forces a best prediction for ``loss``.

    ``p`` maps label sets to weights, like ``{"001": 4, "010": 3, "101": 4}``. Ties matter, so give
    whole numbers, fractions or text such as ``"4/11"``. ``beta`` and ``penalty`` are as in
    ``decode``; the penalty weights the surrogate too. Both ``"consistent"`` and ``"inconsistent"``
    are proved. One ``p`` can refute a surrogate, but no finite number of them can vindicate it.

    Parameters
    ----------
    surrogate : str or surrogate object
    loss : str
    p : mapping from label sets to weights
    beta, penalty
        As in `FactoredDistribution.decode`.

    Returns
    -------
    Result

    Examples
    --------
    >>> check("pairwise_logistic", "partial_ranking", {"001": 4, "010": 3, "101": 4}).verdict
    'inconsistent'
    """
    surrogate, target = read_surrogate(surrogate), Target(loss, p, beta, penalty)
    return describe(surrogate, target, prove(surrogate, target))


def check_fit(surrogate: Surrogate, loss: str) -> None:
    """Refuse a loss that the surrogate's scores say nothing about."""
    if loss not in surrogate.losses:
        does = "scores label sets" if isinstance(surrogate, LabelSetMargin) else "only ranks labels"
        raise InputError(
            f"{surrogate.name} {does}, so its losses are {listing(surrogate.losses)}, not {loss!r}."
        )


def prove(surrogate: Surrogate, target: Target) -> Proof:
    """Choose the method of proof by the surrogate's kind."""
    check_fit(surrogate, target.loss)
    if isinstance(surrogate, LabelSetMargin):
        return from_programmes(Margins(surrogate, target).bound, target.top_cones())
    cones = target.label_cones()
    if isinstance(surrogate, Regularised):
        return closed_forms.regularised(surrogate, target, cones)
    network = Network(surrogate, target)
    phi = network.phi
    if isinstance(phi, Hinge):
        return from_programmes(network.bound, cones)
    if not isinstance(phi, OwnPhi) and not target.ranks:
        return closed_forms.per_label_signs(network, target, cones)
    if isinstance(phi, Sigmoid):
        if isinstance(surrogate, Pairwise):
            return closed_forms.pairwise_sigmoid(phi, target, cones)
        return closed_forms.per_label_sigmoid_ranks(phi, target, cones)
    return (bounding.convex if phi.convex else bounding.black_box)(network, cones)


def describe(surrogate: Surrogate, target: Target, proof: Proof) -> Result:
    """Add the risks to a proof."""
    scores = tuple(proof.scores[: _score_count(surrogate, target)])
    prediction = None if target.ranks else _prediction(surrogate, target, proof)
    reason = "All scores are Bayes at this distribution." if proof.gap == math.inf else proof.reason
    return Result(
        verdict=proof.verdict,
        reason=reason,
        surrogate=surrogate.name,
        loss=target.loss,
        p={bits(y): weight for y, weight in sorted(target.p.items())},
        infimum=_plain(proof.infimum),
        attained=proof.attained,
        gap=proof.gap,
        scores=tuple(_plain(score) for score in scores),
        prediction=bits(prediction) if prediction else None,
        risk=target.risk(prediction or scores),
        bayes_risk=target.bayes_risk,
        pair=proof.cone.order[0] if proof.cone and target.ranks else None,
        bayes_bound=proof.bayes_bound,
    )


def expected_surrogate(
    surrogate: str | Surrogate, p: Mapping[Any, Any], scores: Any, *, penalty: str = "unit"
) -> Number:
    """W(scores) at ``p``: a fraction where that is exact.

    The label-set margin takes one score per set, in counting order (00, 01, 10, 11).

    Parameters
    ----------
    surrogate : str or surrogate object
    p : mapping from label sets to weights
    scores : sequence of numbers
    penalty : str

    Returns
    -------
    Fraction or float

    Examples
    --------
    >>> float(expected_surrogate("per_label_hinge", {"0": 1, "1": 3}, [1]))
    0.5
    """
    surrogate, target = read_surrogate(surrogate), Target("ranking", p, penalty=penalty)
    f = _read_numbers("scores", scores, _score_count(surrogate, target))
    if isinstance(surrogate, LabelSetMargin):
        return Margins(surrogate, target).value(f)
    if isinstance(surrogate, Regularised):
        return closed_forms.regularised_value(surrogate, target, f)
    network = Network(surrogate, target)
    value = network.value([*f, ZERO] if isinstance(surrogate, PerLabel) else f)
    return float(value) if network.phi.error else value


def risk(
    loss: str, p: Mapping[Any, Any], prediction: Any, *, beta: float = 1.0, penalty: str = "unit"
) -> Fraction:
    """The exact expected loss at ``p`` of a label set such as ``"01"``, or of ranking scores.

    Parameters
    ----------
    loss : str
    p : mapping from label sets to weights
    prediction : str or sequence
    beta, penalty
        As in `FactoredDistribution.decode`.

    Returns
    -------
    Fraction

    Examples
    --------
    >>> risk("hamming", {"00": 1, "11": 3}, "01")
    Fraction(1, 2)
    """
    target = Target(loss, p, beta, penalty)
    h = _read_numbers("prediction", prediction, target.n_labels)
    if target.ranks:
        return target.risk(h)
    if not set(h) <= {0, 1}:
        raise InputError(f"For {loss!r}, prediction must hold 0 and 1, not {prediction!r}.")
    return target.risk([int(bit) for bit in h])


def bayes_risk(
    loss: str, p: Mapping[Any, Any], *, beta: float = 1.0, penalty: str = "unit"
) -> Fraction:
    """The least expected loss at ``p``, exactly.

    Parameters
    ----------
    loss : str
    p : mapping from label sets to weights
    beta, penalty
        As in `FactoredDistribution.decode`.

    Returns
    -------
    Fraction

    Examples
    --------
    >>> bayes_risk("hamming", {"00": 1, "11": 3})
    Fraction(1, 4)
    """
    return Target(loss, p, beta, penalty).bayes_risk


def _score_count(surrogate: Surrogate, target: Target) -> int:
    return 2**target.n_labels if isinstance(surrogate, LabelSetMargin) else target.n_labels


def _prediction(surrogate: Surrogate, target: Target, proof: Proof) -> LabelSet:
    f, cone = proof.scores, proof.cone
    if isinstance(surrogate, LabelSetMargin):
        plain = target.sets[list(f).index(max(f))]
    else:
        plain = tuple(int(score > 0) for score in f[:-1])
    if cone is None or target.risk(plain) > target.bayes_risk:
        return plain
    # The scores lie on the cone's edge, where a tie decides.
    return cone.prediction or tuple(
        1 - on if i == min(cone.order[0]) else on for i, on in enumerate(plain)
    )


def _plain(number: Any) -> Any:
    """A long fraction that merely spells out a float becomes that float."""
    inexact = isinstance(number, Fraction) and number.denominator > 10**12
    return float(number) if inexact and Fraction(float(number)) == number else number


def _read_numbers(argument: str, given: Any, size: int) -> Sequence[Fraction]:
    try:
        numbers = [Fraction(str(x)) for x in given]
    except (TypeError, ValueError, ZeroDivisionError):
        raise InputError(f"{argument} must be {size} finite numbers, not {given!r}.") from None
    if len(numbers) != size:
        raise InputError(f"{argument} must be {size} numbers, but there are {len(numbers)}.")
    return numbers
