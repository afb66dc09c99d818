"""The table of surrogates against losses: a theorem for each yes, a checked witness for each no."""

from dataclasses import dataclass

from ilf._utils.errors import check_choice
from ilf.consistency.checking import Result, check, check_fit
from ilf.consistency.phi import Hinge, Phi, Sigmoid, Smooth
from ilf.consistency.proof import CONSISTENT, UNDECIDED
from ilf.consistency.surrogates import (
    SURROGATES,
    LabelSetMargin,
    Pairwise,
    Regularised,
    Surrogate,
    phi_of,
    read_surrogate,
)
from ilf.decision.losses import LOSSES

_EVEN = {"01": 1, "10": 1}
_UNEVEN = {"01": 2, "10": 3}
_BOTH_UNLIKELY = {"00": 2, "01": 2, "10": 3}
_REVERSED = {"001": 4, "010": 3, "101": 4}
_HINGE_TIE = {"001": 2, "101": 1, "110": 1}
_NO_MAJORITY = {
    "hamming": {"000": 3, "011": 3, "101": 2, "110": 1},
    "zero_one": {"00": 2, "01": 1, "10": 1},
}
_KINK = "Equal scores always minimise it, as its kink is at 0."

# A reason, with the distribution that refutes or else the verdict that a theorem gives.
_Claim = tuple[str, dict[str, int] | str]


@dataclass(frozen=True)
class Entry:
    """One surrogate under one loss, over all distributions.

    Attributes
    ----------
    surrogate, loss : str
    verdict, reason : str
        Whether it is consistent at every distribution, and the theorem or witness that says so.
    witness : Result or None
        The distribution that refutes it, if one does.
    """

    surrogate: str
    loss: str
    verdict: str
    reason: str
    witness: Result | None


def table(surrogate: str | None = None, loss: str | None = None) -> list[Entry]:
    """Each named surrogate under each loss that it can serve, or only those asked for.

    Theorem numbers are those of Gao and Zhou (2011). Witnesses are checked on each call.

    Parameters
    ----------
    surrogate, loss : str, optional

    Returns
    -------
    list of Entry

    Examples
    --------
    >>> len(table("per_label_hinge", "hamming"))
    1
    """
    if surrogate is not None:
        check_choice("surrogate", surrogate, SURROGATES)
    if loss is not None:
        check_choice("loss", loss, LOSSES)
    if surrogate and loss:
        check_fit(read_surrogate(surrogate), loss)
    return [
        _entry(member, own)
        for member in map(read_surrogate, [surrogate] if surrogate else SURROGATES)
        for own in member.losses
        if loss in (None, own)
    ]


def _entry(surrogate: Surrogate, loss: str) -> Entry:
    reason, evidence = _claim(surrogate, loss)
    if isinstance(evidence, str):
        return Entry(surrogate.name, loss, evidence, reason, None)
    witness = check(surrogate, loss, evidence)
    return Entry(surrogate.name, loss, witness.verdict, reason, witness)


def _claim(surrogate: Surrogate, loss: str) -> _Claim:
    if surrogate.name == "cubic_l2":
        return "It has no lower bound, so consistency is not defined for it.", UNDECIDED
    if loss == "ranking":
        return (
            "Two equally likely labels may tie at the minimum, and ranking loss charges a tie in "
            "full. Theorem 6 says this of every convex pairwise surrogate."
        ), _EVEN
    if isinstance(surrogate, LabelSetMargin):
        return (
            "It can fail where no label set has a probability above 1/2. Where one has, it is "
            "consistent for Hamming and subset 0/1 loss (Theorem 14; Lemma 13 is false)."
        ), _NO_MAJORITY[surrogate.distance]
    if isinstance(surrogate, Regularised):
        if surrogate.name == "linear_l2":
            return "Its minimiser rises linearly with each marginal (Theorem 9).", CONSISTENT
        return "The penalty can hold all scores at 0, so Theorem 9 is false as stated.", _UNEVEN
    if isinstance(surrogate, Pairwise):
        return _pairwise_claim(phi_of(surrogate))
    return _per_label_claim(phi_of(surrogate), loss)


def _pairwise_claim(phi: Phi) -> _Claim:
    if isinstance(phi, Sigmoid):
        return "Its phi is odd, bounded and falling (Theorem 7, Corollary 8).", CONSISTENT
    if not isinstance(phi, Hinge):
        return "From three labels on, its minimiser can reverse a pair (Theorem 10).", _REVERSED
    if phi.margin:
        return "A minimiser can tie a pair at three labels, and reverse one at four.", _HINGE_TIE
    return _KINK, _UNEVEN


def _per_label_claim(phi: Phi, loss: str) -> _Claim:
    if isinstance(phi, Hinge) and not phi.margin:
        return _KINK, _BOTH_UNLIKELY
    if loss == "hamming":
        source = " (Theorem 15)" if phi.convex else ""
        return f"Each score takes the sign of its marginal minus 1/2{source}.", CONSISTENT
    if loss != "partial_ranking":
        return "It thresholds marginals, which do not determine the best set.", _BOTH_UNLIKELY
    if isinstance(phi, Smooth):
        return "Each score rises strictly with its label's marginal.", CONSISTENT
    return "Labels on the same side of 1/2 can get the same score.", _BOTH_UNLIKELY
