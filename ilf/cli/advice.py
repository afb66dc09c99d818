"""What the commands say when nearly every prediction is the empty set."""

from typing import TYPE_CHECKING

from ilf.cli.output import tell

if TYPE_CHECKING:
    import numpy as np

    from ilf.data.labels import LabelSchema

_NEARLY_ALL, _FEWEST_ROWS = 0.9, 20
_REASONS = {
    "subset_zero_one": "no other single set is likelier, even where some label probably is on",
    "hamming": "hardly any label reaches a probability of one half",
    "f1": "a row without labels is likely, and only the empty set scores on it",
    "jaccard": "a row without labels is likely, and only the empty set scores on it",
}


def share_empty(predicted: "np.ndarray") -> float:
    """The share of predictions with no label on. A handful of rows shows no pattern."""
    return 1 - float(predicted.any(axis=1).mean()) if len(predicted) >= _FEWEST_ROWS else 0.0


def explain_empty_sets(share: float, loss: str, schema: "LabelSchema", rows: str) -> None:
    """If nearly all predictions are empty, say why, and name a loss to try."""
    from ilf.data.label_values import is_on_off

    if share >= _NEARLY_ALL and loss in _REASONS and all(map(is_on_off, schema.spellings)):
        tell(
            f"{share:.0%} of {rows} are the empty set. That is best for the loss {loss}, since "
            f"{_REASONS[loss]}. To find rare labels, try ilf predict with --loss macro_f1 or "
            "--loss micro_f1, or rank the rows with --proba."
        )
