"""The report, driven in Chromium as a reader would."""

import html
import re
import shutil
import subprocess
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import ilf
from ilf.describe.summary import headline
from ilf.report import page_tables
from tests.report.made_up import AWKWARD, awkward, decomposition, tangled
from tests.report.reading import DRAWN_LINES, answers, is_inside, saved, slide_to, spot_of, texts

ODD = awkward()
LARGE = tangled(374, 400)


def animals():
    """A chain whose first label falls off early, and two pairs that are joined only as groups."""
    names = ["formation", "tiger", "sea tide", "ant", "bee", "cat", "dog", "eel", "bay_leaf"]
    edges = {(0, 1): (0.02, 0.1, 1), (1, 2): (1e-30, 0.9, -1), (2, 3): (1e-30, 0.5, 1)}
    edges |= {(4, 5): (1e-30, 0.5, 1), (6, 7): (1e-5, 0.5, 1), (5, 6): (0.15, 0.1, 1)}
    d = decomposition(names, edges, ties=[((4, 5), (6, 7), 1e-12)])
    counts = (
        np.where(d.result.record.sets[:, -1], 5, 150) * d.result.record.counts
    )  # the last is rare
    return ilf.Decomposition(replace(d.result.record, counts=counts))


ANIMALS = animals()


@pytest.fixture
def odd(show):
    return show(ODD, title="</title><i>t", notes=["<u>note</u>"])


def test_the_whole_page_follows_the_slider(odd):
    page, seen = odd, set()
    page.locator("#alpha").press("Home")
    for _ in range(int(page.get_attribute("#alpha", "max")) + 1):
        alpha = float(re.search(r"alpha = ([\d.e-]+)", page.text_content("#alpha-value"))[1])
        cut = ODD.cut(alpha)
        joined = [", ".join(factor) for factor in cut.factors if len(factor) > 1]
        assert texts(page, ".factor .muted") == joined
        assert texts(page, "#choices .chip") == [f[0] for f in cut.factors if len(f) == 1]
        assert page.evaluate(DRAWN_LINES) == len(texts(page, "#edges tbody tr")) == len(cut.edges)
        assert page.text_content("#headline").endswith(headline(cut.result))
        assert float(page.text_content("#setting-alpha").split()[0]) == alpha
        seen.add(tuple(sorted(cut.edges["kind"])))
        page.keyboard.press("ArrowRight")
    # The block edge, at p = 1e-12, waits for its second group, which forms at 5e-4.
    assert seen == {("pair",), ("pair",) * 2, ("block", *["pair"] * 3), ("block", *["pair"] * 4)}


def test_names_stay_text_everywhere(odd):
    page = odd
    assert page.title() == "</title><i>t" and "<u>note</u>" in texts(page, "li")
    assert texts(page, "#warnings li") == list(ODD.warnings) != []
    assert set(AWKWARD) <= set(texts(page, ".scatterlayer text"))

    page.click(".factor >> nth=0")
    assert page.text_content("#detail h3") == "Factor 1"
    assert texts(page, "#detail button.chip") == list(AWKWARD[:4])
    assert set(texts(page, "#detail span.chip")) == set(ODD.features(ODD.factors[0]))
    commonest = ODD.label_sets(ODD.factors[0])["labels"]
    assert texts(page, ".set :first-child") == [" + ".join(on) or "none" for on in commonest[:8]]
    first_row = " and ".join(AWKWARD[:2]), "more often together", "0.60", "1e-30", "1e-30"
    assert tuple(texts(page, "#edges tbody tr:first-child td")[:5]) == first_row

    page.fill("#search", "<")
    assert set(texts(page, "#choices .chip")) == {name for name in AWKWARD if "<" in name}
    page.fill("#search", "no such label")
    assert page.text_content("#choices") == "0 labels found"
    page.click("#show-all")
    spot = spot_of(page, ODD, AWKWARD[5])
    page.mouse.move(*spot)
    assert AWKWARD[5] in page.text_content(".hovertext")
    page.mouse.click(*spot)
    assert page.text_content("#detail h3") == AWKWARD[5]
    assert page.evaluate("window.hacked") is None
    assert page.locator("main img, main u, h1 i, #detail h3 b").count() == 0


def test_any_pair_is_explained_as_the_library_does(odd):
    pairs = list(combinations(AWKWARD, 2))
    assert answers(odd, ODD, pairs) == [ODD.explain(*pair) for pair in pairs]
    odd.select_option("#first-label", label=AWKWARD[6])
    odd.select_option("#second-label", label=AWKWARD[5])
    assert "(p = 0.15, adjusted p = 0.15, effect 0.05; alpha = 0.05)" in odd.text_content("#detail")
    slide_to(odd, 0.2)
    assert odd.text_content(".verdict").endswith("are together in one factor:")


