"""Frames and arrays become one validated `Sample`; its folds, model matrix, bins and label sets."""
