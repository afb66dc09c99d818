"""The one table of sentences. Python fills in their fields, and so does the page's script.

A field is ``{name}``, or ``{given.name}`` for a phrase of `Given`. It has no format of its own:
numbers and names arrive as `wording` writes them, and whole numbers get their commas here.
"""

from numbers import Integral
from typing import NamedTuple


class Given(NamedTuple):
    """The phrases that say what the labels were conditioned on."""

    alone: str
    with_labels: str
    once: str
    predict: str
    expected: str
    ignored: str
    and_labels: str


GIVEN = {
    "features": Given(
        alone="given the features",
        with_labels="given the features and the other labels",
        once="Once the features are known",
        predict="the features predict",
        expected="expected from the features",
        ignored="features ignored",
        and_labels="given the features and",
    ),
    "probabilities": Given(
        alone="given the model's probabilities",
        with_labels="given the model's probabilities and the other labels",
        once="Once the model's probabilities are known",
        predict="the model predicts",
        expected="expected from the model",
        ignored="model ignored",
        and_labels="given the model's probabilities and",
    ),
    "nothing": Given(
        alone="with nothing given",
        with_labels="given the other labels",
        once="With no features to go by",
        predict="chance predicts",
        expected="expected by chance",
        ignored="nothing given",
        and_labels="given",
    ),
}

_SUMMARY = {
    "data.rows_in_groups": "{rows} in {groups}",
    "data.probabilities": "a model's probabilities: an edge is dependence that this model misses",
    "data.about": "{labels}, from {rows} and {features}.",
    "summary.start": "{labels} in {factors}, from {rows} and {features}.",
    "summary.factor": "Factor {number} ({labels}): {names}",
    "summary.links": "Strongest direct links, {given.with_labels}:",
    "summary.modifiers": "Odds ratios that change with a feature, {given.alone}, with 95% "
    "intervals:",
    "summary.more_modifiers": "The modifiers hold {n} more.",
    "summary.lone": "On their own ({labels}): {names}",
    "summary.doubt": "Doubt: {text}",
    "summary.note": "Note: {text}",
    "summary.warning": "Warning: {text}",
    "summary.determined": "The labels are all but determined: {given.predict} each one that is "
    "common enough to judge, which leaves next to nothing for two to share.",
    "headline.one_label": "There is only one label, so there is nothing for it to depend on.",
    "headline.none": "{given.once}, no dependence was found among the {n} labels: each stands "
    "alone.",
    "headline.all": "{given.once}, all {n} labels still depend on others.",
    "headline.some": "{given.once}, {n_joined} of the {n} labels still depend on others.",
    "headline.one_factor": "They form one factor.",
    "headline.factors": "They form {n} factors of {sizes} labels.",
    "headline.factors_and_lone": "That makes {n} factors: {n_joined} with {sizes} labels, and "
    "{lone}.",
    "headline.at_level": "At alpha = {alpha}: {headline}",
    "card.cause": "What holds it together",
    "card.inside": "Inside factor {number}",
    "card.link": "Strongest direct link, {given.with_labels}",
    "card.modifier": "An odds ratio that changes with a feature, {given.alone}",
    "card.misses": "Apart, but nearest to an edge",
    "lacks.crosstabs": "This result has no tables of values: they need the default test, and files "
    "of format versions 1 and 2 do not hold them. Decompose the data again for them.",
    "lacks.other_test": "This result has no direct links, subgroups or odds ratios: they need the "
    "label models of the default test. Decompose with that.",
    "lacks.version_1": "This result has no direct links, subgroups or odds ratios: it was saved in "
    "format version 1. Decompose the data again for them.",
    "lacks.classifier": "Direct links, subgroups and odds ratios were not measured, since a "
    "classifier has no use for them. Decompose the data for them.",
}

