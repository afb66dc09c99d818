"""Figures, the HTML page and graph exports. This package draws results and computes none."""

from ilf.report.exports import export
from ilf.report.figures import plot
from ilf.report.page import notebook_view, to_html

__all__ = ["export", "notebook_view", "plot", "to_html"]
