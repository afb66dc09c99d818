"""The rules, by name."""

from collections.abc import Callable

from ilf.factors.composition import composition
from ilf.factors.findings import Findings
from ilf.factors.search import Search

RULES: dict[str, Callable[[Search], Findings]] = {"composition": composition}
