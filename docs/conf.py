"""Sphinx's settings. From the repository's root: ``sphinx-build -qW -c docs . site``.

The source folder is the root, so that links to the README and the changelog work as they do in
the repository. Pages are plain Markdown: the sidebar comes from the table below.
"""

from importlib.metadata import version as installed_version
from typing import Any

project = "ilf"
release = installed_version("ilf")
extensions = ["myst_parser"]
root_doc = "docs/index"
include_patterns = ["docs/**.md", "README.md", "CHANGELOG.md", "datasets/README.md"]
exclude_patterns = [".*", "benchmarks", "build", "ilf", "site", "tests"]
myst_heading_anchors = 3
smartquotes = False  # they would turn --labels into a dash

html_theme = "furo"
html_title = f"ilf {release}"
html_copy_source = False
html_show_copyright = False
html_use_index = False
html_show_search_summary = False  # a browser may not fetch the pages from file://
html_extra_path = ["tools/index.html"]
html_static_path = ["tools/site.css"]
html_css_files = ["site.css"]

#: Each caption's pages, relative to docs/. A page that is not listed fails the build.
SIDEBAR = {
    "Start": "Install<../README> tutorial",
    "Guides": "guides/files guides/results guides/surveys guides/counts guides/predict "
    "guides/guarantees guides/own-model guides/command-line",
    "Look up": "input figures classifier losses scale glossary",
    "Background": "methods theory backends consistency",
    "Benchmarks": "benchmarks/index benchmarks/*",
    "Reference": "reference/index reference/commands reference/decomposing reference/predicting "
    "reference/guarantees reference/*",
    "Project": "../datasets/README ../CHANGELOG development",
}


def _add_sidebar(app: Any, name: str, source: list[str]) -> None:
    if name == root_doc:
        for caption, pages in SIDEBAR.items():
            options = [f":caption: {caption}", ":hidden:", ":glob:"]
            source[0] += "\n".join(["", "```{toctree}", *options, *pages.split(), "```", ""])


def setup(app: Any) -> None:
    app.connect("source-read", _add_sidebar)