_FACTOR = {
    "factor.hub": "{label} is in {n} of its {n_links} direct links.",
    "factor.triple": "{labels} depend as three: how two of them go together changes with the "
    "third.",
    "factor.few_links": "Its {edges} come down to {links}.",
    "factor.subgroups": "It has {subgroups}:",
    "factor.subgroups_hold": "It has {subgroups}, which hold {share} of its dependence:",
    "factor.subgroups_hold_rest": "It has {subgroups}, which hold {share} of the remaining "
    "dependence:",
    "factor.subgroups_crowded": "It has {subgroups}, whose labels go together more than the rest "
    "do:",
    "factor.subgroups_beyond": "It has {subgroups} beyond that tendency:",
    "factor.subgroups_such_as": "It has {subgroups}, such as {examples}.",
    "factor.smaller_subgroups": "and {n} smaller ones",
    "factor.more_patterns": "The patterns hold {n} more.",
    "factor.sets": "Commonest label sets, of {n} seen in {rows}",
    "factor.rare_sets": "No label set is common: {n} were seen in {rows}",
    "factor.no_complete_row": "No row has all of these labels known",
    "factor.stays": "Without it, the other {n} still make one factor.",
    "factor.falls_apart": "Without it, the rest fall apart into {parts}.",
    "pattern.same": "{labels} are the same in every row, and on in {rows}.",
    "pattern.exclusive": "{labels} exclude each other: {rows} have one of them, and none has two.",
    "pattern.exactly_one": "Every row has exactly one of {labels}, as if they were one label's "
    "values.",
    "pattern.mostly_one": "Most rows ({share}) have exactly one of {labels}.",
    "pattern.implies": "{label} implies {labels}, in all of its {rows}.",
    "pattern.none": '{label} means "none of {labels}".',
    "pattern.none_but_for_slips": '{label} means "none of {labels}" (in {share} of {rows}).',
    "pattern.mostly_none": '{label} mostly means "none of {labels}" (in {share} of {rows}).',
    "pattern.tendency": "One shared tendency explains {share} of the dependence among {n} labels. "
    "It shows most in {a} and {b}, and may be a missing feature.",
    "pattern.plain_tendency": "One shared tendency explains {share} of the dependence among {n} "
    "labels: rows with one of them tend to have the others too. It shows most in {a} and {b}, and "
    "may be a missing feature.",
}

_LINE = {
    "edge": "{a} and {b} {relation} ({numbers}).",
    "edge.dag": "{a} and {b} are adjacent in the DAG, or have a child in common.",
    "edge.groups": "Taken as groups, ({first}) and ({second}) {relation} ({numbers}). No pair "
    "shows it alone; {a} and {b} come closest.",
    "edge.triple": "{a} and {b} depend on each other {given.and_labels} {c}, in a way that changes "
    "with {c} ({numbers}).",
    "edge.borderline": "This edge is borderline.",
    "edge.more": "occur together more often than {given.predict}",
    "edge.less": "occur together less often than {given.predict}",
    "edge.rise": "rise together, {given.alone}",
    "edge.fall": "move in opposite directions, {given.alone}",
    "edge.unsigned": "depend on each other {given.alone}",
    "edge.values": "depend on each other {given.alone}, with {a} and {b} going together",
    "edge.witness": "{relation}, once {labels} are known too",
    "edge.modifier": "{relation}, with a sign that changes with {feature}",
    "link.tested": "They are linked directly: they still depend once the other labels are known "
    "too ({numbers}).",
    "link.by_edge": "They count as linked directly, since no other label could account for their "
    "edge. Only that edge was measured.",
    "link.rule": "They are linked directly, by an exact pattern.",
    "link.effect": "{a} and {b}: {relation}, effect {effect}.",
    "link.ratio": "{a} and {b}: {relation}, effect {effect}, odds ratio {size}.",
    "numbers.effect": "effect {effect}",
    "numbers.stability_of_edge": "an edge in {share} of resamples",
    "numbers.stability_of_factor": "in one factor in {share} of resamples",
    "size.interval": "{ratio} (95% interval {low} to {high})",
    "size.short": "{ratio} ({low} to {high})",
    "size.at_least": "at least {low}",
    "size.at_most": "at most {high}",
    "size.ratio": "The odds ratio of {a} and {b}, {condition}, is {size}.",
    "size.steps_of_one": "Each step up in {a} multiplies the odds of {b}, {condition}, by {size}.",
    "size.steps_of_both": "Each step up in {a} multiplies the odds of a step up in {b}, "
    "{condition}, by {size}.",
    "size.ranges": "A step in {label} is from one of its ranges to the next: {ranges}.",
    "size.per_step": "{size} per step",
    "size.unknown": "not estimated",
    "size.counts": "They are together in {rows}, against {expected} {given.expected}.",
    "values.caption": "The {row}s observed, and {given.expected}. The odds ratios are "
    "{given.alone}, against {a} and {b}.",
    "values.cell": "{a} with {b} ({observed} against {expected})",
    "values.extremes": "Against the {row}s {given.expected}, the clearest excess is of {most}, "
    "and the clearest lack of {least}.",
    "values.ratios": "The odds ratios of {b} against {first}, {given.alone}, with 95% intervals: "
    "{ratios}.",
    "modifier.level": "{size} at {level}",
    "modifier.of_pair": "Their odds ratio, {given.alone}, changes with {feature} ({p}): {levels}.",
    "modifier.named": "{a} and {b}, with {feature} ({p}): {levels}.",
    "relation.more": "more often together",
    "relation.less": "less often together",
    "relation.rise": "rise together",
    "relation.fall": "one rises as the other falls",
    "relation.varies": "dependent, with no one sign",
    "relation.untested": "dependent",
    "relation.block": "between two groups of labels",
    "remark.borderline": "borderline",
    "remark.values": "{a} goes with {b}",
    "remark.dag": "joined by the DAG, with no test of their own",
    "remark.by_edge": "numbers of their edge, not given all the other labels",
    "remark.rule": "follows from an exact pattern",
    "remark.groups": "between the groups ({first}) and ({second})",
    "remark.triple": "given the label {label}, with which it changes",
    "remark.witness": "also given {labels}",
    "remark.modifier": "changes with {feature}",
    "gone": "The edge {groups} is not drawn at this level: {reason}.",
    "gone.needless": "other edges already join the two groups, so it is not needed",
    "gone.above_alpha": "its {p} is above alpha",
    "gone.fallen_apart": "one of its groups has fallen apart, and the test was of that group as a "
    "whole",
}

