"""The rules, by name."""

from collections.abc import Callable

from ilf.factors.composition import composition
from ilf.factors.dag import dag
from ilf.factors.exhaustive import exhaustive
from ilf.factors.findings import Findings
from ilf.factors.intersection import intersection
from ilf.factors.search import Search
from ilf.factors.sequential import sequential

RULES: dict[str, Callable[[Search], Findings]] = {
    "composition": composition,
    "intersection": intersection,
    "dag": dag,
    "sequential": sequential,
    "exhaustive": exhaustive,
}
