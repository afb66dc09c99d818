"""The default test: do two labels' errors go together, once each is predicted from the features?"""

from ilf.independence.residual.backend import ResidualTest

__all__ = ["ResidualTest"]
