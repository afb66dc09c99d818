"""Walk a chain step by step, keeping a bounded number of weighted paths for each row.

Each path splits into a no and a yes, less whatever contradicts a known label. While the paths
fit, that enumerates the chain exactly. Once they do not, they are thinned in one of two ways:

- Keep the heaviest. This is a beam search, for the likeliest sets.
- Keep those above a weight c, and each other with probability weight / c, raised to c, where c
  is such that they just fit. This is optimal resampling. Sums over the paths then estimate sums
  over all sets without bias, and no set is listed twice. A row may have a least c, which applies
  even while its paths fit. Then a row with few likely sets walks few paths.

A path carries the odds of all its later steps, so a step takes no exponential. The loops over the
paths have no branches, so that the compiler vectorises them. Saved models rely on the order of
the paths, since it decides which of them are drawn.

References
----------
Fearnhead and Clifford (2003), "On-line inference for hidden Markov models via particle filters",
Journal of the Royal Statistical Society B 65.
"""

import math

import numpy as np

from ilf._utils.jit import fast_kernel, helper

#: Log-odds are clipped here, so that no set is impossible.
SUREST = 30.0
_MOST_ODDS = math.exp(SUREST)
_LEAST_ODDS = math.exp(-SUREST)
#: Keeps the rate of a step that no path asks at 0.
_TINY = 1e-300


