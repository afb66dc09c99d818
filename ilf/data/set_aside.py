"""A file's groups and weights are not among its features, so they are easily left behind."""

from typing import Any

import pandas as pd

from ilf._utils.errors import InputError

#: The key in ``X.attrs`` for the names of the columns that were read as "groups" and "weights".
SET_ASIDE = "ilf_set_aside"


def check_passed_on(X: Any, groups: Any, sample_weight: Any) -> None:
    """Refuse features whose file had groups or weights, if these did not come with them."""
    if not isinstance(X, pd.DataFrame):
        return
    names = {role: name for role, name in X.attrs.get(SET_ASIDE, {}).items() if name not in X}
    advice = []
    if "groups" in names and groups is None:
        advice.append(
            f"Pass groups=data.groups for {names['groups']!r}, or groups=False if the rows are "
            "independent."
        )
    if "weights" in names and sample_weight is None:
        advice.append(
            f"Pass sample_weight=data.weights for {names['weights']!r}, or name it in ids, not in "
            "weights, to count each row once."
        )
    if advice:
        raise InputError(" ".join(["ilf.load set aside columns that were not passed on.", *advice]))
