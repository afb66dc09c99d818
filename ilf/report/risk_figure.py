"""The error among accepted rows, against the share that is accepted."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ilf._utils.files import PathLike
from ilf.report.figures import check_figure_path, new_axes, save_figure
from ilf.report.style import INK, MUTED, STROKES

_INCHES = (5.6, 3.6)
_PLACE = (0.16, 0.14, 0.79, 0.76)


def plot_risk(
    curve: Mapping[str, np.ndarray],
    share_accepted: float,
    max_error: float,
    confidence: float,
    *,
    ax: Axes | None = None,
    path: PathLike | None = None,
) -> Axes:
    """Draw a curve's ``error`` and ``bound`` by its ``share``, with the promise and the choice."""
    if path is not None:
        check_figure_path(path)
    if ax is None:
        ax = new_axes(on_screen=path is None)
        ax.set_position(_PLACE)
        ax.figure.figure.set_size_inches(_INCHES)
    shares = curve["share"]
    errors = curve["error"]
    colour = STROKES["more"].colour
    limit = STROKES["less"]
    ax.plot(shares, errors, color=colour, marker=".", markersize=2, label="Held-out rows")
    ax.fill_between(
        shares,
        errors,
        curve["bound"],
        color=colour,
        alpha=0.15,
        linewidth=0,
        label=f"Up to its {100 * confidence:g}% bound",
    )
    ax.axhline(
        max_error,
        color=limit.colour,
        linestyle=limit.linestyle,
        label=f"Promised: at most {100 * max_error:g}%",
    )
    title = "No row is accepted"
    if share_accepted:
        title = f"{share_accepted:.1%} of the rows are accepted"
        error = errors[np.searchsorted(shares, share_accepted)]
        ax.plot(share_accepted, error, "o", color=INK, clip_on=False, zorder=3, label="Chosen")
    # The first few rows may all be wrong, and must not set the scale.
    highest = max(curve["bound"][shares >= 0.1].max(), 1.5 * max_error)
    ax.set(xlim=(0, 1), ylim=(0, min(1.0, 1.1 * highest)))
    ax.set_xlabel("Rows accepted, surest first")
    ax.set_ylabel("Accepted rows with any wrong label")
    ax.set_title(title, loc="left", color=INK)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, fontsize="small", labelcolor=MUTED)
    if path is not None:
        save_figure(ax.figure.figure, path)
    return ax
