"""The rules, by name."""

from collections.abc import Callable

from ilf.factors.composition import composition
from ilf.factors.context import RuleContext
from ilf.factors.dag import dag
from ilf.factors.exhaustive import exhaustive
from ilf.factors.findings import Findings
from ilf.factors.intersection import intersection
from ilf.factors.sequential import sequential

RULES: dict[str, Callable[[RuleContext], Findings]] = {
    "composition": composition,
    "intersection": intersection,
    "dag": dag,
    "sequential": sequential,
    "exhaustive": exhaustive,
}
