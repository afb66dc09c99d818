"""exp and log in single precision for kernels' loops, which a call to libm keeps from vectorising.

Both are about as exact as their argument is. Outside kernels, NumPy's own are as fast.
"""

import math

import numpy as np

from ilf._utils.jit import helper

_ONE = np.float32(1)
_LOG_2 = np.float32(math.log(2))
#: A float's exponent stands above this many bits, and is raised by this much.
_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127
_BITS_OF_ROOT_HALF = int(np.float32(math.sqrt(0.5)).view(np.int32))
#: Beyond this, exp(-x) is taken for exp of minus this, so that its products do not underflow.
_FARTHEST = np.float32(40)


@helper
def exp_of_minus(x: np.float32) -> np.float32:
    """exp(-x) for x ≥ 0, as 2⁻ⁿ exp(r) with |r| ≤ log(2) / 2, and Taylor's series for exp(r)."""
    x = x if x < _FARTHEST else _FARTHEST
    n = np.int32(x / _LOG_2 + np.float32(0.5))
    r = np.float32(n) * _LOG_2 - x
    series = np.float32(1 / 120) + r * np.float32(1 / 720)
    series = np.float32(1 / 6) + r * (np.float32(1 / 24) + r * series)
    series = _ONE + r * (_ONE + r * (np.float32(1 / 2) + r * series))
    return series * np.int32((_EXPONENT_BIAS - n) << _MANTISSA_BITS).view(np.float32)


@helper
def log_of(x: np.float32) -> np.float32:
    """log x for x > 0, as n log 2 + 2 artanh((m - 1) / (m + 1)), where x = 2ⁿ m and m is near 1."""
    bits = np.float32(x).view(np.int32)
    n = np.int32((bits - _BITS_OF_ROOT_HALF) >> _MANTISSA_BITS)
    m = np.int32(bits - (n << _MANTISSA_BITS)).view(np.float32)
    s = (m - _ONE) / (m + _ONE)
    square = s * s
    series = np.float32(2 / 3) + square * (np.float32(2 / 5) + square * np.float32(2 / 7))
    return np.float32(n) * _LOG_2 + s * (np.float32(2) + square * series)
