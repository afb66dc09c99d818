"""Check the settings that estimators share."""

from importlib.util import find_spec
from numbers import Integral, Real
from typing import Any

import numpy as np

from ilf._utils.errors import InputError


def check_level(argument: str, value: Any) -> None:
    """Refuse a significance level outside (0, 1)."""
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise InputError(f"{argument} must be a number between 0 and 1, not {value!r}.")


def check_whole(argument: str, value: Any, least: int) -> None:
    """Refuse anything but a whole number of at least ``least``."""
    if not (isinstance(value, Integral) and int(value) >= least):
        raise InputError(f"{argument} must be a whole number of at least {least}, not {value!r}.")


def seed_from(random_state: Any) -> int:
    """One seed for a whole run. None means 0, so that results repeat unless asked to differ."""
    if random_state is None:
        return 0
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int(random_state.bytes(3).hex(), 16)
    check_whole("random_state", random_state, 0)
    return int(random_state)


def check_effect(value: Any) -> None:
    """Refuse a least effect size outside [0, 1]."""
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise InputError(f"min_effect must be a number from 0 to 1, not {value!r}.")


def seeded_clone(estimator: Any, seed: int) -> Any:
    """A copy that is seeded wherever the user left the seed open."""
    from sklearn.base import clone

    model = clone(estimator, safe=False)
    if not hasattr(model, "get_params"):
        return model
    seeds = [k for k, v in model.get_params().items() if k.endswith("random_state") and v is None]
    return model.set_params(**dict.fromkeys(seeds, seed % 2**32))


def check_pgmpy(who: str) -> None:
    """pgmpy does not yet declare Python 3.15, so there it is not installed with ilf."""
    if find_spec("pgmpy") is None:
        raise InputError(
            f"{who} needs pgmpy. Use Python 3.14 or earlier, or run: "
            "pip install --ignore-requires-python 'pgmpy>=1.1.2,<1.2'"
        )
