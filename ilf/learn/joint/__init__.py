"""The default joint learner: base learners, stacked on held-out rows, and a back-off chain."""
