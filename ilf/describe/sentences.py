"""The one table of sentences."""

SENTENCES = {
    "check.ok": "No dependence was found between the factors of the {method} rule.",
    "check.missed": "The {method} rule missed {links}:",
    "check.violation": "{a} and {b} are in different factors, but depend on each other once the "
    "features are known ({p}).",
    "check.violation_given": "{a} and {b} are in different factors, but depend on each other once "
    "the features and {others} are known ({p}).",
    "check.cause": "Either its assumption, {assumption}, fails here, or its tests were too weak.",
    "check.advice": "Use method='sequential', which assumes nothing.",
    "check.advice_with_test": "Use method='sequential', which assumes nothing, with the {test} "
    "test.",
}


def say(key: str, **fields: object) -> str:
    """A sentence of the table, with its fields filled in."""
    return SENTENCES[key].format(**fields)
