"""The report, driven in Chromium as a reader would. These tests skip where there is none."""

import html
import re
import shutil

import pytest

import ilf
from ilf.report.page_data import headline
from tests.report.made_up import AWKWARD, awkward, decomposition, tangled

DRAWN_EDGES = """() => graph.data.filter((trace) => trace.name === "edges")
    .reduce((count, trace) => count + trace.x.length / 3, 0)"""
SCREEN_POSITION = """(label) => {
    const box = document.querySelectorAll(".scatterlayer .trace:last-child .point")[label]
        .getBoundingClientRect();
    return [box.x + box.width / 2, box.y + box.height / 2];
}"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Open a report. Afterwards, any error, dialog or request beyond the file fails the test."""
    page = browser.new_page(viewport={"width": 1400, "height": 1100}, offline=True)
    path, faults = tmp_path / "report.html", []
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    local = (path.as_uri(), "data:", "blob:")
    page.on("request", lambda asked: asked.url.startswith(local) or faults.append(asked.url))

    def open_report(d, **options):
        d.to_html(path, **options)
        page.goto(path.as_uri())
        page.wait_for_selector(".scatterlayer .point")
        return page

    yield open_report
    page.close()
    assert faults == []


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def test_the_slider_agrees_with_cut_at_every_stop(show):
    d = awkward()
    page, seen = show(d), set()
    page.locator("#alpha").press("Home")
    for _ in range(int(page.get_attribute("#alpha", "max")) + 1):
        alpha = float(re.search(r"alpha = ([\d.e-]+)", page.text_content("#alpha-value"))[1])
        cut = d.cut(alpha)
        joined = [", ".join(factor) for factor in cut.factors if len(factor) > 1]
        assert texts(page, ".choice .muted") == joined
        assert texts(page, "#choices .chip") == [f[0] for f in cut.factors if len(f) == 1]
        assert page.evaluate(DRAWN_EDGES) == len(texts(page, "tbody tr")) == len(cut.edges)
        seen.add(tuple(sorted(cut.edges["kind"])))
        page.locator("#alpha").press("ArrowRight")
    # The block edge, at p = 1e-12, waits for its second group, which forms at 5e-4.
    assert seen == {("pair",), ("pair",) * 2, ("block", *["pair"] * 3), ("block", *["pair"] * 4)}


def test_search_choose_hover_and_zoom_with_names_that_stay_text(show):
    d = awkward()
    page = show(d, title="</title><i>t", notes=["<u>note</u>"])
    assert page.title() == "</title><i>t" and "<u>note</u>" in texts(page, "li")
    assert texts(page, "#warnings li") == list(d.warnings) != []
    assert set(AWKWARD) <= set(texts(page, ".scatterlayer text"))

    page.click(".choice >> nth=0")
    assert page.text_content("#detail h3") == "Factor 1"
    assert texts(page, "#detail button.chip") == list(AWKWARD[:4])
    assert set(texts(page, "#detail span.chip")) == set(d.features(d.factors[0]))
    commonest = d.label_sets(d.factors[0])["labels"]
    assert texts(page, ".set :first-child") == [" + ".join(on) or "none" for on in commonest[:8]]
    assert texts(page, "tbody tr:first-child td")[:6] == [
        *AWKWARD[:2],
        *("more often together", "0.60", "1e-30", "1e-30"),
    ]

    page.fill("#search", "<")
    assert texts(page, "#choices .chip") == [name for name in AWKWARD if "<" in name]
    page.fill("#search", "中文")
    assert page.text_content("#detail h3") == "Factor 2"
    assert page.text_content("#evidence-title") == "Evidence for the 1 edge of 中文标签"
    page.fill("#search", "no such label")
    assert page.text_content("#choices") == "0 labels found"

    page.click("#show-all")
    spot = page.evaluate(SCREEN_POSITION, 5)
    page.mouse.move(*spot)
    assert AWKWARD[5] in page.text_content(".hovertext")
    page.mouse.click(*spot)
    assert page.text_content("#detail .chip[aria-pressed=true]") == AWKWARD[5]

    width = page.evaluate("view.x[1] - view.x[0]")
    page.mouse.wheel(0, -300)
    page.wait_for_function("(width) => view.x[1] - view.x[0] < 0.95 * width", arg=width)
    with page.expect_download():
        page.click(".modebar-btn >> nth=-1")
    assert page.evaluate("window.hacked") is None
    assert page.locator("main img, main u, h1 i, #detail b").count() == 0


def test_a_result_that_cannot_be_cut_has_no_slider(show):
    page = show(decomposition([0, 1, 2], {}, arcs=[(0, 1)]))
    assert page.locator("#alpha").count() == 0
    assert texts(page, "tbody td")[:6] == ["0", "1", "dependent", "–", "–", "–"]  # noqa: RUF001
    page.fill("#search", "2")
    assert page.text_content("#detail h3") == "Factor 2"


def test_a_page_the_size_of_corel5k_stays_light(show):
    d = tangled(374, 400)
    page = show(d)
    assert page.evaluate(DRAWN_EDGES) == len(d.edges) > 350
    # What keeps it quick: edges share a few paths, and the table grows only on request.
    assert page.locator("body *").count() < 5000
    page.click("#more")
    assert page.locator("tbody tr").count() == len(d.edges)
    page.locator("#alpha").press("Home")
    assert page.evaluate(DRAWN_EDGES) == len(d.cut(1e-20).edges)
    page.fill("#search", d.labels[200])
    assert page.text_content("#detail .chip[aria-pressed=true]") == d.labels[200]


def test_the_notebook_view_is_short_and_escaped():
    view = awkward()._repr_html_()
    assert not re.search("<(script|img)", view) and "mathjax_ignore" in view
    assert all(name in html.unescape(view) for name in AWKWARD)
    assert len(tangled(374, 900)._repr_html_()) < 20_000


def test_the_headline_counts_groups_and_lone_labels():
    assert headline(awkward()) == (
        "Once the features are known, 6 of the 8 labels still depend on others. They form 2 "
        "separate groups of 2 to 4 labels. That leaves 2 labels standing alone."
    )
    assert "each stands alone" in headline(decomposition("ab", {}))
    assert "all 2 labels" in headline(ilf.decompose(None, [[0, 0], [1, 1]], test="exact"))
