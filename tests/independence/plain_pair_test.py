"""The default test of two binary labels in plain NumPy, written from docs/methods.md.

It shares no code with ilf. ``a`` and ``b`` are the labels, ``p_*`` their held-out probabilities,
and ``q_*`` those from a quarter of the rows. ``strata`` holds one feature's stratum of each row,
and ``d`` is how many features the models need.
"""

import numpy as np
from scipy import optimize, stats


def missed(p, q):
    lost = 0.2 * np.sqrt(len(p) / (len(p) + 20_000))
    return p - (1 - lost) * q - lost * p.mean()


def bound(a, b):
    return np.sqrt(np.sum(a**2) * np.sum(b**2))


def allowed(total, variance, G, kappa, r, s, d):
    shared = r**2 if total * r > 0 else 0
    size = G / (1 - kappa) ** 2
    cap = max(0.6, d / 10) ** 2
    added = (0.55 * min(shared, cap) * size) ** 2 + min((0.07 * s**2 * G) ** 2, 0.64 * variance)
    return np.sign(total) * max(abs(total) - 0.4 * shared * size, 0) / np.sqrt(1 + added / variance)


def tail(total, p, c):
    """The two-sided tail of Σ c (y - p), for y drawn as Bernoulli(p)."""
    variance = np.sum(p * (1 - p) * c**2)
    u = max(total * np.sum(p * (1 - p) * (1 - 2 * p) * c**3) / variance**2, -0.99)
    skew_factor = 2 * ((1 + u) * np.log1p(u) - u) / u**2 if abs(u) > 1e-4 else 1
    rough = stats.chi2.sf(total**2 / variance * skew_factor, 1)
    h = np.abs(c).max()
    if rough > 0.002 or variance > 150 or abs(total) * h / variance < 0.5:
        return rough
    c = np.sign(total) * c

    def tilted(t):
        return p * np.exp(t * c) / (1 - p + p * np.exp(t * c))

    t = optimize.brentq(lambda t: c @ (tilted(t) - p) - abs(total), 0, 40 / h)
    K = np.sum(np.log(1 - p + p * np.exp(t * c)) - t * c * p)
    K2 = np.sum(c**2 * tilted(t) * (1 - tilted(t)))
    lattice = np.sqrt(2 * np.pi * K2) * (1 - np.exp(-t * h)) / h
    return min(2 * np.exp(K - t * abs(total)) / max(lattice, 1), 1)


def pair_p_value(a, b, p_a, p_b, q_a, q_b, strata, d):
    e_a = a - p_a
    e_b = b - p_b
    v_a = p_a * (1 - p_a)
    v_b = p_b * (1 - p_b)
    variances = v_a * v_b
    m_a = missed(p_a, q_a)
    m_b = missed(p_b, q_b)
    r = np.corrcoef(p_a, p_b)[0, 1]
    G = bound(m_a, m_b)
    learned = bound(p_a - p_a.mean(), p_b - p_b.mean())
    kappa = min(G / learned, 0.65)
    s = min(learned / np.sqrt(v_a.sum() * v_b.sum()), 2.5)

    total = allowed(e_a @ e_b, max(v_a @ e_b**2, v_b @ e_a**2), G, kappa, r, s, d)
    overall = max(tail(total, p_a, e_b), tail(total, p_b, e_a))
    if variances.sum() < 2:
        return overall

    squares = []
    for rows in (strata == stratum for stratum in np.unique(strata)):
        products = e_a[rows] * e_b[rows]
        variance = max(np.sum(products**2), variances[rows].sum())
        offset = e_a[rows].sum() * e_b[rows].sum() / rows.sum()
        own = bound(m_a[rows], m_b[rows])
        share = own / G
        total = allowed(products.sum() - offset, variance * share, own, kappa, r, s, d)
        if rows.sum() >= 2 and variance >= 0.02:
            squares.append(min(total**2, products.sum() ** 2) / variance)
    changing_sign = stats.chi2.sf(sum(squares), len(squares)) / 0.2
    return min(overall / 0.8, changing_sign if changing_sign < 0.1 else 1)
