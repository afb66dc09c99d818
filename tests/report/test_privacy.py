"""People pass the report on, so it holds only what it shows, and nothing of a single row."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import ilf
from ilf.cli.running import run


def test_the_page_holds_no_cell_no_rare_label_set_and_only_the_words_that_it_shows(tmp_path):
    """Synthetic: every word and odd cell starts with "zq", so that it can be found."""
    rng = np.random.default_rng(0)
    hidden, is_said = rng.random((2, 400)) < 0.5
    filler = [f"zq{a}{b}" for a in "abcdef" for b in "abcdef"]
    texts = [" ".join(rng.choice(filler, 8)) + " zqsign" * int(said) for said in is_said]
    table = pd.DataFrame({"text": texts, "dose": rng.integers(99, size=400)})
    table["town"] = rng.choice(["zqnorth", "zqsouth"], 400)
    table["a"] = is_said ^ (rng.random(400) < 0.1)
    table["b"] = hidden
    table["c"] = hidden ^ (np.arange(400) == 3)
    table.to_csv(tmp_path / "data.csv", index=False)
    page = tmp_path / "report.html"
    assert run(["decompose", str(tmp_path / "data.csv"), "-l", "a,b,c", "--report", str(page)]) == 0

    own_part = page.read_text("utf-8").partition("<script>")[0]
    data = json.loads(re.search(r'type="application/json">(.*)</script>', own_part)[1])
    shown = " ".join(name for label in data["labels"] for name in label["features"])
    assert set(re.findall(r"zq\w+", own_part)) == set(re.findall(r"zq\w+", shown)) == {"zqsign"}
    pair = next(factor for factor in data["factors"] if factor["labels"] == [1, 2])
    assert sorted(found["on"] for found in pair["sets"]) == [[], ["b", "c"]]


@pytest.mark.filterwarnings("ignore::ilf.ILFWarning")
def test_a_warning_on_the_page_quotes_no_cell():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": [*map(str, rng.random(199)), "zqcell"]})
    d = ilf.decompose(X, rng.random((200, 2)) < 0.5)
    assert any("'dose'" in note for note in d.warnings) and "zqcell" not in d.to_html()
