"""One walk through the report in Firefox. It skips where there is none."""

import shutil

import pandas as pd
import pytest
from matplotlib.image import imread

from tests.report.firefox import eventually, started
from tests.report.made_up import AWKWARD, awkward

PROGRAM = shutil.which("firefox-esr")
ENTER, ESCAPE, HOME = "\ue007", "\ue00c", "\ue011"


@pytest.mark.skipif(not PROGRAM, reason="needs firefox-esr on the PATH")
def test_the_report_works_in_firefox(tmp_path):
    d = awkward()
    d.to_html(tmp_path / "report.html")
    with started(PROGRAM, tmp_path) as firefox:
        firefox.command("Navigate", url=f"{(tmp_path / 'report.html').as_uri()}#factor=2")
        assert firefox.text("#detail h3") == "Factor 2"
        drawn = "[...document.querySelectorAll('.scatterlayer text')].map((e) => e.textContent)"
        firefox.type("#search", ESCAPE)
        assert set(AWKWARD) <= set(firefox.evaluate(drawn))

        firefox.click("#edges .save")
        firefox.click("#save-picture")
        firefox.type("#search", f"中文{ENTER}")
        assert firefox.text("#detail h3") == "中文标签"
        firefox.click("#second-label [value='5']")
        assert "are together" in firefox.text(".verdict")
        firefox.type("#alpha", HOME)
        assert "are apart" in firefox.text(".verdict")
        assert "alpha=1e-20" in firefox.command("GetCurrentURL")["value"]

        table = tmp_path / "Label-factors-edges.csv"
        picture = tmp_path / "Label-factors-graph.png"
        eventually(lambda: all(file.exists() and file.stat().st_size for file in (table, picture)))
        assert len(pd.read_csv(table)) == len(d.edges)
        colours = imread(picture)
        assert (colours[..., 0] - colours[..., 2] > 0.5).any()  # the orange edge
