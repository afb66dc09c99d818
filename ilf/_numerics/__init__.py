"""Optimisers and products that the label models and the learners share."""
