import shutil
import subprocess
from itertools import combinations
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.colors import to_hex

import ilf
from ilf.report import lettering, style
from ilf.report.layout import lay_out
from ilf.report.scene import compose
from ilf.report.selection import select
from tests.report.made_up import AWKWARD, awkward, decomposition, tangled
from tests.report.reading import collisions, drawn, words

KINDS = ("graph", "links", "tree", "factors", "heatmap", "comparison")


@pytest.mark.parametrize(
    ("kind", "n_labels"), [("graph", 22), ("graph", 374), *((kind, 45) for kind in KINDS[1:])]
)
def test_no_two_texts_collide_or_leave_the_axes(kind, n_labels):
    assert collisions(drawn(tangled(n_labels, 2 * n_labels), kind, size=(7, 9))) == []


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("aspect", [0.8, 1.4])
def test_each_factor_lies_in_a_panel_of_its_own(seed, aspect):
    d = tangled(12 + 20 * seed, 10 + 25 * seed, seed)
    layout = lay_out(d.result, compose(d.result, select(d.result), most_lone=999), aspect)
    assert sorted(layout.labels) == sorted(d.labels)
    boxes = {panel.number: np.reshape(panel.box, (2, 2)) for panel in layout.panels}
    for (a, size_a), (b, size_b) in combinations(boxes.values(), 2):
        assert (a + size_a <= b).any() or (b + size_b <= a).any()
    for factor in select(d.result):
        corner, size = boxes[None if factor.is_lone else factor.number]
        nodes = layout.nodes[[layout.labels.index(label) for label in factor.labels]]
        assert (corner < nodes).all() and (nodes < corner + size).all()
        assert (corner + size <= np.add(layout.size, 1e-6)).all()


def test_size_shows_frequency_and_lines_show_strength_and_sign():
    d = decomposition("abc", {(0, 1): (1e-9, 0.7, 1), (1, 2): (1e-9, 0.2, -1)})
    ax = drawn(d)
    nodes = next(c for c in ax.collections if isinstance(c, EllipseCollection))
    assert np.argsort(nodes.get_widths()).tolist() == np.argsort(d.frequencies).tolist()
    negative, positive = [c for c in ax.collections if isinstance(c, LineCollection)][:2]
    assert np.allclose(positive.get_segments()[0], nodes.get_offsets()[:2])
    assert to_hex(positive.get_color()[0]).upper() == style.STROKES["more"].colour
    assert to_hex(negative.get_color()[0]).upper() == style.STROKES["less"].colour
    assert positive.get_linewidth()[0] > 2 * negative.get_linewidth()[0]


def test_heatmaps_group_factors_and_colour_the_right_cells():
    d = decomposition("abcde", {(0, 2): (1e-9, 0.8, 1), (1, 3): (1e-9, 0.4, -1)})
    ax = drawn(d, "comparison")
    assert words(ax)[:4] == ["a", "c", "b", "d"]
    raw, given = (image.get_array()[:4, :4] for image in ax.images[:2])
    blueness = given[..., 2] - given[..., 0]
    assert blueness[0, 1] > 0.3 and blueness[2, 3] < -0.3 and abs(blueness[0, 2]) < 0.05
    plain = d.correlations.loc[list("acbd"), list("acbd")].to_numpy()
    clear = (np.abs(plain) > 0.02) & (plain < 0.99)
    assert clear.any() and (np.sign(raw[..., 2] - raw[..., 0]) == np.sign(plain))[clear].all()


def test_a_heatmap_says_when_it_leaves_labels_out():
    d = tangled(30, 40)
    shown = words(drawn(d, "heatmap", max_labels=6))
    assert len(set(shown) & set(d.labels)) == 6
    assert set(d.edges.loc[0, ["source", "target"]]) <= set(shown)
    assert any("6 of 30 labels" in text for text in shown)


