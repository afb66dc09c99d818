"""Repeated cross-fitting, so that a small table's factors do not hang on its split into folds."""

from ilf._utils.parallel import one_thread
from ilf.factors.context import RuleContext
from ilf.factors.findings import Findings
from ilf.independence import ResidualTest
from ilf.marginals import as_source
from ilf.marginals.protocol import average

#: Label models are refitted only up to these rows, and rows times features times labels. With more
#: rows the split hardly matters, and with more cells the wait does. These and the two below are
#: conventions.
_MOST_ROWS = 2000
_MOST_CELLS = 1_000_000
#: The factors are unsettled if a level this many times stricter or looser changes them.
_MARGIN = 5
_N_REFITS = 4


def needs_repeats(test: ResidualTest, findings: Findings, context: RuleContext) -> bool:
    """Whether the factors are unsettled, on a table that is quick to fit."""
    models = test.label_models()
    n_cells = models.p.size * len(models.strata.variables)
    is_small = test.variables.n_rows <= _MOST_ROWS and 0 < n_cells <= _MOST_CELLS
    if not is_small or models.within is not None:
        return False
    strict = findings.cut(context.alpha / _MARGIN, context.min_effect)
    loose = findings.cut(min(context.alpha * _MARGIN, 0.99), context.min_effect)
    return strict.factors != loose.factors


def with_repeated_fits(test: ResidualTest, context: RuleContext) -> ResidualTest:
    """The test from the average of several cross-fits."""
    sample = test.variables
    source = as_source(None, sample.probabilities is not None)
    seeds = [context.random_state + 1000 * k for k in range(1, _N_REFITS + 1)]
    with one_thread():
        fits = [source.held_out(sample, seed, context.workers) for seed in seeds]
        return test.with_models(average([test.label_models(), *fits]))
