"""The functions φ that surrogates are made of, each with what a proof needs to know of it."""

import math
from collections.abc import Callable
from decimal import Decimal, localcontext
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import expit

from ilf._utils.errors import InputError

Number = Fraction | float
Line = tuple[Fraction, Fraction]  # (u, h) says that φ(t) ≥ h - u·t for every t

FAR = 20  # a score that stands for infinity where no minimiser exists
_DIGITS = 60
_TANGENT_OFFSETS = [0.0, *(sign * 2.0**k for k in (-24, -18, -10, -3, 1) for sign in (-1, 1))]
_CHORD_OFFSETS = np.sort([0.0, *(sign * 2.0**k for k in range(-14, 15, 2) for sign in (-1, 1))])


class Phi:
    """A function of the margin t. ``exact`` is within ``error`` of its true value."""

    name: str
    convex = True
    error = Fraction(0)

    def __call__(self, t: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def slope(self, t: np.ndarray) -> np.ndarray:
        """φ'(t)."""
        return (self(t + 1e-6) - self(t - 1e-6)) / 2e-6

    def exact(self, t: Fraction) -> Fraction:
        """φ(t) as a fraction."""
        return Fraction(self(np.array([float(t)]))[0])

    def lines(self, near: float) -> list[Line]:
        """Lines that lie below a convex φ everywhere, and close to it around one point."""
        raise NotImplementedError

    def binary(self, m: Fraction) -> tuple[Number, Number]:
        """The best score for one label with P(on) - P(off) = m, and its gain over the score 0."""
        raise NotImplementedError


class Hinge(Phi):
    """max(0, margin - t)."""

    def __init__(self, name: str, margin: int) -> None:
        self.name, self.margin = name, margin

    def __call__(self, t: np.ndarray) -> np.ndarray:
        return np.maximum(0, self.margin - t)

    def exact(self, t: Fraction) -> Fraction:
        return max(Fraction(0), self.margin - t)

    def lines(self, near: float) -> list[Line]:
        return [(Fraction(0), Fraction(0)), (Fraction(1), Fraction(self.margin))]


class Smooth(Phi):
    """A differentiable convex φ with infimum 0, and with h(u) = inf φ(t) + u·t in closed form."""

    def intercept(self, u: Fraction) -> Fraction:
        """h(u), within ``error``."""
        raise NotImplementedError

    def lines(self, near: float) -> list[Line]:
        slopes = self.slope(np.clip(near + np.array(_TANGENT_OFFSETS), -200, 200))
        tangents = [(u, self.intercept(u) - self.error) for u in map(Fraction, set(-slopes)) if u]
        return [(Fraction(0), Fraction(0)), *tangents]


class Squared(Smooth):
    """(1 - t)², or with ``clipped`` max(0, 1 - t)². Fractions stay exact."""

    def __init__(self, name: str, clipped: bool) -> None:
        self.name, self.clipped = name, clipped

    def _shortfall(self, t: Any) -> Any:
        return (1 - t) * (t < 1) if self.clipped else 1 - t

    def __call__(self, t: Any) -> Any:
        return self._shortfall(t) ** 2

    def slope(self, t: Any) -> Any:
        return -2 * self._shortfall(t)

    def exact(self, t: Fraction) -> Fraction:
        return self(t)

    def intercept(self, u: Fraction) -> Fraction:
        return u - u * u / 4

    def binary(self, m: Fraction) -> tuple[Number, Number]:
        return m, m * m


class Exponential(Smooth):
    """exp(-t)."""

    name = "exponential"
    error = Fraction(1, 10**40)

    def __call__(self, t: np.ndarray) -> np.ndarray:
        return np.exp(-t)

    def slope(self, t: np.ndarray) -> np.ndarray:
        return -np.exp(-t)

    def exact(self, t: Fraction) -> Fraction:
        return _precisely(Decimal.exp, -t)

    def intercept(self, u: Fraction) -> Fraction:
        return u - _x_log_x(u)

    def binary(self, m: Fraction) -> tuple[Number, Number]:
        return _half_log_odds(m), float(m * m) / (1 + math.sqrt(1 - m * m))


class Logistic(Smooth):
    """ln(1 + exp(-t))."""

    name = "logistic"
    error = Fraction(1, 10**40)

    def __call__(self, t: np.ndarray) -> np.ndarray:
        return np.logaddexp(0, -t)

    def slope(self, t: np.ndarray) -> np.ndarray:
        return -expit(-t)

    def exact(self, t: Fraction) -> Fraction:
        return _precisely(lambda x: (1 + x.exp()).ln(), -t)

    def intercept(self, u: Fraction) -> Fraction:
        return -_x_log_x(u) - _x_log_x(1 - u)

    def binary(self, m: Fraction) -> tuple[Number, Number]:
        x = float(m)
        gain = x * math.atanh(x) + math.log1p(-x * x) / 2 if abs(x) < 1 else math.log(2)
        return 2 * _half_log_odds(m), gain


class Sigmoid(Phi):
    """Minus an odd, increasing function that tends to ``height``. Not convex."""

    convex = False
    error = Fraction(1, 10**15)

    def __init__(self, name: str, rise: Any, rate: Any, height: Number) -> None:
        self.name, self.rise, self.rate, self.height = name, rise, rate, height

    def __call__(self, t: np.ndarray) -> np.ndarray:
        return -self.rise(t)

    def slope(self, t: np.ndarray) -> np.ndarray:
        return -self.rate(t)

    def binary(self, m: Fraction) -> tuple[Number, Number]:
        return Fraction(FAR * ((m > 0) - (m < 0))), self.height * abs(m)


class OwnPhi(Phi):
    """A user's function. Only its values are known, and whether it is promised to be convex."""

    error = Fraction(1, 10**10)

    def __init__(self, function: Callable[..., Any], convex: bool) -> None:
        self.function, self.convex = function, convex
        self.name = getattr(function, "__name__", "own").strip("<>")
        grid = np.linspace(-8, 8, 257)
        values = self(grid)
        if not np.isfinite(values).all():
            where = grid[np.isfinite(values).argmin()]
            raise InputError(f"phi must be finite everywhere, but it is not at t = {where:g}.")
        dents = np.diff(values, 2) < -1e-9 * (1 + np.abs(values[1:-1]))
        if convex and dents.any():
            raise InputError(f"phi is not convex: see t = {grid[1:-1][dents.argmax()]:g}.")

    def __call__(self, t: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            try:
                return np.asarray(self.function(t), dtype=float).reshape(t.shape)
            except (TypeError, ValueError, OverflowError):  # written for one number at a time
                return np.vectorize(self._at, otypes=[float])(t)

    def _at(self, t: float) -> float:
        try:
            return self.function(float(t))
        except OverflowError:
            return math.inf

    def lines(self, near: float) -> list[Line]:
        """A chord lies below φ outside its own interval; its neighbours bound φ inside."""
        grid = round(near * 2**20) / 2**20 + _CHORD_OFFSETS
        points = [
            (Fraction(t), Fraction(value))
            for t, value in zip(grid, self(grid), strict=True)
            if abs(value) < 1e12
        ]
        slopes = [(b[1] - a[1]) / (b[0] - a[0]) for a, b in pairwise(points)]
        lines = []
        for k in range(1, len(slopes) - 1):
            (t, value), width = points[k], points[k + 1][0] - points[k][0]
            bend = min(abs(slopes[k] - slopes[k - 1]), abs(slopes[k + 1] - slopes[k]))
            drop = bend * width + self.error * (1 + abs(value))
            lines.append((-slopes[k], value - slopes[k] * t - drop))
        return lines


def _precisely(function: Callable[[Decimal], Decimal], x: Fraction) -> Fraction:
    with localcontext(prec=_DIGITS):
        return Fraction(function(Decimal(x.numerator) / x.denominator))


def _x_log_x(x: Fraction) -> Fraction:
    return x * _precisely(Decimal.ln, x) if x else x


def _half_log_odds(m: Fraction) -> float:
    return math.atanh(m) if abs(float(m)) < 1 else math.copysign(FAR, m)


PHIS: dict[str, Phi] = {
    phi.name: phi
    for phi in (
        Exponential(),
        Logistic(),
        Hinge("hinge", 1),
        Squared("squared_hinge", clipped=True),
        Squared("squared", clipped=False),
        Sigmoid("arctan", np.arctan, lambda t: 1 / (1 + t * t), math.pi / 2),
        Sigmoid("tanh", np.tanh, lambda t: 1 - np.tanh(t) ** 2, Fraction(1)),
        Hinge("perceptron", 0),
    )
}
