"""Joint learners, `ILFClassifier`, evaluation and model files."""

from typing import TYPE_CHECKING, Any

from ilf._utils.lazy import find_name

if TYPE_CHECKING:
    from ilf.data.stratified import LabelStratifiedKFold
    from ilf.learn.audit import find_label_issues
    from ilf.learn.calibrator import JointCalibrator
    from ilf.learn.chain import ChainClassifier
    from ilf.learn.classifier import ILFClassifier
    from ilf.learn.conformal import ConformalClassifier
    from ilf.learn.evaluation import evaluate
    from ilf.learn.joint.classifier import JointClassifier
    from ilf.learn.powerset import PowersetClassifier
    from ilf.learn.saving.files import load_model, save_model
    from ilf.learn.selective import SelectiveClassifier
    from ilf.learn.surrogate import SurrogateClassifier

# Names load on first use, so that serving a model does not wait for all that trains one.
_HOMES = {
    "ChainClassifier": "learn.chain",
    "ConformalClassifier": "learn.conformal",
    "ILFClassifier": "learn.classifier",
    "JointCalibrator": "learn.calibrator",
    "JointClassifier": "learn.joint.classifier",
    "LabelStratifiedKFold": "data.stratified",
    "PowersetClassifier": "learn.powerset",
    "SelectiveClassifier": "learn.selective",
    "SurrogateClassifier": "learn.surrogate",
    "evaluate": "learn.evaluation",
    "find_label_issues": "learn.audit",
    "load_model": "learn.saving.files",
    "save_model": "learn.saving.files",
}

__all__ = [
    "ChainClassifier",
    "ConformalClassifier",
    "ILFClassifier",
    "JointCalibrator",
    "JointClassifier",
    "LabelStratifiedKFold",
    "PowersetClassifier",
    "SelectiveClassifier",
    "SurrogateClassifier",
    "evaluate",
    "find_label_issues",
    "load_model",
    "save_model",
]


def __getattr__(name: str) -> Any:
    return find_name(__name__, _HOMES, name)


def __dir__() -> list[str]:
    return __all__