_PAIR = {
    "pair.same_label": "{a} is one label, so it is in its own factor.",
    "pair.together": "{a} and {b} are together in one factor:",
    "pair.together_through": "{a} and {b} are together in one factor, through {labels}:",
    "pair.apart": "{a} and {b} are apart, in different factors: no chain of edges joins them.",
    "pair.open": "{a} and {b} are in different factors, but were not judged.",
    "pair.too_rare": "Too rare to judge: {labels}. This does not show independence.",
    "pair.may_remain": "Dependence too weak to show in {rows} may remain.",
    "pair.correlation": "Their plain correlation, {given.ignored}, is {correlation}.",
    "pair.correlation_of_ranges": "The plain correlation of their ranges, {given.ignored}, is "
    "{correlation}.",
    "pair.shared_features": "They both depend on {features}.",
    "way.through": "At alpha = {alpha}, no direct link shows once the other labels are known: they "
    "depend through {labels}.",
    "way.spread": "At alpha = {alpha}, no direct link shows once the other labels are known, nor a "
    "chain of links: their dependence is spread over many labels.",
    "way.tendency": "At alpha = {alpha}, no direct link shows once the other labels are known: "
    "they share the tendency of the whole factor.",
    "way.tendency_through": "At alpha = {alpha}, no direct link shows once the other labels are "
    "known: they share the tendency of the whole factor, and are linked through {labels}.",
    "test.not_judged": "The test could not judge this pair: {reason}. This does not show "
    "independence.",
    "test.not_made": "They had no test of their own.",
    "test.not_in_page": "The page holds the {n} tests with the smallest p-values, and theirs is "
    "not among them.",
    "test.small_effect": "They are dependent {condition} ({numbers}), but the effect is below "
    "min_effect = {min_effect}.",
    "test.strict_level": "They are dependent {condition} ({numbers}), but an edge here needs an "
    "adjusted p of at most {alpha}.",
    "test.only_link": "They have no edge of their own {condition} ({numbers}): their link shows "
    "only once the other labels are known.",
    "test.lead": "Their own test, {condition}, falls short once the number of pairs is allowed for "
    "({numbers}; alpha = {alpha}).",
    "test.nothing": "Their own test found no dependence {condition} ({numbers}; alpha = {alpha}).",
    "unjudged.seldom": "they are observed together in only {n_both} of {n_rows} rows",
    "unjudged.no_freedom": "no rows that agree on what it was given differ in both labels",
    "unjudged.no_power": "groups, weights or blank features leave too few independent rows",
    "unjudged.constant": "one of them hardly varies in the {n_both} rows that have both",
}

_LABEL = {
    "label.share": "in {share} of rows",
    "label.share_known": "in {share} of the {rows} where it is known",
    "label.two_values": "is {on}, not {off}, {share}",
    "label.values": "takes the values {values}, and is off the commonest {share}",
    "label.ranges": "is a {kind}, in the ranges {values}, and is off the commonest {share}",
    "label.fit": "predicted with AUC {auc}",
    "label.lone": "on its own",
    "label.lone_but": "on its own, but {doubt}",
    "label.in_factor": "factor {number}",
    "label.in_subgroup": "factor {number}, subgroup {subgroup}",
    "label.too_rare": "too rare to judge",
    "label.unjudged": "not judged against every label",
    "label.unjudged_against": "Could not be judged against {labels}.",
}

