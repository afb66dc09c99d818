"""The default test: do two labels' residuals go together, once each is predicted from X?

Read `covariance` first: it is the test. `residuals` holds what it is given, and `design_effects`
what groups and weights do to it. `label_pairs` applies it to labels, with `changing_sign` and
`several_values`, and `label_groups` to sets of labels. `backend` routes the queries.
"""

from ilf.independence.residual.backend import ResidualTest

__all__ = ["ResidualTest"]
