"""One label in a few words."""

from collections.abc import Hashable

from ilf._utils.text import counted, listing
from ilf.data.label_values import is_on_off
from ilf.describe.sentences import say
from ilf.describe.wording import is_cut, percent, value_text, values_of
from ilf.factors.result import Result


def frequency_words(result: Result, label: Hashable) -> str:
    """How often a label is on, or which values it takes."""
    j = result.position[label]
    n_known = int(result.record.label_counts.observed[j])
    share = say(
        "label.share_known" if n_known < result.n_rows else "label.share",
        share=percent(result.frequencies.iloc[j]),
        rows=counted(n_known, "row"),
    )
    values = values_of(result, label)
    if is_on_off(values):
        return share
    texts = list(map(value_text, values))
    if len(texts) == 2:
        return say("label.two_values", off=texts[0], on=texts[1], share=share)
    key = "label.ranges" if is_cut(result, label) else "label.values"
    kind = result.record.labels.kinds[j]
    return say(key, kind=kind, values=listing(texts, quoted=False), share=share)


def doubts_about_lone(result: Result) -> dict[Hashable, str]:
    """The lone labels that may stand alone only for want of rows, each with the reason."""
    in_open_pairs = set(result.names(result.open_pairs.ravel()))
    unjudged = [label for label in result.lone if label in in_open_pairs]
    too_rare = dict.fromkeys(result.too_rare, say("label.too_rare"))
    return too_rare | dict.fromkeys(unjudged, say("label.unjudged"))
