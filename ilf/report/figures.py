"""``plot``: choose a figure, give it axes, and save it."""

import io
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from ilf._utils.errors import InputError, check_choice, warn
from ilf._utils.files import PathLike, replacing
from ilf._utils.settings import check_whole
from ilf._utils.text import listing
from ilf.report.canvas import Canvas
from ilf.report.crosstab_figure import draw_crosstab
from ilf.report.factor_figure import draw_factor_graph
from ilf.report.graph_figure import draw_graph, draw_links
from ilf.report.heatmap_figure import draw_comparison, draw_heatmap
from ilf.report.lettering import shown, undrawable, without_glyph_warnings
from ilf.report.selection import Decomposed, select
from ilf.report.tree_figure import draw_tree

# Each kind's function, and the options that it takes.
_KINDS: dict[str, tuple[Callable[..., tuple[float, float]], set[str]]] = {
    "graph": (draw_graph, {"max_labels", "all_edges"}),
    "links": (draw_links, {"max_labels"}),
    "tree": (draw_tree, {"max_labels"}),
    "factors": (draw_factor_graph, {"max_features"}),
    "heatmap": (draw_heatmap, {"max_labels"}),
    "comparison": (draw_comparison, {"max_labels"}),
    "crosstab": (draw_crosstab, {"pair"}),
}
DEFAULT_KIND = "graph"
# Without a date, the same result gives the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    ".png": {},
    ".svg": {"Date": None},
    ".pdf": {"CreationDate": None},
}
SUFFIXES = tuple(_METADATA)
_SAVING: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "ilf",
    "text.hinting": "no_hinting",  # hinted letters come out wider than they were measured
}
_DPI, _MOST_PIXELS = 300, 6000


def plot(
    d: Decomposed,
    kind: str = DEFAULT_KIND,
    *,
    ax: Axes | None = None,
    path: PathLike | None = None,
    title: str | None = None,
    factors: Iterable[int] | int | None = None,
    lone: bool = True,
    max_labels: int | None = None,
    max_features: int | None = None,
    all_edges: bool = False,
    pair: Sequence[Hashable] | None = None,
) -> Axes:
    """Draw a decomposition, and return the axes.

    Parameters
    ----------
    d : Decomposition
    kind : {"graph", "links", "tree", "factors", "heatmap", "comparison", "crosstab"}
        The labels and their edges; their direct links and subgroups; each factor's tree of splits;
        each factor with its features; each pair's dependence given the features; that heatmap
        beside the plain correlations; or one pair's observed and expected rows, value by value.
    ax : Axes, optional
        The drawing and its text are scaled to fit. By default a new figure is made, as large as
        8-point names need.
    path : str or path, optional
        Also save the figure, as ``.png``, ``.svg`` or ``.pdf``. Names stay text in the last two.
    title : str, optional
        A line above the drawing.
    factors : int or iterable of int, optional
        Draw only the factors with these numbers, counted from 1 as in the summary.
    lone : bool, default True
        Whether to draw the labels that stand alone.
    max_labels : int, optional
        A heatmap's most labels; the most strongly dependent are kept. By default 60, and 40 in a
        comparison. In the first three kinds, the most lone labels to name: by default all of
        up to 24, and of more the 12 commonest.
    max_features : int, optional
        How many leading features each factor brings to the factor graph.
    all_edges : bool, default False
        Whether the graph shows every edge of a dense factor, not its direct links and subgroups.
    pair : two labels, optional
        The crosstab's. By default those of the surest edge.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import ilf
    >>> d = ilf.decompose(None, [[0, 0, 1], [1, 1, 1]], test="exact")
    >>> axes = plot(d, "heatmap")
    """
    given: dict[str, Any] = {
        "max_labels": max_labels,
        "max_features": max_features,
        "all_edges": all_edges,
        "pair": pair,
    }
    check_kind(kind, given)
    draw, limits = _KINDS[kind][0], {name: value for name, value in given.items() if value}
    if path is not None:
        check_figure_path(path)
    chosen = select(d.result, factors, lone)
    axes = new_axes(on_screen=path is None) if ax is None else ax
    canvas = Canvas(axes)
    figure = axes.figure.figure  # the root, where the axes belong to a subfigure
    with without_glyph_warnings():
        size = canvas.frame(*draw(canvas, d.result, chosen, **limits), title and shown(title, 200))
        if ax is None:
            figure.set_size_inches(size[0] / 72, size[1] / 72)
        if path is not None:
            save_figure(figure, path)
    if missing := undrawable("".join(text.get_text() for text in axes.texts)):
        warn(
            f"No installed font has {listing(missing)}, so these are drawn as boxes. Install a "
            "font that has them, such as Noto Sans CJK, or save as SVG, where names stay text.",
        )
    return axes


def check_kind(kind: str, limits: dict[str, Any]) -> None:
    """Refuse an unknown kind of figure, and an option that it would ignore."""
    check_choice("kind", kind, _KINDS)
    for name, value in limits.items():
        if name.startswith("max_") and value is not None:
            check_whole(name, value, 1)
        if value and name not in _KINDS[kind][1]:
            raise InputError(f"{name} does not apply to the kind {kind!r}.")


def check_figure_path(path: PathLike) -> None:
    """Refuse a file name that does not say which format is meant."""
    check_choice("A figure's suffix", Path(path).suffix.lower(), SUFFIXES)


def new_axes(on_screen: bool) -> Axes:
    """Only a figure that may be shown goes through pyplot, which keeps it until it is closed."""
    if on_screen:
        from matplotlib import pyplot

        return pyplot.figure(layout="none").add_axes((0, 0, 1, 1))
    figure = Figure(layout="none")  # type: ignore[arg-type]
    return figure.add_axes((0, 0, 1, 1))


def save_figure(figure: Figure, path: PathLike) -> None:
    suffix = Path(path).suffix.lower()
    dpi = min(_DPI, _MOST_PIXELS / figure.get_size_inches().max())
    # Publishers ask for Type 42 fonts, but matplotlib embeds OpenType ones, such as Noto's, soundly
    # only as Type 3.
    families = {tuple(text.get_fontfamily()) for text in figure.findobj(Text)}
    font_type = 42 if families <= {tuple(mpl.rcParams["font.family"])} else 3
    content = io.BytesIO()  # the PDF writer hides a failed write behind an error of its own
    with mpl.rc_context(_SAVING | {"pdf.fonttype": font_type}):
        figure.savefig(content, format=suffix[1:], dpi=dpi, metadata=_METADATA[suffix])
    with replacing(path) as scratch:
        scratch.write_bytes(content.getvalue())