def test_a_pair_that_is_too_weak_or_not_in_the_page_is_not_called_independent(show, monkeypatch):
    monkeypatch.setattr(page_tables, "MOST_PAIRS", 1)
    d = decomposition("abcd", {(1, 2): (1e-30, 0.1, 1)}).cut(min_effect=0.2)
    page = show(d)
    weak, absent = answers(page, d, ["bc", "ab"])
    assert "the effect is below min_effect = 0.2" in weak
    assert "theirs is not among them" in absent and "no dependence" not in absent
    # With no edge, nothing heads an empty table and the key has no line.
    assert not re.search(
        "Evidence|together|wider|Edges", page.inner_text("main").split("How to")[0]
    )


def test_the_key_lists_only_what_is_drawn(odd):
    assert len(texts(odd, ".marks span")) == 7
    slide_to(odd, 1e-20)
    marks = [text.strip() for text in texts(odd, ".marks span")]
    assert marks[0] == "more often together" and len(marks) == 4


def test_the_slider_follows_a_factors_largest_part_and_back(show):
    page = show(ANIMALS)
    page.click(".factor >> text=formation")
    slide_to(page, 1e-3)
    assert texts(page, "#detail button.chip") == ["tiger", "sea tide", "ant"]
    slide_to(page, 0.05)
    assert texts(page, "#detail button.chip") == ["formation", "tiger", "sea tide", "ant"]


@pytest.mark.parametrize(
    ("alpha", "reason"),
    [(1e-20, "is above alpha"), (1e-6, "has fallen apart"), (0.2, "already join the two groups")],
)
def test_an_edge_between_groups_does_not_vanish_unexplained(show, alpha, reason):
    page = show(ANIMALS)
    assert texts(page, "#gone li") == []
    slide_to(page, alpha)
    (note,) = texts(page, "#gone li")
    assert "(bee, cat) and (dog, eel)" in note and reason in note


@pytest.mark.parametrize("device", ["desk", "phone"])
def test_a_chosen_label_is_on_the_screen_with_its_neighbours(show, device):
    d = LARGE if device == "desk" else ANIMALS
    page, label = show(d, device), d.edges["target"][0]
    page.fill("#search", label)
    page.keyboard.press("Enter")
    assert page.text_content("#detail h3") == label
    assert set(texts(page, ".neighbour b")) == set(d.graph[label])
    screen, frame = {"x": 0, "y": 0, **page.viewport_size}, page.locator("#graph").bounding_box()
    first = page.locator(".neighbour").first.bounding_box()
    assert is_inside((first["x"], first["y"] + first["height"]), screen)
    for shown in label, *d.graph[label]:
        spot = spot_of(page, d, shown)
        assert is_inside(spot, frame) and is_inside(spot, screen)


def touch(page, *fingers):
    """Move each finger from its first point to its second."""
    session = page.context.new_cdp_session(page)
    for step, share in enumerate(np.linspace(0, 1, 6)):
        spots = [np.add(start, share * np.subtract(end, start)) for start, end in fingers]
        points = [{"x": x, "y": y, "id": k} for k, (x, y) in enumerate(spots)]
        kind = "touchMove" if step else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_on_a_phone_a_tap_chooses_a_pinch_zooms_and_a_swipe_scrolls(show):
    page = show(ANIMALS, "phone")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.inner_text("#hints").startswith("Tap a label")
    page.touchscreen.tap(*spot_of(page, ANIMALS, "tiger"))
    assert page.text_content("#detail h3") == "tiger"

    page = show(ANIMALS, "phone")
    width = "graph.layout.xaxis.range[1] - graph.layout.xaxis.range[0]"
    before, y = page.evaluate(width), page.locator("#graph").bounding_box()["y"] + 150
    touch(page, [(160, y), (120, y)], [(240, y), (280, y)])
    page.wait_for_function(f"() => Math.abs(({width}) / {before} - 0.5) < 0.02")
    assert page.evaluate("[visualViewport.scale, scrollY]") == [1, 0]

    view = page.evaluate("graph.layout.yaxis.range")
    touch(page, [(200, y), (200, y - 140)])
    page.wait_for_function("() => scrollY > 50")
    assert page.evaluate("graph.layout.yaxis.range") == view


