"""From a `Sample` to a `Record`: bind the backend, apply the rule, and record the result."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError, check_choice, warn
from ilf._utils.parallel import Workers, one_thread
from ilf._utils.settings import check_effect, check_level, check_whole
from ilf.boundaries.searches import BOUNDARY_SEARCHES
from ilf.data.duplicates import without_duplicates
from ilf.data.folds import shuffled_rows
from ilf.data.label_sets import label_sets, with_gaps
from ilf.data.sample import Sample
from ilf.factors.context import RuleContext, Settings
from ilf.factors.corrections import CORRECTIONS
from ilf.factors.doubts import label_fit
from ilf.factors.exhaustive import check_search_size
from ilf.factors.findings import Findings, pair_index
from ilf.factors.inside.measuring import Inside, edge_matrix, look_inside
from ilf.factors.record import Record
from ilf.factors.repeats import needs_repeats, with_repeated_fits
from ilf.factors.rules import RULES
from ilf.independence import IndependenceTest, ResidualTest
from ilf.marginals import Marginals
from ilf.marginals.drift import drift_notes

#: Enough rows to keep most of the power, and few enough that resamples differ.
_RESAMPLED_SHARE = 0.8


def find_factors(
    sample: Sample,
    settings: Settings,
    workers: Workers,
    marginals: Marginals | None = None,
    inside: bool = True,
) -> Record:
    """Decompose a sample.

    ``marginals``, of its columns in name order, spare the default a fit. The sample must then be
    one that `rows_to_test` gave, and they are not cross-fitted again.

    The factors' inside is measured from the default test's label models. With ``inside=False``
    that is put off until `Record.measured`.
    """
    check_settings(settings)
    if settings.method == "exhaustive":
        check_search_size(sample.n_labels, settings.max_witness_size)
    if marginals is None:
        sample = rows_to_test(sample, settings)
    ordered, original = sample.in_name_order()
    context = RuleContext.bind(settings, ordered, workers, marginals)
    used = _settings_used(context)
    _warn_of_unused(settings, used)
    findings = _apply_rule(context)
    test = context.test
    fit = None
    seeded = replace(settings, random_state=context.random_state)
    schema = sample.feature_schema
    measure = None
    notes = sample.notes
    if isinstance(test, ResidualTest):
        has_own_models = marginals is None and getattr(settings.test, "estimator", None) is None
        if has_own_models and needs_repeats(test, findings, context):
            test = with_repeated_fits(test, context)
            findings = _apply_rule(replace(context, test=test))
        findings = _with_fading(findings, test)
        fit = label_fit(test.label_models())[np.argsort(original[: sample.n_labels])]
        notes += drift_notes(ordered, test.label_models(), test.label_pairs.steady)
        look = partial(
            look_inside,
            ordered,
            test.label_models(),
            findings,
            seeded,
            schema,
            Workers(workers.n_jobs),
            test.label_pairs.steady,
            test.label_pairs.blanks,
        )
        measure = partial(_measure_inside, look, original[: ordered.n_labels])
    stability = None
    if settings.n_resamples:
        numbers = range(settings.n_resamples)
        resampled = workers.map("Resampling", _resample, numbers, seeded, ordered, original)
        stability = np.mean(resampled, axis=0)
    seen = label_sets(with_gaps(sample.labels, sample.observed))
    assert sample.label_schema is not None
    record = Record(
        findings=findings.renumbered(original),
        labels=sample.label_schema,
        features=sample.names[sample.n_labels :],
        sets=seen.sets,
        counts=seen.counts,
        settings=used,
        is_exact=test.is_oracle or settings.dag is not None,
        stability=stability,
        label_fit=fit,
        n_groups=0 if sample.groups is None else len(np.unique(sample.groups)),
        is_weighted=sample.weights is not None,
        is_given_probabilities=sample.probabilities is not None,
        notes=notes,
        measure_inside=measure,
        n_words=sum(len(words) for _, words in schema.vocabularies) if schema else 0,
    )
    return record.measured() if inside else record


def rows_to_test(sample: Sample, settings: Settings) -> Sample:
    """The sample without the rows that hold no evidence of their own."""
    if sample.weights is not None and not sample.weights.all():
        sample = sample.take(np.flatnonzero(sample.weights))
        if sample.groups is not None:  # numbered anew, as if the other rows had never been there
            sample = replace(sample, groups=pd.factorize(sample.groups)[0])
    is_population = settings.test == "exact" or getattr(settings.test, "is_oracle", False)
    if is_population or settings.dag is not None:
        return sample
    is_default = settings.test in ("auto", "residual") or isinstance(settings.test, ResidualTest)
    tests_only_labels = settings.method != "dag" and settings.boundary == "iamb"
    return without_duplicates(sample, takes_groups=is_default and tests_only_labels)


def check_settings(given: Settings) -> None:
    """Refuse a wrong setting, by name."""
    check_choice("method", given.method, RULES)
    check_choice("boundary", given.boundary, BOUNDARY_SEARCHES)
    check_choice("correction", given.correction, CORRECTIONS)
    check_choice("rule", given.rule, ("and", "or"))
    check_choice("intersection_form", given.intersection_form, ("full", "boundary"))
    check_level("alpha", given.alpha)
    check_effect(given.min_effect)
    check_whole("n_resamples", given.n_resamples, 0)
    if given.boundary_alpha is not None:
        check_level("boundary_alpha", given.boundary_alpha)
    if given.bins is not None:
        check_whole("bins", given.bins, 2)
    if given.max_witness_size is not None:
        check_whole("max_witness_size", given.max_witness_size, 0)
    if given.dag is not None and given.method != "dag":
        raise InputError(f"A dag was given, but method is {given.method!r}. Set method='dag'.")


def _apply_rule(context: RuleContext) -> Findings:
    with one_thread():
        return RULES[context.method](context)


def _measure_inside(look: Callable[[], Inside], original: np.ndarray) -> Inside:
    with one_thread():
        return look().renumbered(original)


def _with_fading(findings: Findings, test: ResidualTest) -> Findings:
    """Add how each pair's dependence fades as the label models get more rows."""
    with one_thread():
        fade = test.label_pairs.fading()[np.triu_indices(findings.n_labels, 1)].astype(np.float32)
    # Only the plain covariance given X is followed from the quarter's models to the full ones.
    fade[findings.pairs.modifier >= 0] = np.nan
    for pair, given in findings.witnesses.items():
        if given:
            fade[pair_index(*pair, findings.n_labels)] = np.nan
    return replace(findings, pairs=findings.pairs._replace(fade=fade))


