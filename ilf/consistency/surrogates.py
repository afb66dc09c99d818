"""The four families of surrogate losses, and the names of their members."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

from ilf._utils.errors import InputError, check_choice
from ilf.consistency.phi import PHIS, OwnPhi, Phi
from ilf.decision.losses import LOSSES, RANKING_LOSSES

SET_LOSSES = tuple(loss for loss in LOSSES if loss not in RANKING_LOSSES)


@dataclass(frozen=True)
class _OfPhi:
    phi: str | Callable[..., Any]
    convex: bool = False

    def __post_init__(self) -> None:
        phi_of(self)


class Pairwise(_OfPhi):
    """a(y) Σ φ(f_j - f_i) over the labels j that are on and i that are off.

    Parameters
    ----------
    phi : str or callable
        A name such as ``"logistic"``, or your own function of the margin.
    convex : bool
        Your promise that your function is convex. Proofs about it rest on that promise.

    Examples
    --------
    >>> Pairwise("logistic").name
    'pairwise_logistic'
    """

    losses = RANKING_LOSSES

    @property
    def name(self) -> str:
        """What `SURROGATES` and a `Result` call it."""
        return f"pairwise_{phi_of(self).name}"


class PerLabel(_OfPhi):
    """a(y) Σ φ((2y_i - 1) f_i). A label is predicted if f_i > 0.

    Parameters
    ----------
    phi, convex
        As in `Pairwise`.

    Examples
    --------
    >>> PerLabel("hinge").name
    'per_label_hinge'
    """

    losses = LOSSES

    @property
    def name(self) -> str:
        """What `SURROGATES` and a `Result` call it."""
        return f"per_label_{phi_of(self).name}"


@dataclass(frozen=True)
class Regularised:
    """The pairwise surrogate with φ = -t or -t³, plus τ times a penalty on the scores.

    Parameters
    ----------
    name : str
        ``"linear_l2"`` (-t, Σf²), ``"linear_l1"`` (-t, Σ|f|), ``"cubic_l2"`` (-t³, Σf²) or
        ``"cubic_quartic"`` (-t³, Σf² + f⁴).
    tau : float
        The penalty's weight.

    Examples
    --------
    >>> Regularised(tau=2).name
    'linear_l2'
    """

    name: str = "linear_l2"
    tau: float = 1.0
    losses = RANKING_LOSSES

    def __post_init__(self) -> None:
        check_choice("name", self.name, _REGULARISED)
        if not isinstance(self.tau, Real) or not 0 < self.tau < math.inf:
            raise InputError(f"tau must be a positive number, not {self.tau!r}.")


@dataclass(frozen=True)
class LabelSetMargin:
    """max over sets z of d(z, y) + f_z - f_y, with one score per set. The top set is predicted.

    Parameters
    ----------
    distance : str
        d: ``"hamming"``, the number of labels that differ, or ``"zero_one"``.

    Examples
    --------
    >>> LabelSetMargin("zero_one").name
    'margin_zero_one'
    """

    distance: str = "hamming"
    losses = SET_LOSSES

    def __post_init__(self) -> None:
        check_choice("distance", self.distance, ("hamming", "zero_one"))

    @property
    def name(self) -> str:
        """What `SURROGATES` and a `Result` call it."""
        return f"margin_{self.distance}"


Surrogate = Pairwise | PerLabel | Regularised | LabelSetMargin

# The power of t in φ, and the powers of |f| in the penalty.
_REGULARISED = {
    "linear_l2": (1, (2,)),
    "linear_l1": (1, (1,)),
    "cubic_l2": (3, (2,)),
    "cubic_quartic": (3, (2, 4)),
}


def powers_of(surrogate: Regularised) -> tuple[int, tuple[int, ...]]:
    """The power of t in φ, and the powers of |f| that the penalty sums."""
    return _REGULARISED[surrogate.name]


def phi_of(surrogate: _OfPhi) -> Phi:
    """The φ that a surrogate names, or its user's function."""
    if callable(surrogate.phi):
        return OwnPhi(surrogate.phi, surrogate.convex)
    check_choice("phi", surrogate.phi, PHIS)
    return PHIS[surrogate.phi]


def distance_of(surrogate: LabelSetMargin, differing: Any) -> Any:
    """d, from the number of labels in which two sets differ."""
    return differing if surrogate.distance == "hamming" else 1 * (differing > 0)


_MEMBERS: tuple[Surrogate, ...] = (
    *map(Pairwise, PHIS),
    *map(Regularised, _REGULARISED),
    LabelSetMargin("hamming"),
    LabelSetMargin("zero_one"),
    *map(PerLabel, PHIS),
)
SURROGATES = tuple(member.name for member in _MEMBERS)


def read_surrogate(surrogate: Any) -> Surrogate:
    """The surrogate itself, or the one of that name."""
    if isinstance(surrogate, Surrogate):
        return surrogate
    if callable(surrogate):
        raise InputError(
            "Say which surrogate your function is the phi of: Pairwise(phi) or PerLabel(phi), "
            "from ilf.consistency. Add convex=True if it is convex."
        )
    check_choice("surrogate", surrogate, SURROGATES)
    return _MEMBERS[SURROGATES.index(surrogate)]
