"""Joint learners, `ILFClassifier`, evaluation and model files."""

from ilf.learn.calibrator import JointCalibrator
from ilf.learn.chain import ChainClassifier
from ilf.learn.classifier import ILFClassifier
from ilf.learn.evaluation import evaluate
from ilf.learn.joint import JointClassifier
from ilf.learn.powerset import PowersetClassifier
from ilf.learn.saving.files import load_model, save_model
from ilf.learn.surrogate import SurrogateClassifier

__all__ = [
    "ChainClassifier",
    "ILFClassifier",
    "JointCalibrator",
    "JointClassifier",
    "PowersetClassifier",
    "SurrogateClassifier",
    "evaluate",
    "load_model",
    "save_model",
]