_CAUTIONS = {
    "warning.gaps": "{share} of the labels are missing. Each pair uses the rows that have both, "
    "which assumes that being missing depends on the features at most.",
    "warning.open_pair": "Could not judge {a} with {b} ({reason}). Being apart does not show that "
    "they are independent.",
    "warning.open_pairs": "Could not judge {a} with {b} ({reason}), nor {more}. Being apart does "
    "not show that they are independent.",
    "warning.too_rare": "Too rare to judge: {labels}. Standing alone does not show that such a "
    "label is independent.",
    "warning.constant": "Constant in these rows, so nothing can be tested: {labels}.",
    "warning.signed": "Read as three ordered values, -1, 0 and 1: {labels}. If -1 means unknown, "
    "make it missing, as label_map does.",
    "warning.uncorrected": "The {n} pairs were tested without a correction: chance alone would add "
    "about {n_false} edges, and one is enough to merge two factors.",
    "warning.binned": "This test cuts numeric features into bins, so labels that only share such a "
    "feature can look dependent. The default test does not.",
    "doubt.borderline": "{n} of the {n_edges} edges {are} borderline. The firm ones alone give "
    "{n_factors} factors.",
    "doubt.idle_features": "The features hardly predict any label, so the edges are plain "
    "co-occurrence.",
    "doubt.weak": "Weak dependence remains between the factors ({p}): {n_small} of {n_pairs} "
    "separated pairs have p < 0.05, and chance would give {n_expected}.",
}

_KEY = {
    "key.edges": "Edges: pairs that depend on each other, {given.alone}.",
    "key.links": "{links}, in place of {edges}: the pairs that still depend, {given.with_labels}.",
    "key.some_links": "{factors}: {links} Other factors: every edge.",
    "key.by_edges": "{factors}: drawn by edges, which are fewer than the {n} links.",
    "key.left_out": 'Not drawn: {lines} of the label that means "none of the others".',
    "key.subgroups": "Subgroups gather the most closely related labels of a factor.",
    "key.borderline": "borderline: other rows may not show it",
    "key.open_pair": "Could not judge 1 pair in different factors ({example}): apart does not mean "
    "independent there.",
    "key.open_pairs": "Could not judge {n} pairs in different factors (such as {example}): apart "
    "does not mean independent there.",
    "key.weak": "Weak dependence remains between the factors. Nearest to an edge: {pairs}.",
    "key.unnamed": "No room for {names} at this size: zoom in, or point at a dot.",
    "key.tree": "Within a factor, labels that join further left depend more. A loss stands between "
    "the two sides of its split: the held-out log-likelihood, in nats a row, that parting them "
    "gives up.",
    "key.tree_rows": "A factor of over {n} labels has a row for each subgroup.",
    "key.more_factors": "Not shown: {factors}.",
    "key.lone": "On their own",
    "key.commonest_lone": "On their own: the {n} commonest of {n_lone}",
    "key.strongest_labels": "The {n} of {n_labels} labels with the strongest {measure} are shown.",
    "key.crosstab": "Each cell has the observed {row}s and, below, those {given.expected}.",
    "key.shades": "Blue is more than expected, and orange is fewer.",
    "key.fewer": "{n} times fewer",
    "key.more": "{n} times more than expected",
    "key.no_crosstab": "The page holds the tables of values of the {n} pairs with the smallest "
    "p-values, and theirs is not among them.",
    "key.dependence": "Dependence, {given.alone}",
    "key.correlation": "Correlation, {given.ignored}",
}

_CHECK = {
    "check.ok": "No dependence was found between the factors of the {method} rule.",
    "check.missed": "The {method} rule missed {links}:",
    "check.violation": "{a} and {b} are in different factors, but depend on each other "
    "{given.alone} ({p}).",
    "check.violation_given": "{a} and {b} are in different factors, but depend on each other "
    "{given.and_labels} {others} ({p}).",
    "check.cause": "Either its assumption, {assumption}, fails here, or its tests were too weak.",
    "check.advice": "Use method='sequential', which assumes nothing.",
    "check.advice_with_test": "Use method='sequential', which assumes nothing, with the {test} "
    "test.",
}

SENTENCES = _SUMMARY | _FACTOR | _LINE | _PAIR | _LABEL | _CAUTIONS | _KEY | _CHECK


def say(key: str, **fields: object) -> str:
    """A sentence of the table, with its fields filled in."""
    texts = {
        name: f"{int(value):,}" if isinstance(value, Integral) else value
        for name, value in fields.items()
    }
    return SENTENCES[key].format(**texts)
