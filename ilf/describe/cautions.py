"""What a reader should know before trusting a graph."""

from collections.abc import Hashable, Iterator

import numpy as np

from ilf._utils.notes import Note
from ilf._utils.text import counted, listing, p_text
from ilf.describe.sentences import say
from ilf.factors.findings import pair_index
from ilf.factors.label_counts import FEWEST_TOGETHER
from ilf.factors.result import Result

#: The sentences for the numbers of `unjudged_reasons`.
UNJUDGED = ("unjudged.seldom", "unjudged.no_freedom", "unjudged.no_power", "unjudged.constant")

_COUNT_TESTS = ("sp-mi", "g", "chi2", "permutation")
#: Features that explain less than this share of a label's log-loss say next to nothing.
_NEXT_TO_NOTHING = 0.01


def warnings(result: Result) -> tuple[Note, ...]:
    """The notes on how the data were read, then what the tests could not do."""
    read = [note if isinstance(note, Note) else Note(note) for note in result.record.notes]
    found = [*_about_pairs(result), *_about_labels(result), *_about_settings(result)]
    return (*read, *(Note(text, is_doubt=True) for text in found))


def warning_lines(result: Result) -> list[str]:
    """`warnings`, each marked as a warning, or as a mere note on what was done."""
    return [
        say("summary.warning" if note.is_doubt else "summary.note", text=note)
        for note in warnings(result)
    ]


def doubts(result: Result) -> tuple[Note, ...]:
    """Where the factors may be too coarse, or too fine."""
    if result.record.is_exact:
        return ()
    return tuple(Note(text, is_doubt=True) for text in _about_factors(result))


def unjudged_reasons(result: Result) -> np.ndarray:
    """For each pair, which of `UNJUDGED` says why, if it was not judged."""
    pairs = np.triu_indices(len(result.labels), 1)
    together = result.record.label_counts.together[pairs]
    is_seldom = together < min(FEWEST_TOGETHER, result.n_rows / 2)
    is_constant = ~result.record.label_counts.can_be_judged[pairs]
    is_default = result.settings["test"] == "residual"
    cases = {
        "unjudged.seldom": is_seldom,
        "unjudged.no_freedom": ~result.record.findings.pairs.judged & (not is_default),
        "unjudged.constant": is_constant,
    }
    numbers = [UNJUDGED.index(key) for key in cases]
    return np.select(list(cases.values()), numbers, UNJUDGED.index("unjudged.no_power"))


def why_not_judged(result: Result, a: Hashable, b: Hashable) -> str:
    """The end of a sentence about a pair that is not ``judged``."""
    i, j = result.positions([a, b])
    key = UNJUDGED[unjudged_reasons(result)[pair_index(i, j, len(result.labels))]]
    return say(key, n_both=result.record.label_counts.together[i, j], n_rows=result.n_rows)


def _about_pairs(result: Result) -> Iterator[str]:
    counts = result.record.label_counts
    if counts.has_gaps:
        share = 1 - counts.observed.mean() / result.n_rows
        yield say("warning.gaps", share=f"{share:.0%}" if share >= 0.01 else "Under 1%")
    n_open = len(result.open_pairs)
    if n_open:
        a, b = result.names(result.open_pairs[0])
        yield say(
            "warning.open_pairs" if n_open > 1 else "warning.open_pair",
            a=repr(a),
            b=repr(b),
            reason=why_not_judged(result, a, b),
            more=counted(n_open - 1, "more separated pair"),
        )


def _about_labels(result: Result) -> Iterator[str]:
    constant = [label for label in result.too_rare if result.frequencies[label] in (0, 1)]
    spellings = zip(result.labels, result.record.labels.spellings, strict=True)
    concerned: dict[str, list[Hashable]] = {
        "warning.too_rare": [label for label in result.too_rare if label not in constant],
        "warning.constant": constant,
        "warning.signed": [label for label, values in spellings if values == (-1, 0, 1)],
    }
    for key, labels in concerned.items():
        if labels:
            yield say(key, labels=listing(labels))


def _about_settings(result: Result) -> Iterator[str]:
    if result.record.is_exact:
        return
    settings = result.settings
    n_pairs = len(result.labels) * (len(result.labels) - 1) // 2
    if settings["correction"] is None and n_pairs > 1:
        yield say("warning.uncorrected", n=n_pairs, n_false=f"{n_pairs * result.alpha:.2g}")
    if settings["test"] in _COUNT_TESTS and settings.get("binned_features"):
        yield say("warning.binned")


def _about_factors(result: Result) -> Iterator[str]:
    n_edges = len(result.edges)
    if result.n_firm_factors > len(result.factors):
        n_borderline = int(result.edges["borderline"].sum())
        yield say(
            "doubt.borderline",
            n=n_borderline,
            n_edges=n_edges,
            are="is" if n_borderline == 1 else "are",
            n_factors=result.n_firm_factors,
        )
    are_idle = (result.label_fit["explained"] < _NEXT_TO_NOTHING).all()
    if n_edges and result.feature_names and are_idle:
        yield say("doubt.idle_features")
    if result.has_weak_dependence:
        between = result.between_factors
        yield say(
            "doubt.weak",
            p=p_text(between.p_value),
            n_small=between.n_small,
            n_pairs=between.n_pairs,
            n_expected=round(between.n_expected),
        )
