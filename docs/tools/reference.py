"""Write docs/reference from the signatures and docstrings, which numpydoc parses.

    python -m docs.tools.reference

The pages are Markdown and are committed, so that they can be read without building the site.
"""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from numpydoc.docscrape import NumpyDocString, Parameter

from docs.tools import ROOT
from docs.tools.commands import commands_page

FOLDER = ROOT / "docs" / "reference"
NOTICE = "<!-- Written by `python -m docs.tools.reference`. Edit the source, not this page. -->"


class Page(NamedTuple):
    file: str
    title: str
    package: str
    names: str


PAGES = (
    Page("data.md", "Files, errors and warnings", "ilf", "load Dataset InputError ILFWarning"),
    Page(
        "decomposing.md",
        "Decomposing",
        "ilf",
        "decompose ILFDecomposer Decomposition check_assumptions markov_boundary "
        "MarkovBoundarySelector",
    ),
    Page(
        "predicting.md",
        "Predicting",
        "ilf",
        "ILFClassifier JointClassifier PowersetClassifier ChainClassifier SurrogateClassifier "
        "JointCalibrator evaluate save_model load_model",
    ),
    Page(
        "guarantees.md",
        "Guarantees, the audit and folds",
        "ilf",
        "SelectiveClassifier ConformalClassifier find_label_issues LabelStratifiedKFold",
    ),
    Page(
        "decision.md",
        "Distributions and losses",
        "ilf.decision",
        "FactoredDistribution FactorTable Decision mean_loss scorer LOSSES",
    ),
    Page("report.md", "Figures and exports", "ilf.report", "plot to_html export notebook_view"),
    Page(
        "datasets.md",
        "Data sets",
        "ilf.datasets",
        "sample fetch catalog make_factors make_toy double",
    ),
    Page(
        "independence.md",
        "Independence tests",
        "ilf.independence",
        "ResidualTest CountTest PermutationTest ExactTest DSeparationTest PgmpyTest as_pgmpy_test "
        "IndependenceTest Variables Evidence",
    ),
    Page(
        "consistency.md",
        "Consistency of surrogate losses",
        "ilf.consistency",
        "check Result find_counterexample table Entry expected_surrogate risk bayes_risk Pairwise "
        "PerLabel Regularised LabelSetMargin SURROGATES",
    ),
)

#: The public members of the classes that also have members for ilf's own use.
_MEMBERS = {
    "IndependenceTest": "test prepare test_many bind",
    "Variables": "from_data column rows_with n_rows n_labels",
    "Evidence": "from_p p_value",
    "LabelStratifiedKFold": "split get_n_splits",
    "ResidualTest": "",
    "CountTest": "",
    "PermutationTest": "",
    "ExactTest": "",
    "DSeparationTest": "",
    "PgmpyTest": "",
}
#: Classes that ilf builds, so that their constructors are not for users.
_RESULTS = ("Decomposition", "Decision", "Variables", "Result", "Entry")
_LISTS = ("Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns")
_WIDTH = 100


class Entry(NamedTuple):
    """A function, class, constant or member, and the page that it stands on."""

    name: str
    page: Page
    value: Any

    @property
    def anchor(self) -> str:
        return self.name.lower().replace(".", "")

    @property
    def doc(self) -> NumpyDocString:
        return NumpyDocString(inspect.getdoc(self.value) or "")

    @property
    def signature(self) -> inspect.Signature | None:
        """Without ``self``. None for a property, a constant, an exception or a result."""
        is_exception = inspect.isclass(self.value) and issubclass(self.value, Exception)
        if not callable(self.value) or is_exception or self.name in _RESULTS:
            return None
        signature = inspect.signature(self.value)
        parameters = [p for p in signature.parameters.values() if p.name != "self"]
        return signature.replace(parameters=parameters)


def entries() -> Iterator[Entry]:
    """Everything that the reference shows, in its order: each class, then its members."""
    for page in PAGES:
        for name in page.names.split():
            value = resolve_name(f"{page.package}:{name}")
            yield Entry(name, page, value)
            for member in _members(name, value):
                yield Entry(f"{name}.{member}", page, getattr(value, member))


def _members(name: str, value: Any) -> list[str]:
    """A class's methods and properties, except scikit-learn's and those listed as attributes."""
    if not inspect.isclass(value):
        return []
    if name in _MEMBERS:
        return _MEMBERS[name].split()
    attributes = _names(NumpyDocString(inspect.getdoc(value) or "")["Attributes"])
    found = {}
    for owner in reversed(value.__mro__):
        if owner.__module__.startswith("ilf"):
            found |= vars(owner)
    return [
        member
        for member, code in found.items()
        if (inspect.isfunction(code) or isinstance(code, property | cached_property | classmethod))
        and "_" not in (member[0], member[-1])
        and member not in (*attributes, "set_params")
    ]


def _names(items: list[Parameter]) -> set[str]:
    return {name.strip("\\* ") for item in items for name in item.name.split(",")}


def undocumented() -> Iterator[str]:
    """What the docstrings lack: a summary, a parameter or the result."""
    for entry in entries():
        if isinstance(entry.value, tuple):
            continue
        if not any(entry.doc["Summary"]):
            yield f"{entry.name} has no docstring"
        signature = entry.signature
        if signature is None:
            continue
        listed = _names(entry.doc["Parameters"]) | _names(entry.doc["Attributes"])
        yield from (f"{entry.name}({name})" for name in signature.parameters if name not in listed)
        has_result = signature.return_annotation not in (None, "None")
        is_described = entry.doc["Returns"] or entry.doc["Yields"]
        if has_result and not is_described and not inspect.isclass(entry.value):
            yield f"{entry.name} has no Returns"


