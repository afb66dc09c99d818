"""Joint learners, `ILFClassifier`, evaluation and model files."""

from ilf.data.stratified import LabelStratifiedKFold
from ilf.learn.audit import find_label_issues
from ilf.learn.calibrator import JointCalibrator
from ilf.learn.chain import ChainClassifier
from ilf.learn.classifier import ILFClassifier
from ilf.learn.conformal import ConformalClassifier
from ilf.learn.evaluation import evaluate
from ilf.learn.joint import JointClassifier
from ilf.learn.powerset import PowersetClassifier
from ilf.learn.saving.files import load_model, save_model
from ilf.learn.selective import SelectiveClassifier
from ilf.learn.surrogate import SurrogateClassifier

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