@fast_kernel
def walk(
    base_odds: np.ndarray,
    link_ratios: np.ndarray,
    opening_ratios: np.ndarray,
    steps: np.ndarray,
    known: np.ndarray,
    offsets: np.ndarray,
    uniforms: np.ndarray,
    least_levels: np.ndarray,
    is_beam: bool,
    sets: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    rates: np.ndarray,
    log_total: np.ndarray,
    log_dropped: np.ndarray,
    odds: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Fill the arrays of `Paths`, from the exponentials of a `Chain`'s coefficients.

    ``offsets``, (rows or 1, 2, steps), and ``uniforms``, (steps, width or 0), are the resampling's
    random numbers, and ``least_levels`` are the rows' least c. ``odds``, (width, steps), and
    ``scratch``, (3, width + 1), are working space. Between steps ``no`` holds the paths' weights.
    """
    width, n_steps = odds.shape
    for row in range(len(base_odds)):
        own = sets[row]
        size = sizes[row]
        no = weights[row]
        yes = scratch[0]
        is_asked = scratch[1]
        _copy(base_odds[row], odds[0])
        no[0] = 1.0
        n_paths = 1
        level = 0.0
        last_known = -1
        for q in range(n_steps):
            label = steps[0, q]
            cut = steps[2, q]

            # 1. Split each path. A label's first step is asked of all, and a later one of some.
            is_first = q == 0 or label != steps[0, q - 1]
            for k in range(n_paths):
                yes[k] = odds[k, q]
            for k in range(n_paths):
                is_asked[k] = is_first or own[k, label] == steps[1, q]
            rates[row, q] = _split(no, yes, is_asked, size, opening_ratios[q], n_paths)

            # 2. Drop the children that contradict a known value.
            if known[row, label] >= 0:
                last_known = q
                total = _answer(no, yes, is_asked, known[row, label] >= cut, n_paths)
                log_total[row] += math.log(total)

            # 3. Thin the children until they fit.
            is_crowded = 2 * n_paths > width and _count_from(_TINY, no, yes, n_paths) > width
            if is_beam and is_crowded:
                dropped = log_total[row] + math.log(_keep_heaviest(no, yes, n_paths))
                log_dropped[row] = dropped if dropped > log_dropped[row] else log_dropped[row]
            elif not is_beam:
                level = _resampling_level(no, yes, n_paths, level) if is_crowded else 0.0
                level = level if level > least_levels[row] else least_levels[row]
                if level > 0:
                    offset = offsets[row % len(offsets), 0, q]
                    shift = offsets[row % len(offsets), 1, q]
                    _lay_out(no, yes, n_paths, level, offset, scratch[2])
                    _resample(no, yes, n_paths, level, scratch[2], uniforms[q], shift)

            # 4. A path's first child stays in its place, and a second one takes a free place.
            free = 0
            n_parents = n_paths
            for k in range(n_parents):
                if yes[k] == 0:
                    continue
                place = k
                if no[k] > 0:
                    while free < width and (no[free] > 0 or (free < n_parents and yes[free] > 0)):
                        free += 1
                    if free == width:  # only rounding can make one too many
                        continue
                    place = free
                    n_paths += place == n_paths
                    _copy(own[k], own[place])
                    _copy(odds[k, q + 1 :], odds[place, q + 1 :])
                no[place] = yes[k]
                own[place, label] = cut
                size[place] = size[k] + 1
                _multiply(odds[place, q + 1 :], link_ratios[q, q + 1 :])

        # A known label also speaks of the steps before it, which only the finished paths show.
        for q in range(last_known + 1):
            asked = _TINY
            said = 0.0
            for k in range(n_paths):
                if steps[1, q] <= own[k, steps[0, q]] < steps[3, q]:
                    asked += no[k]
                    said += no[k] * (own[k, steps[0, q]] >= steps[2, q])
            rates[row, q] = said / asked


@fast_kernel
def add_by_size(
    sets: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    by_size: np.ndarray,
    by_size_and_label: np.ndarray,
) -> None:
    """Add finished `Paths` to the arrays of a `SizeTable`."""
    for row in range(len(sets)):
        for k in range(weights.shape[1]):
            weight = weights[row, k]
            if weight > 0:
                by_size[row, sizes[row, k]] += weight
                totals = by_size_and_label[row, sizes[row, k]]
                for label in range(len(totals)):
                    totals[label] += weight * sets[row, k, label]


@helper
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for j in range(len(source)):
        target[j] = source[j]


@helper
def _multiply(values: np.ndarray, factors: np.ndarray) -> None:
    for j in range(len(values)):
        values[j] *= factors[j]


@helper
def _split(
    no: np.ndarray, yes: np.ndarray, is_asked: np.ndarray, size: np.ndarray, opening: float, n: int
) -> float:
    """From the paths' weights in ``no`` and odds in ``yes``. It gives P(yes | asked)."""
    asked = _TINY
    said = 0.0
    for k in range(n):
        odds = yes[k] * (opening if size[k] == 0 else 1.0)
        odds = odds if odds < _MOST_ODDS else _MOST_ODDS
        odds = odds if odds > _LEAST_ODDS else _LEAST_ODDS
        odds *= is_asked[k]
        asked += no[k] * is_asked[k]
        weight = no[k] / (1 + odds)
        no[k] = weight
        yes[k] = weight * odds
        said += weight * odds
    return said / asked


@helper
def _answer(no: np.ndarray, yes: np.ndarray, is_asked: np.ndarray, is_yes: bool, n: int) -> float:
    """Keep the children with this answer, and scale them to sum to 1. It gives their total."""
    total = 0.0
    for k in range(n):
        no[k] *= 1 - is_asked[k] * is_yes
        yes[k] *= is_yes
        total += no[k] + yes[k]
    for k in range(n):
        no[k] /= total
        yes[k] /= total
    return total


@helper
def _count_from(bar: float, no: np.ndarray, yes: np.ndarray, n: int) -> int:
    """How many children weigh at least so much."""
    count = 0
    for k in range(n):
        count += int(no[k] >= bar) + int(yes[k] >= bar)
    return count


@helper
def _if_under(bar: float, weight: float) -> float:
    return weight if weight < bar else 0.0


@helper
def _keep_heaviest(no: np.ndarray, yes: np.ndarray, n: int) -> float:
    """Set all but the heaviest children to 0, and give the greatest weight that was dropped."""
    width = len(no)
    bar = 0.0
    too_high = math.inf
    for child in range(2 * n):
        weight = yes[child // 2] if child % 2 else no[child // 2]
        if bar < weight < too_high:
            if _count_from(weight, no, yes, n) >= width:
                bar = weight
            else:
                too_high = weight
    room = width - _count_from(too_high, no, yes, n)
    dropped = 0.0
    for child in range(2 * n):
        side = yes if child % 2 else no
        weight = side[child // 2]
        if weight == bar and room > 0:
            room -= 1
        elif weight <= bar:
            dropped = weight if weight > dropped else dropped
            side[child // 2] = 0.0
    return dropped


@helper
def _resampling_level(no: np.ndarray, yes: np.ndarray, n: int, guess: float) -> float:
    """The c with Σ min(weight, c) = c · width, by Newton's method.

    The sum is concave and piecewise linear, so the steps come down to c and then stop.
    """
    width = len(no)
    level = guess if _count_from(guess, no, yes, n) < width else 1 / width
    is_above = False
    while True:
        n_heavy = 0
        light = 0.0
        for k in range(n):
            n_heavy += int(no[k] >= level) + int(yes[k] >= level)
            light += _if_under(level, no[k]) + _if_under(level, yes[k])
        if n_heavy >= width or (is_above and light / (width - n_heavy) >= level):
            return level
        level = light / (width - n_heavy)
        is_above = True


@helper
def _lay_out(
    no: np.ndarray, yes: np.ndarray, n: int, level: float, offset: float, ends: np.ndarray
) -> None:
    """Lay the paths' light children end to end from -offset, in units of the level."""
    for k in range(n):
        ends[k + 1] = (_if_under(level, no[k]) + _if_under(level, yes[k])) / level
    end = -offset
    ends[0] = end
    for k in range(n):
        end += ends[k + 1]
        ends[k + 1] = end


@helper
def _resample(
    no: np.ndarray,
    yes: np.ndarray,
    n: int,
    level: float,
    ends: np.ndarray,
    uniforms: np.ndarray,
    shift: float,
) -> None:
    """A path keeps as many light children as they cover whole numbers: systematic sampling.

    Say they weigh a and b levels. Where one is kept, it is the yes with probability
    min(b, 1 - a) / min(a + b, 2 - a - b), so that in all the yes is kept with probability b.
    Each path has its own uniform number for that, or paths of equal weight would answer alike.
    Without ``uniforms``, the child that covers the whole number is kept.
    """
    for k in range(n):
        a = _if_under(level, no[k]) / level
        b = _if_under(level, yes[k]) / level
        n_kept = np.ceil(ends[k + 1]) - np.ceil(ends[k])
        if len(uniforms):
            uniform = uniforms[k] + shift - np.floor(uniforms[k] + shift)
            prefers_yes = uniform * (a + b) < b if a + b < 1 else uniform * (2 - a - b) < 1 - a
        else:
            prefers_yes = np.ceil(ends[k] + a) == np.ceil(ends[k])
        drawn_no = level if n_kept > prefers_yes else 0.0
        drawn_yes = level if n_kept > 1 - prefers_yes else 0.0
        no[k] = drawn_no if a > 0 else no[k]
        yes[k] = drawn_yes if b > 0 else yes[k]