def test_the_wheel_scrolls_unless_ctrl_is_down_and_a_drag_cannot_lose_the_graph(show):
    page = show(ANIMALS)
    spot, scale = spot_of(page, ANIMALS, "tiger"), page.evaluate("camera.scale")
    page.mouse.move(200, 300)
    page.mouse.down()
    page.mouse.move(1000, 800, steps=2)
    page.mouse.up()
    page.wait_for_function("() => graph.layout.xaxis.range[0] === camera.range().x[0]")
    assert spot_of(page, ANIMALS, "tiger") == pytest.approx(spot, abs=1)
    page.mouse.move(*spot)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    page.wait_for_function(f"() => camera.scale > 1.2 * {scale} && scrollY === 0")
    scale = page.evaluate("camera.scale")
    page.mouse.wheel(0, 200)
    page.wait_for_function("() => scrollY === 200")
    assert page.evaluate("camera.scale") == scale


def test_the_saved_picture_has_its_title_and_key(odd):
    odd.evaluate("""() => {
        const pen = CanvasRenderingContext2D.prototype, write = pen.fillText;
        window.written = [];
        pen.fillText = function (...args) { written.push(args); write.apply(this, args); };
    }""")
    picture = imread(saved(odd, "#save-picture"), "png")
    written = {words: (x, y) for words, x, y in odd.evaluate("written")}
    for words in "</title><i>t", *(text.strip() for text in texts(odd, ".marks span")):
        x, y = (round(3 * length) for length in written[words])
        assert picture[y - 30 : y, x : x + 60, :3].min() < 0.5
    graph = picture[len(picture) // 4 : -len(picture) // 4]
    assert (graph[..., 0] - graph[..., 2] > 0.5).any()  # the orange edge


def test_a_table_is_saved_whole_and_holds_no_formula(show, odd):
    table = pd.read_csv(saved(odd, "#edges .save"))
    assert table["source"].tolist() == ODD.edges["source"].replace("=1+1", "'=1+1").tolist()
    assert table["target"].str.lstrip("'").tolist() == ODD.edges["target"].tolist()
    table = pd.read_csv(saved(show(LARGE), "#edges .save"))
    assert table["p_adjusted"].tolist() == pytest.approx(list(LARGE.edges["p_adjusted"]), 0.01, 0)


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
def test_paper_gets_the_whole_graph(show):
    page = show(ANIMALS)
    for _ in range(3):
        page.click("#zoom-in")
    page.add_style_tag(
        content="@media print { #choices, #findings, #explorer ~ * { display: none } }"
    )
    pdf = page.pdf(format="A4")
    done = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True)
    assert all(name in done.stdout.decode() for name in (*ANIMALS.labels, "less often together"))
    assert page.evaluate("graph.layout.width === graph.clientWidth")


def test_the_address_keeps_the_choices(odd):
    slide_to(odd, 1e-6)
    odd.select_option("#first-label", label=AWKWARD[5])
    odd.select_option("#second-label", label=AWKWARD[0])
    before = odd.inner_text("#explorer")
    odd.reload()
    odd.wait_for_selector(".scatterlayer .point")
    assert odd.inner_text("#explorer") == before and "alpha = 1e-06" in before
    odd.goto(f"{odd.url.split('#')[0]}#label=gone&alpha=7&factor=2")
    odd.wait_for_selector("#detail h3:text-is('Factor 2')")
    assert "(as run)" in odd.text_content("#alpha-value")


def test_the_keyboard_keeps_its_place_and_escape_clears(show):
    page = show(ANIMALS)
    page.locator(".factor").last.press("Enter")
    assert page.locator(".factor").last.evaluate("(e) => e === document.activeElement")
    page.locator("#detail .chip").first.press("Enter")  # this button goes away
    assert page.text_content(":focus") == page.text_content("#detail h3") != ""
    page.keyboard.press("Escape")
    assert page.text_content("#detail") == "" and page.locator("#explorer :focus").count() == 1


def test_shares_add_up_dashes_stay_long_and_search_prefers_the_start(show):
    page = show(ANIMALS)
    page.evaluate("location.hash = 'factor=3'")
    page.wait_for_selector(".set")
    none, bay = (float(text[:-1]) for text in texts(page, ".set .number"))
    assert 0 < bay < 0.5 and none + bay == pytest.approx(100)
    line = page.evaluate("graph.data.find((trace) => trace.line?.color === '#D55E00').line")
    assert line["width"] > 4 and float(line["dash"].split("px")[0]) > 3 * line["width"]
    assert not re.search(r"\blines?\b", page.inner_text("body"))
    page.fill("#search", "ti")
    assert texts(page, "#choices .chip") == ["tiger", "sea tide", "formation"]
    page.keyboard.press("Enter")
    assert page.text_content("#detail h3") == "tiger"


def test_search_does_not_mind_what_parts_two_words(show):
    page = show(ANIMALS)
    for query, name in ("bay leaf", "bay_leaf"), ("Sea-Ti", "sea tide"):
        page.fill("#search", query)
        assert page.text_content("#detail h3") == name


