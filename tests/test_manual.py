"""The manual's code runs and prints what it shows, its links hold, and its reference is current."""

import re
import runpy
import sys
from pkgutil import resolve_name

import joblib
import pytest

import ilf.decomposition
from docs.tools import ROOT, pages
from docs.tools.commands import commands
from docs.tools.outputs import agree, run_page, runnable_blocks

TEXTS = {page: page.read_text("utf-8") for page in pages()}
PACKAGES = (
    "ilf",
    "ilf.consistency",
    "ilf.datasets",
    "ilf.decision",
    "ilf.independence",
    "ilf.report",
)


def name(path):
    return path.relative_to(ROOT).as_posix()


def prose(page):
    return re.sub(r"^```.*?^```", "", TEXTS[page], flags=re.M | re.S)


def anchors(page):
    """As GitHub and the site make them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def shared_decompositions():
    """Many pages decompose the same sample with the same settings. That is done once."""
    find_factors = ilf.decomposition.find_factors
    records = {}

    def find_once(sample, decomposer, workers):
        settings = decomposer.get_params() | {"progress": None}
        if not isinstance(settings["test"], str):  # a page's own class cannot be hashed
            return find_factors(sample, decomposer, workers)
        key = joblib.hash((sample, settings))
        if key not in records:
            records[key] = find_factors(sample, decomposer, workers)
        return records[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ilf.decomposition, "find_factors", find_once)
        yield


@pytest.fixture
def empty_folder(tmp_path, monkeypatch, shared_decompositions):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ILF_DATA_DIR", raising=False)


@pytest.fixture
def reference():
    pytest.importorskip("numpydoc", reason="It comes with the extra 'docs'")
    return resolve_name("docs.tools.reference")


@pytest.mark.parametrize("page", [p for p in TEXTS if runnable_blocks(TEXTS[p])], ids=name)
def test_the_code_of_a_page_runs_and_prints_what_it_shows(page, empty_folder):
    for output in run_page(page):
        if not agree(output.printed, output.shown):
            assert output.printed == output.shown, "Run python -m docs.tools.outputs"


def test_no_python_block_is_left_out():
    for page, text in TEXTS.items():
        run = [block for block in runnable_blocks(text) if block["language"] == "python"]
        assert len(run) == text.count("```python"), name(page)


@pytest.mark.parametrize(
    ("printed", "is_alike"),
    [
        ("4 factors of y1:   ratio 1,270, effect 0.03, p = 8e-25", True),
        ("5 factors of y1: ratio 1,234, effect 0.02, p = 1.2e-24", False),
        ("4 factors of y2: ratio 1,234, effect 0.02, p = 1.2e-24", False),
        ("4 factors of y1: ratio 1,500, effect 0.02, p = 1.2e-24", False),
        ("4 factors of y1: ratio 1,234, effect -0.02, p = 1.2e-24", False),
        ("4 factors of y1: ratio 1,234, effect 0.02, p = 1.2e-12", False),
    ],
)
def test_outputs_may_differ_only_by_rounding(printed, is_alike):
    assert agree(printed, "4 factors of y1: ratio 1,234, effect 0.02, p = 1.2e-24") == is_alike


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=name)
def test_an_example_runs_and_reports(script, empty_folder, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", TEXTS, ids=name)
def test_links_lead_to_files_and_headings(page):
    broken = []
    for link in re.findall(r"\]\((?!http)([^)\s]+)\)", prose(page)):
        file, _, anchor = link.partition("#")
        target = (page.parent / file).resolve() if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_every_flag_of_the_guides_exists():
    parameters = [p for command in commands().values() for p in command.params]
    flags = {"--help", *(flag for p in parameters for flag in (*p.opts, *p.secondary_opts))}
    guides = " ".join(text for page, text in TEXTS.items() if page.parent.name == "guides")
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", guides)) - flags == set()


def test_the_readme_shows_this_version():
    assert TEXTS[ROOT / "README.md"].startswith(f"# ilf {ilf.__version__}\n")


def test_the_reference_is_what_the_docstrings_give(reference):
    stale = [name(page) for page, text in reference.written().items() if TEXTS[page] != text]
    assert stale == [], "Run python -m docs.tools.reference"


def test_the_reference_has_everything_public(reference):
    shown = {entry.name for entry in reference.entries()}
    assert {public for p in PACKAGES for public in resolve_name(p).__all__} - shown == set()
