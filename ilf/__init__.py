"""Irreducible label factors: which labels still depend on each other, given the features."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ilf._errors import InputError

if TYPE_CHECKING:
    from ilf.datasets import Dataset, load
    from ilf.factors import Decomposition, ILFDecomposer, decompose

__version__ = "0.1.0"

# Names load on first use, so that `ilf --help` does not wait for the numerical libraries.
_HOMES = {
    "Dataset": "datasets",
    "load": "datasets",
    "Decomposition": "factors",
    "ILFDecomposer": "factors",
    "decompose": "factors",
}
_SUBPACKAGES = ("consistency", "datasets", "decision", "independence", "learn", "report")

__all__ = [
    "Dataset",
    "Decomposition",
    "ILFDecomposer",
    "InputError",
    "decompose",
    "load",
]


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"ilf.{name}")
    if name in _HOMES:
        return getattr(import_module(f"ilf.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'ilf' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *_SUBPACKAGES})