def test_the_arrow_keys_pass_the_other_menus_label(show):
    page = show(ANIMALS)
    page.select_option("#first-label", label="bay_leaf")
    seen = []
    for _ in range(3):
        page.locator("#second-label").press("ArrowDown")
        seen.append(page.text_content("#detail h3"))
    assert seen == [f"bay_leaf and {name}" for name in ("ant", "bee", "cat")]


def test_a_caption_chooses_its_factor_and_back_undoes_each_step(show):
    page = show(ANIMALS)
    box = page.locator(".scatterlayer text", has_text="Factor 2").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    assert page.text_content("#detail h3") == "Factor 2"
    assert page.text_content("#detail h4").startswith("Commonest label sets")
    page.click("#detail .chip >> text=cat")
    slide_to(page, 0.01)
    slide_to(page, 1e-3)
    page.go_back()
    page.wait_for_selector("#alpha-value:has-text('as run')")
    assert page.text_content("#detail h3") == "cat"
    page.go_back()
    page.wait_for_selector("#detail h3:text-is('Factor 2')")


def test_a_saved_file_is_named_after_what_it_holds(show):
    page = show(ANIMALS)
    page.fill("#search", "sea tide")
    slide_to(page, 0.01)
    for button, name in ("#edges .save", "edges-{}.csv"), ("#save-picture", "graph-{}.png"):
        with page.expect_download() as download:
            page.click(button)
        expected = "Label-factors-" + name.format("of-sea-tide-alpha-0.01")
        assert download.value.suggested_filename == expected


def test_on_a_phone_every_number_and_the_way_back_are_on_the_screen(show):
    page = show(ANIMALS, "phone")
    rights = page.locator("td").evaluate_all(
        "(all) => all.map((e) => e.getBoundingClientRect().right)"
    )
    assert 0 < max(rights) <= 390
    page.click(".factor")
    page.locator("#detail .chip").last.scroll_into_view_if_needed()
    assert 0 <= page.locator("#back").bounding_box()["y"] < 760
    page.click("#back")
    assert page.text_content("#detail") == ""


def test_on_a_laptop_every_dot_has_its_name_or_the_page_says_so(show):
    page = show(tangled(90, 110), "laptop")
    n_names = "graph.data.find(({ name }) => name === 'names').text.length"
    n_dots = "state.stop.picture.labels.length"
    assert page.evaluate(n_names) == page.evaluate(n_dots) > 60
    assert page.text_content("#unnamed") == ""
    page = show(LARGE)
    n_missing = page.evaluate(n_dots) - page.evaluate(n_names)
    assert f"No room for {n_missing} name" in page.text_content("#unnamed")


def test_a_result_that_cannot_be_cut_has_no_slider(show):
    d = decomposition([0, 1, 2, 3], {}, arcs=[(0, 1)])
    page = show(d)
    assert page.locator("#alpha").count() == 0
    assert texts(page, "#edges td")[:5] == ["0 and 1", "dependent", "–", "–", "–"]  # noqa: RUF001
    assert "no test of their own" in answers(page, d, [(0, 2)])[0]


def test_a_page_the_size_of_corel5k_stays_light_and_lists_every_lone_label(show):
    page = show(LARGE)
    assert page.evaluate(DRAWN_LINES) == len(LARGE.edges) > 350
    # What keeps it quick: edges share a few paths, and the table grows only on request.
    assert page.locator("body *").count() < 5000
    page.click("#edges .more")
    assert page.locator("#edges tbody tr").count() == len(LARGE.edges)
    lone = [factor[0] for factor in LARGE.factors if len(factor) == 1]
    assert sorted(texts(page, "#choices .chip")) == sorted(lone)
    is_cut_off = "(lists) => lists.some((list) => list.scrollHeight > list.clientHeight)"
    assert not page.locator("#choices .chips").evaluate_all(is_cut_off)
    assert f"On their own: the 12 commonest of {len(lone)}" in texts(page, ".scatterlayer text")
    page.click("#choices .chip >> nth=-1")  # one that is not drawn
    assert page.text_content("#detail h3") in lone


def test_the_notebook_view_is_short_and_escaped():
    view = ODD._repr_html_()
    assert not re.search("<(script|img)", view) and "mathjax_ignore" in view
    assert all(name in html.unescape(view) for name in AWKWARD)
    assert len(LARGE._repr_html_()) < 20_000


def test_the_headline_counts_factors_and_lone_labels():
    assert headline(ODD.result) == (
        "Once the features are known, 6 of the 8 labels still depend on others. That makes 4 "
        "factors: 2 with 2 to 4 labels, and 2 lone labels."
    )
    assert "each stands alone" in headline(decomposition("ab", {}).result)
    assert "all 2 labels" in headline(ilf.decompose(None, [[0, 0], [1, 1]], test="exact").result)
