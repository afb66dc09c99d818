"""What a reader of a figure or the page sees and does."""

import re
from decimal import Decimal

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ilf.report import lettering

RATIO = ["odds_ratio", "odds_ratio_low", "odds_ratio_high"]
NUMBER = re.compile(r"(?<![\w.'=])-?\d+(?:,\d{3})*(?:\.\d+)?(?:e-\d+)?%?|infinity")
DRAWN_LINES = """() => graph.data.filter((trace) => trace.name === "lines")
    .reduce((count, trace) => count + trace.x.length / 3, 0)"""
_SCREEN_POSITION = """(label) => {
    const points = document.querySelectorAll(".scatterlayer .trace:last-child .point");
    const box = points[state.stop.picture.labels.indexOf(label)].getBoundingClientRect();
    return [box.x + box.width / 2, box.y + box.height / 2];
}"""
# Hundreds of questions would be slow through the driver, so these use the menus from inside.
_ANSWERS = r"""(pairs) => pairs.map((pair) => {
    const menus = [...document.querySelectorAll("#ask select")];
    menus.forEach((menu, k) => { menu.value = pair[k]; });
    menus[1].dispatchEvent(new Event("change"));
    const lines = [...document.querySelectorAll("#detail > p, #detail > ul > li")];
    return lines.map((line) => (line.tagName === "LI" ? "- " : "") + line.textContent).join("\n");
})"""


def drawn(d, kind="graph", size=(7, 6), **options):
    figure = Figure(figsize=size, dpi=150, layout="constrained")
    FigureCanvasAgg(figure)
    ax = figure.add_subplot()
    assert d.plot(kind, ax=ax, **options) is ax
    with lettering.without_glyph_warnings():
        figure.draw_without_rendering()
    return ax


def words(ax):
    return [text.get_text() for text in ax.texts]


def collisions(ax):
    """The texts that overlap another, or leave the axes."""
    boxes = np.array([text.get_window_extent().padded(-0.5).extents for text in ax.texts])
    low, high = boxes[:, None, :2], boxes[:, None, 2:]
    overlaps = ((low < high.swapaxes(0, 1)) & (low.swapaxes(0, 1) < high)).all(axis=2)
    leaves = ((low < ax.bbox.min) | (high > ax.bbox.max)).any(axis=(1, 2))
    return np.compress((overlaps.sum(axis=1) > 1) | leaves, words(ax)).tolist()


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def spot_of(page, d, label):
    return page.evaluate(_SCREEN_POSITION, d.labels.index(label))


def answers(page, d, pairs):
    """What the page says of each pair of labels."""
    return page.evaluate(_ANSWERS, [[d.labels.index(label) for label in pair] for pair in pairs])


def slide_to(page, alpha):
    levels = page.evaluate("data.stops.map((stop) => stop.alpha)")
    page.fill("#alpha", str(levels.index(alpha)))


def is_inside(spot, box):
    return 0 <= spot[0] - box["x"] <= box["width"] and 0 <= spot[1] - box["y"] <= box["height"]


def saved(page, selector):
    with page.expect_download() as download:
        page.click(selector)
    return download.value.path()


def assert_shows(text, values):
    """The text holds just these numbers, each right to its last digit."""
    shown = NUMBER.findall(text)
    assert len(shown) == len(values), (text, values)
    for number, value in zip(shown, values, strict=True):
        exact = Decimal(number.replace(",", "").removesuffix("%"))
        if number.endswith("%"):
            value *= 100
        if number == "1e-300":
            assert value < 1e-300
        elif np.isinf(value):
            assert exact.is_infinite()
        else:
            assert abs(float(exact) - value) <= 0.501 * 10.0 ** exact.as_tuple().exponent, text
