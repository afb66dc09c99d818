"""What a reader should know before trusting a graph, in plain words."""

from collections.abc import Hashable

from ilf._utils.notes import Note
from ilf._utils.text import listing
from ilf.factors.doubts import without_borderline
from ilf.factors.findings import pair_index
from ilf.factors.label_counts import FEWEST_TOGETHER
from ilf.factors.result import Result

_COUNT_TESTS = ("sp-mi", "g", "chi2", "permutation")
#: Features that explain less than this share of a label's log-loss say next to nothing.
_NEXT_TO_NOTHING = 0.01
#: A label's own copy explains more than this share, however rare it is.
_MOST = 0.5


def warnings(result: Result) -> tuple[Note, ...]:
    """What a reader should know before trusting the graph."""
    found = [*result.record.notes, *_about_gaps(result)]
    constant = [label for label in result.too_rare if result.frequencies[label] in (0, 1)]
    if rare := [label for label in result.too_rare if label not in constant]:
        found.append(
            f"Too rare to judge: {listing(rare)}. Standing alone does not show that such a label "
            "is independent."
        )
    if constant:
        found.append(f"Constant in these rows, so nothing can be tested: {listing(constant)}.")
    schema = result.record.labels
    if signed := [
        n for n, v in zip(result.labels, schema.spellings, strict=True) if v == (-1, 0, 1)
    ]:
        found.append(
            f"Read as three ordered values, -1, 0 and 1: {listing(signed)}. If -1 means unknown, "
            "make it missing, as label_map does."
        )
    # A word of a text may be a label's name too, but then it does not determine that label.
    lone = {factor[0] for factor in result.factors if len(factor) == 1} & set(result.feature_names)
    determined = result.label_fit.index[~(result.label_fit["explained"] < _MOST)]
    if both := [label for label in determined if isinstance(label, str) and label in lone]:
        found.append(
            f"Named as both a label and a feature: {listing(both)}. A label that is also in X "
            "always stands alone."
        )
    if (
        result.settings["correction"] is None
        and not result.record.is_exact
        and len(result.labels) > 2
    ):
        n_pairs = len(result.labels) * (len(result.labels) - 1) // 2
        found.append(
            f"The {n_pairs:,} pairs were tested without a correction: chance alone would add about "
            f"{n_pairs * result.alpha:.2g} edges, and one is enough to merge two factors."
        )
    is_counted = result.settings["test"] in _COUNT_TESTS and not result.record.is_exact
    if is_counted and result.settings.get("binned_features"):
        found.append(
            "This test cuts numeric features into bins, so labels that only share such a feature "
            "can look dependent. The default test does not."
        )
    return tuple(text if isinstance(text, Note) else Note(text, is_doubt=True) for text in found)


def doubts(result: Result) -> tuple[Note, ...]:
    """Where the factors may be too coarse, or too fine."""
    if result.record.is_exact:
        return ()
    found, alpha = [], result.settings["alpha"]
    firm = without_borderline(result.record.findings, alpha, result.settings["min_effect"])
    if len(firm.factors) > len(result.factors):
        n_marked = int(result.edges["borderline"].sum())
        found.append(
            f"{n_marked:,} of the {len(result.edges):,} edges {'is' if n_marked == 1 else 'are'} "
            f"borderline. The firm ones alone give {len(firm.factors):,} factors."
        )
    if (
        len(result.edges)
        and result.feature_names
        and (result.label_fit["explained"] < _NEXT_TO_NOTHING).all()
    ):
        found.append("The features hardly predict any label, so the edges are plain co-occurrence.")
    if (between := result.between_factors).p_value <= alpha:
        p = f"= {between.p_value:.2g}" if between.p_value > 1e-300 else "< 1e-300"
        found.append(
            f"Weak dependence remains between the factors (p {p}): {between.n_small:,} of "
            f"{between.n_pairs:,} separated pairs have p < 0.05, and chance would give "
            f"{round(between.n_expected):,}."
        )
    return tuple(text if isinstance(text, Note) else Note(text, is_doubt=True) for text in found)


def why_not_judged(result: Result, a: Hashable, b: Hashable) -> str:
    """The end of a sentence about a pair that is not ``judged``."""
    i, j = result.positions([a, b])
    n_rows = result.record.label_counts.together[i, j]
    if n_rows < min(FEWEST_TOGETHER, result.n_rows / 2):
        return f"they are observed together in only {n_rows} of {result.n_rows:,} rows"
    if not result.record.findings.pairs.judged[pair_index(i, j, len(result.labels))]:
        return "no rows that agree on what it was given differ in both labels"
    return f"one of them hardly varies in the {n_rows:,} rows that have both"


def _about_gaps(result: Result) -> list[str]:
    """Missing labels, and pairs that could not be judged."""
    counts, found = result.record.label_counts, []
    if counts.has_gaps:
        share = 1 - counts.observed.mean() / result.n_rows
        found.append(
            f"{f'{share:.0%}' if share >= 0.01 else 'Under 1%'} of the labels are missing. Each "
            "pair uses the rows that have both, which assumes that being missing depends on the "
            "features at most."
        )
    if len(pairs := result.open_pairs):
        a, b = result.names(pairs[0])
        more = f", nor {len(pairs) - 1:,} more separated pairs" if len(pairs) > 1 else ""
        found.append(
            f"Could not judge {a!r} with {b!r} ({why_not_judged(result, a, b)}){more}. "
            "Being apart does not show that they are independent."
        )
    return found
