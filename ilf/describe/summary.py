"""A whole result in plain words: as the terminal's summary, and as the page's headline."""

import numpy as np

from ilf._utils.text import counted, listing
from ilf.describe import cautions, lines
from ilf.describe.factors import factor_lines
from ilf.describe.sentences import say
from ilf.describe.sizes import modification_sentence, modifications
from ilf.describe.wording import given_in, row_noun
from ilf.factors.result import Names, Result

# These only keep a summary to a screen, and were set by eye.
_MOST_DESCRIBED_FACTORS = 3
_MOST_LINKS = 3
_MOST_MODIFIERS = 5
_LONGEST_LIST = 300
#: A label is called all but determined from this share of its log-loss explained. A convention.
_DETERMINED = 0.8


def summary(result: Result) -> str:
    """The factors and their inside, then the lone labels, the doubts and the warnings."""
    found = [about_data(result)]
    joined = [factor for factor in result.factors if len(factor) > 1]
    for k, factor in enumerate(joined):
        size = counted(len(factor), "label")
        found.append(say("summary.factor", number=k + 1, labels=size, names=_listed(factor)))
        if k < _MOST_DESCRIBED_FACTORS:
            found += [f"  {line}" for line in factor_lines(result, k)]
    links = strongest_links(result, _MOST_LINKS)
    if links:
        found.append(say("summary.links", given=given_in(result)))
        found += [f"  {line}" for line in links]
    found += _modifier_lines(result)
    if result.lone:
        size = counted(len(result.lone), "label")
        found.append(say("summary.lone", labels=size, names=_listed(result.lone)))
    found += _why_no_edge(result)
    if joined and not result.has_inside and result.settings["test"] == "residual":
        found.append(what_is_lacking(result))
    found += [say("summary.doubt", text=note) for note in cautions.doubts(result)]
    found += cautions.warning_lines(result)
    return "\n".join(found)


def about_data(result: Result, with_factors: bool = True) -> str:
    """What the result was found from."""
    record = result.record
    rows = counted(result.n_rows, row_noun(result))
    if record.n_groups:
        rows = say("data.rows_in_groups", rows=rows, groups=counted(record.n_groups, "group"))
    features = counted(len(result.feature_names), "feature")
    return say(
        "summary.start" if with_factors else "data.about",
        labels=counted(len(result.labels), "label"),
        factors=counted(len(result.factors), "factor"),
        rows=rows,
        features=say("data.probabilities") if record.is_given_probabilities else features,
    )


def headline(result: Result) -> str:
    """The result in two sentences, for a reader who does not know the theory."""
    given = given_in(result)
    n_labels = len(result.labels)
    sizes = [len(factor) for factor in result.factors if len(factor) > 1]
    if n_labels == 1:
        return say("headline.one_label")
    if not sizes:
        return " ".join([say("headline.none", given=given, n=n_labels), *_why_no_edge(result)])
    span = f"{sizes[0]:,}" if sizes[0] == sizes[-1] else f"{sizes[-1]:,} to {sizes[0]:,}"
    if result.lone:
        who = say("headline.some", given=given, n_joined=sum(sizes), n=n_labels)
        key = "headline.factors_and_lone"
    else:
        who = say("headline.all", given=given, n=n_labels)
        key = "headline.factors" if sizes[1:] else "headline.one_factor"
    lone = counted(len(result.lone), "lone label")
    return f"{who} {say(key, n=len(result.factors), n_joined=len(sizes), sizes=span, lone=lone)}"


def strongest_links(result: Result, most: int) -> list[str]:
    """The links that were tested given the other labels and have the largest effects.

    Those of a label that means "none of the others" only say so again, and are passed over.
    """
    if not result.has_inside:
        return []
    links = result.links_by_strength
    patterns = result.patterns
    nones = patterns["label"][patterns["kind"] == "none_of_the_others"]
    is_restated = links["source"].isin(nones) | links["target"].isin(nones)
    is_tested = (links["kind"] != "rule") & links.get("given_labels", True)
    tested = links[is_tested & ~is_restated].head(most)
    return [lines.link_size(result, link) for link in tested.to_dict("records")]


def what_is_lacking(result: Result) -> str:
    """Why a result has no links, subgroups and sizes, and how to get them; nothing if it has."""
    if result.has_inside:
        return ""
    if result.settings["test"] != "residual":
        return say("lacks.other_test")
    return say("lacks.version_1" if result.record.label_fit is None else "lacks.classifier")


def _modifier_lines(result: Result) -> list[str]:
    every = modifications(result)
    found = [
        modification_sentence(result, modification, "modifier.named")
        for modification in every[:_MOST_MODIFIERS]
    ]
    if not found:
        return []
    if len(every) > len(found):
        found.append(say("summary.more_modifiers", n=len(every) - len(found)))
    return [say("summary.modifiers", given=given_in(result)), *(f"  {line}" for line in found)]


def _why_no_edge(result: Result) -> list[str]:
    explained = result.label_fit["explained"].drop(list(result.too_rare))
    if len(result.edges) or len(explained) < 2 or not (explained > _DETERMINED).all():
        return []
    return [say("summary.determined", given=given_in(result))]


def _listed(labels: Names) -> str:
    ends = np.cumsum([len(f"{label}, ") for label in labels])
    return listing(labels, max(3, int((ends <= _LONGEST_LIST).sum())), quoted=False)
