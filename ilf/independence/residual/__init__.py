"""The default test: do two labels' residuals go together, once each is predicted from X?

Read `covariance` first: it is the test. `residuals` holds what it is given, `model_error` its
allowance for what the label models miss, and `design_effects` what groups and weights do to it.

`label_pairs` applies it to labels. It first takes out drift and the rows with blank features, and
then adds `changing_sign` (within the strata of `modifiers`), `several_values`, and `adjusting` for
given labels. `triples` and `label_groups` apply it to sets of labels. `backend` routes the queries.
"""

from ilf.independence.residual.backend import ResidualTest

__all__ = ["ResidualTest"]
