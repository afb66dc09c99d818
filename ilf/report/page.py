"""The HTML report, and the short view for notebooks."""

from collections.abc import Iterable
from functools import cache
from importlib import resources

from jinja2 import Environment, PackageLoader, StrictUndefined

from ilf._utils.files import PathLike, write_text
from ilf._utils.text import counted
from ilf._utils.version import VERSION
from ilf.describe import cautions
from ilf.describe.sentences import say
from ilf.describe.summary import about_data, headline, summary
from ilf.describe.wording import given_in
from ilf.factors.result import Result
from ilf.report import style
from ilf.report.lettering import without_glyph_warnings
from ilf.report.page_data import page_data
from ilf.report.selection import Decomposed, select


def to_html(
    d: Decomposed,
    path: PathLike | None = None,
    *,
    title: str = "Label factors",
    notes: Iterable[str] = (),
) -> str:
    """The report as one page that needs no network. It is also written to ``path``, if given.

    ``notes`` are sentences on the data, such as a ``Dataset``'s, to show beside the settings.

    Parameters
    ----------
    d : Decomposition
    path : str or path, optional
    title : str
    notes : iterable of str

    Returns
    -------
    str

    Examples
    --------
    >>> import ilf
    >>> d = ilf.decompose(None, [[0, 0, 1], [1, 1, 1]], test="exact")
    >>> "Three labels" in to_html(d, title="Three labels")
    True
    """
    result = d.result
    with without_glyph_warnings():  # the reader's browser brings its own fonts
        data = page_data(result)
    plotly = resources.files("plotly") / "package_data" / "plotly.min.js"
    page = _render(
        "page.html",
        result,
        title=title,
        summary=summary(result),
        about=about_data(result, with_factors=False),
        given=given_in(result),
        notes=[notes] if isinstance(notes, str) else list(notes),
        data=data,
        plotly=plotly.read_text(encoding="utf-8"),
    )
    if path is not None:
        write_text(path, page)
    return page


def notebook_view(d: Decomposed) -> str:
    """The factors, doubts and warnings as a small piece of HTML, with no script.

    Parameters
    ----------
    d : Decomposition

    Returns
    -------
    str

    Examples
    --------
    >>> import ilf
    >>> d = ilf.decompose(None, [[0, 0, 1], [1, 1, 1]], test="exact")
    >>> "<script" in notebook_view(d)
    False
    """
    result = d.result
    return _render(
        "notebook.html",
        result,
        warnings=cautions.warning_lines(result),
        factors=select(result),
        doubts=cautions.doubts(result),
    )


def _render(template: str, result: Result, **values: object) -> str:
    return (
        _templates()
        .get_template(template)
        .render(result=result, headline=headline(result), **values)
    )


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("ilf.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(counted=counted, say=say, style=style, version=VERSION)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return templates
