"""The outcome of checking a rule's assumption, which prints in plain words."""

from dataclasses import dataclass

from ilf._utils.text import counted, listing, p_text
from ilf.describe.sentences import GIVEN, Given, say
from ilf.factors.assumptions import Violation
from ilf.factors.result import Names

_ASSUMPTIONS = {
    "composition": "Composition",
    "intersection": "Intersection",
    "dag": "faithfulness to its DAG",
}


@dataclass(frozen=True, repr=False)
class AssumptionCheck:
    """What `check_assumptions` found. It is true if nothing is wrong, and prints in plain words.

    Attributes
    ----------
    method : the rule that was checked.
    violations : the dependence found between its factors, strongest evidence first.
    other_test : the test that found it, if that is not the one that the decomposition used.
    given : the words for what the labels were conditioned on.
    """

    method: str
    violations: tuple[Violation, ...]
    other_test: str | None = None
    given: Given = GIVEN["features"]

    def __bool__(self) -> bool:
        return self.ok

    @property
    def ok(self) -> bool:
        """No dependence was found between the factors."""
        return not self.violations

    @property
    def labels(self) -> Names:
        """Every label that takes part in a violation."""
        return tuple(dict.fromkeys(label for found in self.violations for label in found.labels))

    @property
    def suggested_method(self) -> str | None:
        """The rule to use instead, or None."""
        return None if self.ok else "sequential"

    def __repr__(self) -> str:
        if self.ok:
            return say("check.ok", method=self.method)
        missed = counted(len(self.violations), "link")
        lines = [say("check.missed", method=self.method, links=missed)]
        lines += [f"- {_describe(violation, self.given)}" for violation in self.violations]
        if self.method in _ASSUMPTIONS:
            lines.append(say("check.cause", assumption=_ASSUMPTIONS[self.method]))
        lines.append(
            say(
                "check.advice_with_test" if self.other_test else "check.advice",
                test=self.other_test,
            )
        )
        return "\n".join(lines)


def _describe(violation: Violation, given: Given) -> str:
    a, b = violation.pair
    return say(
        "check.violation_given" if violation.given else "check.violation",
        a=repr(a),
        b=repr(b),
        given=given,
        others=listing(violation.given),
        p=p_text(violation.p_adjusted, "adjusted p"),
    )