def _settings_used(context: RuleContext) -> dict[str, Any]:
    """The settings as plain values, as they took effect."""
    test = context.test
    names = sorted(field.name for field in fields(Settings))
    used = {name: getattr(context, name) for name in names}
    used |= {"test": test.name, "dag": None if context.dag is None else "given"}
    used |= {"bins": getattr(test, "bins", None), "binned_features": test.n_binned_features}
    seed = getattr(test, "random_state", None)
    if isinstance(seed, Integral):
        used["random_state"] = int(seed)
    searches_labels = context.method == "intersection" and context.intersection_form == "boundary"
    has_one_direction = test.takes_all_features and not searches_labels
    if has_one_direction or context.method == "dag":
        used["rule"] = None
    has_own_search = type(test).relevant_features is not IndependenceTest.relevant_features
    if has_own_search and context.boundary == "iamb" and context.method != "dag":
        used["boundary"] = "stepwise"
    return used


def _warn_of_unused(given: Settings, used: dict[str, Any]) -> None:
    for name in ("bins", "rule"):
        value = getattr(given, name)
        if value not in (getattr(Settings, name), used[name]):
            message = (
                f"{name}={value!r} has no effect with this method and the {used['test']} test."
            )
            warn(message)


def _resample(number: int, settings: Settings, sample: Sample, original: np.ndarray) -> np.ndarray:
    """Which pairs are edges in one subsample. Rows are not repeated: copies look dependent."""
    seed = settings.random_state
    rows = np.sort(shuffled_rows(sample, [seed, number], round(_RESAMPLED_SHARE * sample.n_rows)))
    settings = replace(settings, random_state=seed + number + 1)
    context = RuleContext.bind(settings, sample.take(rows), Workers(1))
    cut = _apply_rule(context).renumbered(original).cut(context.alpha, context.min_effect)
    return edge_matrix(cut)[np.triu_indices(sample.n_labels, 1)]
