"""What a reader should know before trusting a graph, in plain words."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

from ilf._utils.text import listing
from ilf.factors.doubts import without_borderline
from ilf.factors.findings import pair_index
from ilf.factors.label_counts import FEWEST_ROWS, FEWEST_TOGETHER

if TYPE_CHECKING:
    from ilf.decomposition import Decomposition

_COUNT_TESTS = ("sp-mi", "g", "chi2", "permutation")
#: Features that explain less than this share of a label's log-loss say next to nothing.
_NEXT_TO_NOTHING = 0.01
#: A label's own copy explains more than this share, however rare it is.
_MOST = 0.5


def warnings(d: "Decomposition") -> tuple[str, ...]:
    """What a reader should know before trusting the graph."""
    found = [*d._record.notes, *_about_gaps(d)]
    constant = [label for label in d.too_rare if d.frequencies[label] in (0, 1)]
    if rare := [label for label in d.too_rare if label not in constant]:
        found.append(
            f"Too rare to judge: {listing(rare)}. Standing alone does not show that such a label "
            "is independent."
        )
    if constant:
        found.append(f"Constant in these rows, so nothing can be tested: {listing(constant)}.")
    schema = d._record.labels
    if signed := [n for n, v in zip(d.labels, schema.spellings, strict=True) if v == (-1, 0, 1)]:
        found.append(
            f"Read as three ordered values, -1, 0 and 1: {listing(signed)}. If -1 means unknown, "
            "make it missing, as label_map does."
        )
    # A word of a text may be a label's name too, but then it does not determine that label.
    lone = {factor[0] for factor in d.factors if len(factor) == 1} & set(d.feature_names)
    determined = d.label_fit.index[~(d.label_fit["explained"] < _MOST)]
    if both := [label for label in determined if isinstance(label, str) and label in lone]:
        found.append(
            f"Named as both a label and a feature: {listing(both)}. A label that is also in X "
            "always stands alone."
        )
    if d.settings["correction"] is None and not d._record.is_exact and len(d.labels) > 2:
        n_pairs = len(d.labels) * (len(d.labels) - 1) // 2
        found.append(
            f"The {n_pairs:,} pairs were tested without a correction: chance alone would add about "
            f"{n_pairs * d.settings['alpha']:.2g} edges, and one is enough to merge two factors."
        )
    is_counted = d.settings["test"] in _COUNT_TESTS and not d._record.is_exact
    if is_counted and d.settings.get("binned_features"):
        found.append(
            "This test cuts numeric features into bins, so labels that only share such a feature "
            "can look dependent. The default test does not."
        )
    return tuple(found)


def doubts(d: "Decomposition") -> tuple[str, ...]:
    """Where the factors may be too coarse, or too fine."""
    if d._record.is_exact:
        return ()
    found, alpha = [], d.settings["alpha"]
    firm = without_borderline(d._record.findings, alpha, d.settings["min_effect"])
    if len(firm.factors) > len(d.factors):
        n_marked = int(d.edges["borderline"].sum())
        found.append(
            f"{n_marked:,} of the {len(d.edges):,} edges {'is' if n_marked == 1 else 'are'} "
            f"borderline. The firm ones alone give {len(firm.factors):,} factors."
        )
    if len(d.edges) and d.feature_names and (d.label_fit["explained"] < _NEXT_TO_NOTHING).all():
        found.append("The features hardly predict any label, so the edges are plain co-occurrence.")
    if (between := d.between_factors).p_value <= alpha:
        p = f"= {between.p_value:.2g}" if between.p_value > 1e-300 else "< 1e-300"
        found.append(
            f"Weak dependence remains between the factors (p {p}): {between.n_small:,} of "
            f"{between.n_pairs:,} separated pairs have p < 0.05, and chance would give "
            f"{round(between.n_expected):,}."
        )
    return tuple(found)


def why_not_judged(d: "Decomposition", a: Hashable, b: Hashable) -> str:
    """The end of a sentence about a pair that is not ``judged``."""
    i, j = d._positions([a, b])
    n_rows = d._record.label_counts.together[i, j]
    if n_rows < min(FEWEST_TOGETHER, d.n_rows / 2):
        return f"they are observed together in only {n_rows} of {d.n_rows:,} rows"
    if not d._record.findings.pairs.judged[pair_index(i, j, len(d.labels))]:
        return "no rows that agree on what it was given differ in both labels"
    return f"one of them hardly varies in the {n_rows:,} rows that have both"


def open_pairs(d: "Decomposition") -> np.ndarray:
    """The separated pairs that could not be judged though neither label is rare, (pairs, 2)."""
    ends = np.column_stack(np.triu_indices(len(d.labels), 1))[~d._record.is_judged]
    is_common = d._record.label_counts.rarer >= (1 if d._record.is_exact else FEWEST_ROWS)
    is_apart = np.not_equal(*d._cut.component[ends.T])
    return np.asarray(ends[is_apart & is_common[ends].all(axis=1)])


def _about_gaps(d: "Decomposition") -> list[str]:
    """Missing labels, and pairs that could not be judged."""
    counts, found = d._record.label_counts, []
    if counts.has_gaps:
        share = 1 - counts.observed.mean() / d.n_rows
        found.append(
            f"{f'{share:.0%}' if share >= 0.01 else 'Under 1%'} of the labels are missing. Each "
            "pair uses the rows that have both, which assumes that being missing depends on the "
            "features at most."
        )
    if len(pairs := open_pairs(d)):
        a, b = d._names(pairs[0])
        more = f", nor {len(pairs) - 1:,} more separated pairs" if len(pairs) > 1 else ""
        found.append(
            f"Could not judge {a!r} with {b!r} ({why_not_judged(d, a, b)}){more}. "
            "Being apart does not show that they are independent."
        )
    return found
