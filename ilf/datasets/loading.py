"""``load``: any supported file becomes a ``Dataset``."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ilf._files import PathLike
from ilf.datasets.arff import read_arff
from ilf.datasets.dataset import Dataset
from ilf.datasets.label_xml import find_label_xml, read_label_xml
from ilf.datasets.labels import binary_column
from ilf.datasets.source import decode, read_bytes, unpacked_name
from ilf.datasets.table import Table


def load(path: PathLike, labels: Any = None) -> Dataset:
    """Read an ARFF or CSV file."""
    path, notes = Path(path), list[str]()
    if unpacked_name(path).suffix.lower() == ".arff":
        table = read_arff(decode(read_bytes(path), None, notes))
        labels = labels or find_label_xml(path) or table.labels
    else:
        frame = pd.read_csv(path)
        table = Table(dict(frame.items()), len(frame))
    names = list(table.columns)
    if isinstance(labels, Path):
        listed = set(read_label_xml(labels))
        labels = [name for name in names if name in listed]
    elif isinstance(labels, int):
        labels = names[:labels] if labels > 0 else names[labels:]
    elif isinstance(labels, str):
        labels = labels.split(",")
    X, Y, ids = dict(table.columns), {}, {}
    for name in labels:
        states, _ = binary_column(pd.Series(np.asarray(X.pop(name))), name)
        Y[name] = np.where(states < 0, np.nan, states) if (states < 0).any() else states
    for name, column in list(X.items()):
        if not pd.api.types.is_numeric_dtype(column):
            X[name] = column.astype("category")
            if name in table.free_text or (table.rows >= 10 and column.is_unique):
                ids[name] = X.pop(name)
                notes.append(f"Left {name!r} out of the features: it identifies the rows.")
    return Dataset(
        pd.DataFrame(X),
        pd.DataFrame(Y),
        pd.DataFrame(ids) if ids else None,
        table.weights,
        (*notes,),
    )
