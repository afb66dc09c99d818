"""Irreducible label factors: which labels still depend on each other, given the features."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ilf._utils.errors import ILFWarning, InputError
from ilf._utils.lazy import find_name
from ilf._utils.version import VERSION

if TYPE_CHECKING:
    from ilf.boundaries import MarkovBoundarySelector, markov_boundary
    from ilf.datasets import Dataset, load
    from ilf.decision import FactoredDistribution
    from ilf.decomposition import Decomposition, ILFDecomposer, check_assumptions, decompose
    from ilf.learn import (
        ChainClassifier,
        ConformalClassifier,
        ILFClassifier,
        JointCalibrator,
        JointClassifier,
        LabelStratifiedKFold,
        PowersetClassifier,
        SelectiveClassifier,
        SurrogateClassifier,
        evaluate,
        find_label_issues,
        load_model,
        save_model,
    )

__version__ = VERSION

# Names load on first use, so that `ilf --help` does not wait for the numerical libraries.
_HOMES = {
    "ChainClassifier": "learn",
    "ConformalClassifier": "learn",
    "Dataset": "datasets",
    "Decomposition": "decomposition",
    "FactoredDistribution": "decision",
    "ILFClassifier": "learn",
    "ILFDecomposer": "decomposition",
    "JointCalibrator": "learn",
    "JointClassifier": "learn",
    "LabelStratifiedKFold": "learn",
    "MarkovBoundarySelector": "boundaries",
    "PowersetClassifier": "learn",
    "SelectiveClassifier": "learn",
    "SurrogateClassifier": "learn",
    "check_assumptions": "decomposition",
    "decompose": "decomposition",
    "evaluate": "learn",
    "find_label_issues": "learn",
    "load": "datasets",
    "load_model": "learn",
    "markov_boundary": "boundaries",
    "save_model": "learn",
}
_SUBPACKAGES = ("consistency", "datasets", "decision", "independence", "learn", "report")

__all__ = [
    "ChainClassifier",
    "ConformalClassifier",
    "Dataset",
    "Decomposition",
    "FactoredDistribution",
    "ILFClassifier",
    "ILFDecomposer",
    "ILFWarning",
    "InputError",
    "JointCalibrator",
    "JointClassifier",
    "LabelStratifiedKFold",
    "MarkovBoundarySelector",
    "PowersetClassifier",
    "SelectiveClassifier",
    "SurrogateClassifier",
    "check_assumptions",
    "decompose",
    "evaluate",
    "find_label_issues",
    "load",
    "load_model",
    "markov_boundary",
    "save_model",
]


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"ilf.{name}")
    return find_name(__name__, _HOMES, name)


def __dir__() -> list[str]:
    return sorted({*__all__, *_SUBPACKAGES})
