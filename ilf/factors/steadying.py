"""Keep the factors of a small table from hanging on how its rows were split into folds."""

from ilf._utils.parallel import one_thread
from ilf.factors.context import RuleContext
from ilf.factors.findings import Findings
from ilf.independence import ResidualTest
from ilf.marginals import as_source
from ilf.marginals.protocol import average

#: Label models are refitted only up to these rows, and rows times features times labels. With more
#: rows the split hardly matters, and with more cells the wait does.
_MOST_ROWS = 2000
_MOST_CELLS = 1_000_000
#: The factors are unsettled if a level this many times stricter or looser changes them.
_MARGIN = 5
_N_REFITS = 6


def steadied(test: ResidualTest, findings: Findings, context: RuleContext) -> ResidualTest | None:
    """The test from the average of several cross-fits; None if that is needless or too slow."""
    sample = test.variables
    first = test.label_models()
    n_cells = first.p.size * len(first.strata.variables)
    if sample.n_rows > _MOST_ROWS or not 0 < n_cells <= _MOST_CELLS or first.within is not None:
        return None
    strict, loose = (
        findings.cut(alpha, context.min_effect).factors
        for alpha in (context.alpha / _MARGIN, min(context.alpha * _MARGIN, 0.99))
    )
    if strict == loose:
        return None
    source = as_source(None, sample.probabilities is not None)
    seeds = [context.random_state + 1000 * k for k in range(1, _N_REFITS + 1)]
    with one_thread():
        fits = [source.held_out(sample, seed, context.workers) for seed in seeds]
        return test.with_models(average([first, *fits]))
