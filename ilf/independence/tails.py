"""Logs of tail probabilities, accurate where the probabilities themselves underflow."""

import math

from ilf._jit import kernel


@kernel
def chi2_log_tail(statistic: float, df: float) -> float:
    """log P(chi-square with ``df`` degrees of freedom >= statistic); 0 if df is 0.

    This is log Q(df / 2, statistic / 2), by its series below the mean and its continued
    fraction above.
    """
    a, x = df / 2, statistic / 2
    if a <= 0 or x <= 0:
        return 0.0
    log_front = a * math.log(x) - x - math.lgamma(a)
    if x < a + 1:
        term = total = 1 / a
        step = a
        while term > total * 1e-16:
            step += 1
            term *= x / step
            total += term
        return math.log1p(-min(total * math.exp(log_front), 1 - 1e-16))
    b = x + 1 - a
    c, d = 1e300, 1 / b
    fraction = d
    for i in range(1, 100_000):
        numerator = -i * (i - a)
        b += 2
        d = 1 / (numerator * d + b)
        c = b + numerator / c
        fraction *= d * c
        if abs(d * c - 1) < 1e-15:
            break
    return log_front + math.log(fraction)


@kernel
def normal_log_tail(z: float) -> float:
    """log P(|standard normal| >= |z|)."""
    if abs(z) < 30:
        return math.log(math.erfc(abs(z) / math.sqrt(2)))
    return chi2_log_tail(z * z, 1.0)
