"""The default joint learner: several experts, pooled by weights that held-out rows choose."""

from ilf.learn.joint.classifier import JointClassifier

__all__ = ["JointClassifier"]
