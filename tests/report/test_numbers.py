"""Every number on the page and in its CSV files, at each stop of the slider, is the library's."""

import io
import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import ilf
from tests.report.made_up import households
from tests.report.reading import RATIO, assert_shows

#: A table's headings, by their start, and the library's columns that each shows.
COLUMNS = {
    "Effect": ["effect"],
    "Odds ratio": RATIO,
    "Rows with both": ["observed"],
    "Expected": ["expected"],
    "Rows known": ["n_rows"],
    "p": ["p_value"],
    "Adjusted p": ["p_adjusted"],
    "Share": ["frequency"],
    "On, or off": ["frequency"],
    "AUC": ["auc"],
    "Explained": ["explained"],
}
# One call reads a whole stop, since thousands of calls through the driver would be slow. It works
# the page's own controls, and leaves out only the drawing of the graph for each choice.
READ_STOP = r"""async (stop) => {
    const all = (selector, root = document) => [...root.querySelectorAll(selector)];
    const texts = (selector, root) => all(selector, root).map((e) => e.textContent);
    const set = (id, value, event) => {
        byId(id).value = value;
        byId(id).dispatchEvent(new Event(event));
    };
    byId("show-all").click();
    set("alpha", stop, "input");
    const page = { tables: {}, labels: [], factors: [], pairs: [] };
    for (const id of ["alpha-value", "headline", "key"]) page[id] = byId(id).textContent;
    page.cards = texts("#findings li");
    page.cautions = texts("#doubts li, #warnings li");
    page.patterns = texts("#patterns li");
    page.losses = texts(".loss").filter(Boolean);
    page.tips = graph.data.find(({ name }) => name === "tips").hovertext;
    page.dots = graph.data.find(({ name }) => name === "labels").hovertext;
    const real = [download, drawGraph];
    let file;
    [download, drawGraph] = [(blob) => (file = blob), () => {}];
    for (const id of ["links", "edges", "modifiers", "misses", "labels"]) {
        if (byId(id).hidden) continue;
        if (!byId(id).querySelector(".more").hidden) byId(id).querySelector(".more").click();
        byId(id).querySelector(".save").click();
        page.tables[id] = {
            title: texts("h2", byId(id))[0],
            headings: texts("th", byId(id)),
            rows: all("tbody tr", byId(id)).map((row) => texts("td", row)),
            csv: await file.text(),
        };
    }
    for (const factor of state.stop.factors) {
        choose({ factor }, { step: null });
        page.factors.push({ heading: texts("#detail h4")[0], shares: texts(".set .number") });
    }
    for (const label of allLabels) {
        choose({ label }, { step: null });
        const lines = all(".neighbour").map((line) => texts("*", line));
        page.labels.push({ about: texts("#detail > p")[0], lines });
        for (const other of allLabels.slice(label + 1)) {
            byId("detail").replaceChildren(...pairDetail(label, other).filter(Boolean));
            const lines = all("#detail > p, #detail > ul > li");
            page.pairs.push({
                text: lines.map((e) => (e.tagName === "LI" ? "- " : "") + e.textContent).join("\n"),
                cells: all("#detail .crosstab td").map((cell) => texts("*", cell)),
            });
        }
    }
    [download, drawGraph] = real;
    return page;
}"""


def with_weaker_links(d):
    """No link passes the strictest stop. There an edge stands in for it, with other numbers."""
    record = d.result.record
    tests = record.inside.links
    weaker = tests._replace(log_p=np.maximum(tests.log_p, np.log(1e-15)))
    return ilf.Decomposition(replace(record, inside=replace(record.inside, links=weaker)))


def by_ends(frame):
    return frame.set_index(frame["source"] + " and " + frame["target"])


def library_tables(d):
    factor = {label: k for k, labels in enumerate(d.factors) for label in labels}
    pairs = by_ends(d.pairs)
    is_apart = pairs["source"].map(factor) != pairs["target"].map(factor)
    edges = by_ends(d.edges)
    edges.loc[edges["kind"] == "block", [*RATIO, "observed", "expected"]] = np.nan
    return {
        "links": by_ends(d.links),
        "edges": edges,
        "modifiers": by_ends(d.modifiers),
        "misses": pairs[is_apart & pairs["judged"] & (pairs["p_value"] < 0.05)],
        "labels": d.label_fit.assign(frequency=d.frequencies),
    }


def check_table(table, frame):
    names = [row[0] for row in table["rows"]]
    assert sorted(names) == sorted(frame.index)
    frame = frame.loc[list(dict.fromkeys(names))]  # a modifier has several rows, in their order
    saved = pd.read_csv(io.StringIO(table["csv"])).rename(columns={"rows": "n_rows"})
    checked = []
    for k, heading in enumerate(table["headings"]):
        if heading in ("Label", "Labels", "Place", "Dependence", "Remarks", "Feature", "Level"):
            continue
        (columns,) = [names for start, names in COLUMNS.items() if heading.startswith(start)]
        checked += columns
        for row, values in zip(table["rows"], frame[columns].to_numpy(float), strict=True):
            assert_shows(row[k], values[~np.isnan(values)])
    if "odds_ratio" in checked:
        checked.append("per_step")
    assert set(saved.select_dtypes("number").dropna(axis=1, how="all")) == set(checked)
    np.testing.assert_allclose(saved[checked], frame[checked].to_numpy(float), rtol=1e-5)


