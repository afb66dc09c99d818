"""Walk a chain step by step, keeping a bounded number of weighted paths for each row.

Each path splits into a no and a yes, less whatever contradicts a known label. While the paths
fit, that enumerates the chain exactly. Once they do not, they are thinned in one of two ways:

- Keep the heaviest. This is a beam search, for the likeliest sets.
- Keep those above a weight c, and each other with probability weight / c, raised to c, where c
  is such that they just fit. This is the optimal resampling of Fearnhead and Clifford (2003).
  Sums over the paths then estimate sums over all sets without bias, and no set is listed twice.
"""

import math

import numpy as np

from ilf._utils.jit import kernel

#: Log-odds are clipped here, so that no set is impossible.
SUREST = 30.0


@kernel
def walk(
    base: np.ndarray,
    links: np.ndarray,
    opening: np.ndarray,
    steps: np.ndarray,
    known: np.ndarray,
    offsets: np.ndarray,
    is_beam: bool,
    sets: np.ndarray,
    weights: np.ndarray,
    rates: np.ndarray,
    logs: np.ndarray,
) -> None:
    """Fill the last four arrays, which start as zeros. `Chain` describes the first five.

    ``offsets`` are uniform numbers for the resampling, (rows or 1, steps). ``sets`` is (rows,
    width, labels). ``rates`` is each step's P(yes | asked). ``logs`` is (rows, 2): the log
    probability by which to multiply the ``weights``, and that of the heaviest path dropped.
    """
    n_steps = base.shape[1]
    width = weights.shape[1]
    logits = np.zeros((width, n_steps))
    has_yes = np.zeros(width)
    children = np.zeros(2 * width)
    for row in range(len(base)):
        own = sets[row]
        weight = weights[row]
        for q in range(n_steps):
            logits[0, q] = base[row, q]
        weight[0] = 1.0
        has_yes[0] = 0.0
        logs[row, 1] = -math.inf
        n_paths = 1
        last_known = -1
        for q in range(n_steps):
            label = steps[0, q]
            low = steps[1, q]
            cut = steps[2, q]
            value = known[row, label]
            if value >= 0:
                last_known = q

            # 1. Split each path, and drop the children that contradict a known value.
            asked = 1e-300
            said = 0.0
            total = 0.0
            n_children = 0
            for k in range(n_paths):
                no = weight[k]
                yes = 0.0
                if no > 0 and own[k, label] == low:
                    logit = logits[k, q] + opening[q] * (1 - has_yes[k])
                    odds = math.exp(max(min(logit, SUREST), -SUREST))
                    no = weight[k] / (1 + odds)
                    yes = no * odds
                    asked += weight[k]
                    said += yes
                    if value >= cut:
                        no = 0.0
                    elif value >= 0:
                        yes = 0.0
                children[2 * k] = no
                children[2 * k + 1] = yes
                total += no + yes
                n_children += (no > 0) + (yes > 0)
            rates[row, q] = said / asked
            logs[row, 0] += math.log(total)
            for k in range(2 * n_paths):
                children[k] /= total

            # 2. Thin the children until they fit.
            if n_children > width and is_beam:
                dropped = _keep_heaviest(children, 2 * n_paths, width)
                logs[row, 1] = max(logs[row, 1], logs[row, 0] + math.log(dropped))
            elif n_children > width:
                _resample(children, 2 * n_paths, width, offsets[row % len(offsets), q])

            # 3. A path's first child stays in its place, and a second one takes a free place.
            for k in range(n_paths):
                weight[k] = children[2 * k] if children[2 * k] > 0 else children[2 * k + 1]
            free = 0
            n_parents = n_paths
            for k in range(n_parents):
                if children[2 * k + 1] == 0:
                    continue
                place = k
                if children[2 * k] > 0:
                    while weight[free] > 0:
                        free += 1
                    place = free
                    weight[free] = children[2 * k + 1]
                    n_paths = max(n_paths, free + 1)
                    for j in range(own.shape[1]):
                        own[place, j] = own[k, j]
                own[place, label] = cut
                has_yes[place] = 1.0
                for later in range(q + 1, n_steps):
                    logits[place, later] = logits[k, later] + links[q, later]

        # A known label also speaks of the steps before it, which only the finished paths show.
        for q in range(last_known + 1):
            asked = 1e-300
            said = 0.0
            for k in range(n_paths):
                if steps[1, q] <= own[k, steps[0, q]] < steps[3, q]:
                    asked += weight[k]
                    said += weight[k] * (own[k, steps[0, q]] >= steps[2, q])
            rates[row, q] = said / asked


@kernel
def _keep_heaviest(children: np.ndarray, size: int, width: int) -> float:
    """Set all but the heaviest to 0, and give the greatest weight that was dropped."""
    bar = 0.0
    too_high = math.inf
    for k in range(size):
        if bar < children[k] < too_high:
            n_as_heavy = 0
            for other in range(size):
                n_as_heavy += children[other] >= children[k]
            if n_as_heavy >= width:
                bar = children[k]
            else:
                too_high = children[k]
    room = width
    dropped = 0.0
    for k in range(size):
        room -= children[k] > bar
    for k in range(size):
        if children[k] == bar and room > 0:
            room -= 1
        elif children[k] <= bar:
            dropped = max(dropped, children[k])
            children[k] = 0.0
    return dropped


@kernel
def _resample(children: np.ndarray, size: int, width: int, offset: float) -> None:
    """Find the c with Σ min(weight / c, 1) = width, and sample the lighter ones systematically."""
    level = 1 / width
    n_heavy = -1
    while True:
        count = 0
        light = 0.0
        for k in range(size):
            count += children[k] >= level
            light += children[k] * (children[k] < level)
        if count <= n_heavy or count >= width:
            break
        level = min(level, light / (width - count))
        n_heavy = count
    room = width
    gap = offset * level
    for k in range(size):
        if 0 < children[k] < level:
            gap -= children[k]
            children[k] = 0.0
            if gap < 0:
                children[k] = level
                gap = gap + level
        if children[k] > 0:
            room -= 1
            if room < 0:  # only rounding can make one too many
                children[k] = 0.0