def test_a_comparison_keeps_the_correlations_that_the_features_explain_away():
    d = decomposition("abcdef", {(0, 1): (1e-9, 0.5, 1)})
    strongest = max(combinations("abcdef", 2), key=lambda pair: abs(d.correlations.loc[pair]))
    assert set(words(drawn(d, "comparison", max_labels=2))[:2]) == set(strongest) != set("ab")


def test_factors_and_lone_labels_can_be_chosen():
    d = decomposition("abcde", {(0, 1): (1e-9, 0.5, 1), (2, 3): (1e-9, 0.5, 1)})
    assert set(words(drawn(d, lone=False))) & set("abcde") == set("abcd")
    assert set(words(drawn(d, factors=[2, 3]))) & set("abcde") == set("cde")
    assert set(words(drawn(d, "factors", factors=1))) & set("fgh") == set("fg")


@pytest.mark.filterwarnings("ignore:No installed font")
@pytest.mark.parametrize("kind", KINDS)
def test_names_stay_text_in_svg(kind, tmp_path):
    d = awkward()
    with mpl.rc_context({"text.usetex": True}):
        d.plot(kind, path=tmp_path / "a.svg", title="$t$ </text>")
    root = ElementTree.parse(tmp_path / "a.svg").getroot()
    text = "\n".join(element.text for element in root.iterfind(".//{*}text"))
    for name in (*AWKWARD, "$t$ </text>", *(d.feature_names if kind == "factors" else ())):
        assert name in text
    assert root.find(".//{*}script") is None


@pytest.mark.skipif(mpl.__version_info__ < (3, 11), reason="older PDFs hold Chinese as outlines")
def test_chinese_is_drawn_with_an_installed_font(tmp_path, recwarn):
    if lettering.undrawable("中文标签特征") or not shutil.which("pdftotext"):
        pytest.skip("needs a CJK font and pdftotext")
    awkward().plot(path=tmp_path / "a.pdf").figure.savefig(tmp_path / "a.png")
    assert not [str(warning.message) for warning in recwarn]
    done = subprocess.run(["pdftotext", tmp_path / "a.pdf", "-"], capture_output=True, text=True)
    assert "中文标签" in done.stdout and "a$b$" in done.stdout


def test_a_character_that_no_font_has_gets_one_warning(tmp_path):
    with pytest.warns(UserWarning, match="No installed font has") as caught:
        decomposition(["a\U0010fffd", "b\U0010fffc"], {}).plot(path=tmp_path / "a.svg")
    assert len(caught) == 1


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "make",
    [
        lambda: ilf.decompose(None, [[0], [1]], test="exact"),
        lambda: ilf.decompose(None, [[0, 0], [0, 0]], test="exact"),
        lambda: ilf.decompose(None, [[0, 0, 1], [1, 1, 1]], test="exact"),
        lambda: decomposition([0, 1, 2], {}, arcs=[(0, 1)]),
    ],
    ids=["one label", "never on", "oracle", "dag"],
)
def test_unnamed_labels_and_missing_numbers_are_drawn(kind, make):
    d = make()
    assert all(str(label) in " ".join(words(drawn(d, kind))) for label in d.labels[-1:])


@pytest.mark.parametrize(
    ("suffix", "start"), [("PNG", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?x")]
)
def test_saving_repeats_exactly_and_leaves_no_figure_open(suffix, start, tmp_path):
    from matplotlib import pyplot

    d, before = tangled(8, 6), pyplot.get_fignums()
    for name in "ab":
        d.plot(path=tmp_path / f"{name}.{suffix}")
    first, second = (path.read_bytes() for path in tmp_path.iterdir())
    assert first.startswith(start) and first == second
    assert pyplot.get_fignums() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "pie"}, "kind must be one of"),
        ({"path": "a.bmp"}, "suffix must be one of"),
        ({"factors": [0]}, "numbered from 1 to 4"),
        ({"factors": [4], "lone": False}, "nothing to draw"),
        ({"max_features": 5}, "does not apply"),
        ({"kind": "links", "all_edges": True}, "does not apply"),
        ({"kind": "heatmap", "max_labels": 0}, "at least 1"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ilf.InputError, match=message):
        awkward().plot(**options)
