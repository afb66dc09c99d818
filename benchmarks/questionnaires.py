"""Synthetic questionnaires: ordered answers to items that fall into correlated scales."""

import numpy as np
import pandas as pd
from scipy.stats import norm

ITEMS_PER_SCALE = 5


def questionnaire(
    n_rows: int = 4000, n_scales: int = 27, n_values: int = 6, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame, list[list[str]]]:
    """Features, answers and the true scales, from a graded response model.

    Each scale has a latent trait. The traits correlate at about 0.3, and move with age and sex.
    An item loads on its trait with 0.5 to 0.8, one in four is reversed, and its cuts are its own.
    """
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n_rows),
            "sex": rng.choice(["female", "male"], n_rows),
            "education": rng.integers(1, 6, n_rows),
        }
    )
    causes = np.column_stack([(X.age - 49) / 18, np.where(X.sex == "male", 1, -1)])
    shared = rng.normal(size=(n_rows, 1))
    traits = np.sqrt(0.3) * shared + np.sqrt(0.7) * rng.normal(size=(n_rows, n_scales))
    traits += causes @ rng.normal(0, 0.15, size=(2, n_scales))

    answers = {}
    scales = [[f"s{s}_{i}" for i in range(ITEMS_PER_SCALE)] for s in range(n_scales)]
    for trait, items in zip(traits.T, scales, strict=True):
        for item in items:
            loading = rng.uniform(0.5, 0.8) * rng.choice([1, -1], p=[0.75, 0.25])
            response = loading * trait + np.sqrt(1 - loading**2) * rng.normal(size=n_rows)
            cuts = norm.ppf(np.arange(1, n_values) / n_values) + rng.normal(0, 0.3)
            answers[item] = 1 + np.digitize(response, cuts)
    return X, pd.DataFrame(answers), scales