class _Writer:
    """Turns the entries of one page into Markdown."""

    def __init__(self, page: Page, every: list[Entry]) -> None:
        self.page = page
        self.every = every
        self.by_name = {entry.name: entry for entry in every}

    def text(self) -> str:
        blocks = [f"# API: {self.page.title}", NOTICE]
        for entry in self.every:
            if entry.page == self.page and self._first_of(entry) is entry:
                blocks += self._blocks(entry)
        return "\n\n".join(blocks) + "\n"

    def _first_of(self, entry: Entry) -> Entry:
        """A method that several classes inherit stands once, under the first of them."""
        return next(other for other in self.every if other.value == entry.value)

    def _blocks(self, entry: Entry) -> Iterator[str]:
        yield f"{'###' if '.' in entry.name else '##'} {entry.name}"
        if isinstance(entry.value, tuple):
            yield ", ".join(f"`{value!r}`" for value in entry.value)
            return
        if entry.signature is not None:
            yield f"```py\n{_call(entry)}\n```"
        doc = entry.doc
        yield self._prose([*doc["Summary"], "", *doc["Extended Summary"]], entry)
        for section in filter(doc.get, _LISTS):
            is_frame = section == "Returns" and entry.signature is None
            yield "**Columns**" if is_frame else f"**{section}**"
            yield "\n".join(self._item(item, entry) for item in doc[section])
        for section in filter(doc.get, ("Notes", "References")):
            yield f"**{section}**"
            yield self._prose(doc[section], entry)
        if doc["Examples"]:
            yield "**Examples**"
            for paragraph in "\n".join(doc["Examples"]).split("\n\n"):
                is_code = paragraph.startswith(">>>")
                yield f"```pycon\n{paragraph}\n```" if is_code else paragraph
        members = [other for other in self.every if other.name.startswith(f"{entry.name}.")]
        shared = [first for first in map(self._first_of, members) if first not in members]
        if shared:
            links = (self._link(first.name.split(".")[1], first) for first in shared)
            yield f"It shares these methods: {', '.join(links)}."

    def _item(self, item: Parameter, entry: Entry) -> str:
        if entry.signature is None and not item.name:  # numpydoc takes a bare name for a type
            item = Parameter(item.type, "", item.desc)
        name = f"`{item.name}`" if item.name else ""
        kind = self._prose([item.type], entry)
        head = f"{name} ({kind})" if name and kind else name or kind
        description = self._prose(item.desc, entry).replace("\n", "\n  ").replace("\n  \n", "\n\n")
        return f"- {head}:\n  {description}" if description else f"- {head}"

    def _prose(self, lines: list[str], entry: Entry) -> str:
        """reStructuredText's ``code`` becomes Markdown's, and a `name` a link to its entry."""

        def convert(match: re.Match[str]) -> str:
            name = re.sub(r"^ilf\.([a-z]+\.(?=\w))?", "", match[2])
            owner = entry.name.split(".")[0]
            target = self.by_name.get(f"{owner}.{name}") or self.by_name.get(name)
            if match[1] == "``" or target is None:
                return f"`{match[2]}`"
            return self._link(match[2], self._first_of(target))

        return re.sub(r"(``?)([^`]+)\1", convert, "\n".join(lines).strip())

    def _link(self, text: str, target: Entry) -> str:
        file = "" if target.page == self.page else target.page.file
        return f"[`{text}`]({file}#{target.anchor})"


def _call(entry: Entry) -> str:
    """The signature with its defaults. The docstring has the types, as in scikit-learn."""
    assert entry.signature is not None
    name = entry.name if "." in entry.name else f"{entry.page.package}.{entry.name}"
    parameters = [p.replace(annotation=p.empty) for p in entry.signature.parameters.values()]
    lines = [f"{name}("]
    for piece in re.split(r"(?<=, )", str(inspect.Signature(parameters))[1:]):
        if len(lines[-1] + piece) > _WIDTH:
            lines.append("    ")
        lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


def _index(every: list[Entry]) -> str:
    blocks = [
        "# Reference",
        NOTICE,
        "The names here are stable. Everything else in the package is private, including the "
        "modules\ninside these packages. [The commands](commands.md) have a page of their own.",
    ]
    for page in PAGES:
        rows = [f"| `{page.package}` | |", "|---|---|"]
        for entry in every:
            if entry.page == page and "." not in entry.name:
                is_constant = isinstance(entry.value, tuple)
                summary = "Their names." if is_constant else " ".join(entry.doc["Summary"])
                summary = summary.replace("``", "`").replace("|", r"\|")
                rows.append(f"| [`{entry.name}`]({page.file}#{entry.anchor}) | {summary} |")
        blocks += [f"## {page.title}", "\n".join(rows)]
    return "\n\n".join(blocks) + "\n"


def written() -> dict[Path, str]:
    """Each page of the reference, and the text that it should have."""
    every = list(entries())
    texts = {page.file: _Writer(page, every).text() for page in PAGES}
    texts["index.md"] = _index(every)
    texts["commands.md"] = commands_page(NOTICE)
    return {FOLDER / file: text for file, text in texts.items()}


if __name__ == "__main__":
    for path, text in written().items():
        path.write_text(text, "utf-8")
    for lack in undocumented():
        print("Undocumented:", lack)