def check_top(page, d):
    sizes = [len(factor) for factor in d.factors if len(factor) > 1]
    assert_shows(page["alpha-value"], [d.settings["alpha"], len(d.factors), len(d.edges)])
    assert f"{sum(sizes)} of the {len(d.labels)} labels" in page["headline"]
    assert f"makes {len(d.factors)} factors: {len(sizes)} with" in page["headline"]
    said = re.findall("^(?:Doubt|Warning|Note): (.*)", d.summary(), re.MULTILINE)
    assert page["cautions"] == said
    assert page["patterns"] == d.patterns["text"].tolist()
    assert f"effect {d.edges['effect'].max():.2f};" in page["key"]
    large = [k for k, size in enumerate(sizes) if size > 2]
    losses = d.splits["loss"][d.splits["factor"].isin(large)].dropna()
    assert sorted(map(float, page["losses"])) == pytest.approx(sorted(losses), abs=0.000501)

    tested = d.links[d.links["given_labels"]].nlargest(1, "effect")
    cards = [card for card in page["cards"] if card.startswith("Strongest direct link")]
    for card, (name, link) in zip(cards, by_ends(tested).iterrows(), strict=True):
        assert page["tables"]["links"]["rows"][0][0] == name
        assert f"given the features and the other labels'{link['source']}'" in card
        assert_shows(card.replace("95%", ""), link[["effect", *RATIO]].tolist())
    cards = [card for card in page["cards"] if card.startswith("An odds ratio that changes")]
    assert len(cards) == min(len(d.modifiers), 1)
    for card in cards:
        surest = d.modifiers[d.modifiers["p_adjusted"] == d.modifiers["p_adjusted"].min()]
        assert_shows(card, [surest["p_adjusted"].min(), *surest[RATIO].to_numpy().ravel()])


def check_panels(page, d):
    edges = by_ends(d.edges)
    assert len(page["tips"]) == len(edges)
    for tip in page["tips"]:
        name, _, numbers, *_ = re.sub("</?b>", "", tip).split("<br>")
        assert_shows(numbers, edges.loc[name, ["effect", "p_adjusted"]].tolist())
    for dot in page["dots"]:
        share = re.search(r"[\d.]+%", dot)[0]
        assert_shows(share, [d.frequencies[re.match("<b>(.*?)</b>", dot)[1]]])
    for label, panel in zip(d.labels, page["labels"], strict=True):
        assert_shows(re.search(r"[\d.]+%", panel["about"])[0], [d.frequencies[label]])
        assert_shows(panel["about"].partition("AUC")[2], [d.label_fit.loc[label, "auc"]])
        assert sorted(other for other, _ in panel["lines"]) == sorted(d.graph[label])
        for other, evidence in panel["lines"]:
            edge = d.graph.edges[label, other]
            assert_shows(evidence.split("; ")[1], [edge["effect"], edge["p_adjusted"]])
    for factor, panel in zip(d.factors, page["factors"], strict=True):
        rows = d.label_sets(factor)["rows"]
        assert_shows(panel["heading"], [len(rows), rows.sum()])
        assert_shows(" ".join(panel["shares"]), (rows[rows >= 5][:8] / rows.sum()).tolist())


def check_pairs(page, d):
    for (a, b), panel in zip(combinations(d.labels, 2), page["pairs"], strict=True):
        assert panel["text"] == d.explain(a, b)
        assert bool(panel["cells"]) == ("rare" not in (a, b))
        if panel["cells"]:
            table = max(d.crosstab(a, b), d.crosstab(b, a), key=lambda t: t.iloc[:, 0].nunique())
            counts = table[["observed", "expected"]].to_numpy()
            assert_shows(" ".join(np.ravel(panel["cells"])), counts.ravel())


def test_every_number_is_the_librarys_at_every_stop(show):
    run = with_weaker_links(households())
    browser_page = show(run)
    alphas = browser_page.evaluate("data.stops.map(({ alpha }) => alpha)")
    graphs = set()
    for stop, alpha in enumerate(alphas):
        d = run if alpha == run.settings["alpha"] else run.cut(alpha)
        page = browser_page.evaluate(READ_STOP, stop)
        frames = {name: frame for name, frame in library_tables(d).items() if len(frame)}
        assert page["tables"].keys() == frames.keys()
        for name, frame in frames.items():
            check_table(page["tables"][name], frame)
            if name not in ("misses", "modifiers"):
                assert_shows(page["tables"][name]["title"], [len(frame)])
        check_top(page, d)
        check_panels(page, d)
        check_pairs(page, d)
        graphs.add((len(d.edges), len(d.links)))
    assert not run.cut(alphas[0]).links["given_labels"].any() and run.links["given_labels"].any()
    assert len(alphas) == 10 and len(graphs) > 3
    assert 0 < len(run.links) < len(run.edges) and run.links["per_step"].any()
    assert set(run.modifiers["feature"]) == {"place"}
