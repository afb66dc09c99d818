"""Read what scikit-learn passes to ``fit``: labels or one ordinary target."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.multiclass import type_of_target

from ilf._utils.errors import InputError, warn
from ilf._utils.text import listing
from ilf.data.frames import as_pandas
from ilf.data.label_values import MOST_DECLARED_VALUES
from ilf.data.labels import LabelSchema, read_labels
from ilf.data.sample import Sample
from ilf.data.tag_lists import holds_tags, holds_texts, tag_table


class Target(NamedTuple):
    """The labels' codes, which are observed, their schema, and whether Y was one-dimensional."""

    codes: np.ndarray
    observed: np.ndarray | None
    schema: LabelSchema
    is_flat: bool = False

    def take(self, rows: np.ndarray) -> "Target":
        observed = None if self.observed is None else self.observed[rows]
        return self._replace(codes=self.codes[rows], observed=observed)

    def sample(self, X: Any, weights: Any, groups: Any, Y: Any = None) -> Sample:
        """These labels with their features. Of ``Y`` only the index is used."""
        return Sample.from_codes(X, self.codes, self.schema, weights, groups, self.observed, Y=Y)


def read_target(Y: Any) -> Target:
    """A table of labels, lists of tags, or a single column of classes."""
    target = _read(as_pandas(Y))
    kinds = zip(target.schema.names, target.schema.kinds, strict=True)
    measurements = [name for name, kind in kinds if kind == "measurement"]
    if measurements:
        raise InputError(
            f"Unknown label type: a classifier cannot predict the continuous measurements "
            f"{listing(measurements)}. Cut them into ranges (pandas.qcut), or leave them out."
        )
    if target.observed is not None:
        if not target.observed.any():
            raise InputError("Every label is missing (NaN), so there is nothing to learn from.")
        never = [target.schema.names[j] for j in np.flatnonzero(~target.observed.any(axis=0))]
        if never:
            warn(f"No row has a value for {listing(never)}, so predictions are a guess there.")
    return target


def split_off_new_tags(Y: Any, schema: LabelSchema) -> tuple[Any, np.ndarray | None]:
    """Later rows' labels; and, if they are tags, which rows have each one that the schema lacks."""
    Y = as_pandas(Y)
    are_tags = len(schema.names) > 1 if holds_texts(Y) else holds_tags(Y)
    if not are_tags:
        return Y, None
    tags = tag_table(Y, is_later=True)
    absent = 0 * tags.sum(axis=1, skipna=False)  # NaN in a row whose tags are unknown
    known = pd.DataFrame({name: tags.get(name, absent) for name in schema.names})
    return known, (tags.loc[:, ~tags.columns.isin(schema.names)] == 1).to_numpy(bool)


def doubt_about_on(schema: LabelSchema) -> str:
    """Why it is not known which value of some labels is on, if it is not."""
    if not schema.coded_1_and_2:
        return ""
    return (
        f"Only 1 and 2 occur in {listing(schema.coded_1_and_2)}, so it is not clear which is on. "
        "Recode them as 0 and 1, or set label_map to '2=0' if 1 means yes, or to '1=0,2=1'."
    )


def _read_table(Y: Any) -> Target:
    codes, observed, schema = read_labels(Y)
    return Target(codes, observed, schema)


def _read(Y: Any) -> Target:
    if Y is None or sparse.issparse(Y) or isinstance(Y, pd.DataFrame) or holds_tags(Y):
        return _read_table(Y)
    column = np.asarray(Y, dtype=object if isinstance(Y, list | tuple) else None)
    if column.ndim != 1 or len(column) == 0:
        return _read_table(Y)
    if pd.isna(column).any():
        return _read_table(Y)._replace(is_flat=True)
    if not np.isscalar(column[0]):
        raise InputError("Y must have one column per label, but its rows differ in length.")
    if type_of_target(np.asarray(Y), "y", raise_unknown=True) == "continuous":
        raise InputError("Unknown label type: y is continuous. Cut it into ranges.")
    classes, codes = np.unique(np.asarray(Y), return_inverse=True)
    if len(classes) > MOST_DECLARED_VALUES:
        raise InputError(
            f"y has {len(classes):,} classes, and the limit is {MOST_DECLARED_VALUES}."
        )
    if len(classes) == 1:
        raise InputError("y has only one class. To fit a constant label, pass it as a column.")
    name = Y.name if isinstance(Y, pd.Series) and isinstance(Y.name, str) else 0
    schema = LabelSchema((name,), name != 0, (tuple(classes.tolist()),))
    return Target(codes.astype(np.uint8)[:, None], None, schema, is_flat=True)
