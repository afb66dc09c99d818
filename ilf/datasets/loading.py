"""``load``: any supported file becomes a ``Dataset``."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from ilf._errors import InputError, check_choice
from ilf._files import PathLike
from ilf.datasets.dataset import Dataset
from ilf.datasets.formats import naming, read_table
from ilf.datasets.label_choice import COUNT, Labels
from ilf.datasets.roles import Categorical, Roles
from ilf.datasets.selection import Names


def load(
    path: PathLike,
    labels: Labels | None = None,
    *,
    tags: str | None = None,
    tag_separator: str | None = None,
    ids: Names | None = None,
    features: Names | None = None,
    categorical: Categorical | None = None,
    like: Dataset | None = None,
    require_labels: bool = True,
    format: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
    sheet: str | int | None = None,
) -> Dataset:
    """Read an ARFF, CSV, xlsx, Parquet or svmlight file, which may be packed with gzip or bzip2.

    Whatever is left as ``None`` is inferred, and the result's ``notes`` say how. Columns are named
    by a list, or by text with commas between names or patterns such as ``"tag_*"``.

    Parameters
    ----------
    labels : the label columns; or ``+k`` for the first k, ``-k`` for the last k, or the path of a
        Mulan XML file. ARFF and svmlight files usually declare their own.
    tags, tag_separator : one column that lists each row's labels, and the text between two labels.
    ids : the columns that identify rows and are not features. ``[]`` means that there are none.
    features : the feature columns, in the order wanted. Unless ``ids`` is given, all the columns
        that are left over become ids.
    categorical : features to read as categories, even if they look like numbers. Given together
        with ``features``, it leaves nothing to guess: the other features must be numbers. A
        mapping gives each one's known categories, whose spelling the cells then take.
    like : the training data, if the file holds rows to predict. It supplies ``labels``,
        ``features`` and ``categorical``, and the label columns may be absent.
    require_labels : if false, label columns may be absent from the file, and are then all NaN.
    format : ``"arff"``, ``"csv"``, ``"parquet"``, ``"svmlight"`` or ``"xlsx"``.
    encoding : of a text file, such as ``"shift_jis"``.
    separator, decimal : the character between cells, and the decimal mark, ``"."`` or ``","``.
    header_row : the row that holds the column names, counted from 1, or 0 if there is none.
    sheet : a workbook's sheet, by name or counted from 1.

    Raises
    ------
    InputError : if the file cannot be read, or could be read in two ways.
    """
    check_choice("decimal", decimal, (None, ".", ","))
    if tag_separator == "":
        raise InputError("tag_separator must not be empty.")
    if like is not None:
        require_labels = False
        labels = list(like.Y) if labels is None else labels
        features = list(like.X) if features is None else features
        if categorical is None:
            kinds = like.X.dtypes.items()
            categorical = {n: k.categories for n, k in kinds if isinstance(k, pd.CategoricalDtype)}
    file, notes = Path(path).expanduser(), list[str]()
    with naming(path):
        table = read_table(
            file,
            notes,
            format=format,
            encoding=encoding,
            separator=separator,
            header_row=header_row,
            sheet=sheet,
            expected=_names_in(features) or _names_in((tags or labels) if require_labels else None),
        )
        roles = Roles(table, notes)
        try:
            roles.take_ids(ids)
            roles.take_features(features)
            Y = roles.take_labels(labels, tags, tag_separator, file, require_labels)
            X = roles.type_features(categorical, decimal)
        except InputError as error:
            # A wrong guess about the layout shows only now, as a column that is absent or odd.
            raise InputError(" ".join([str(error), *roles.layout_notes])) from error.__cause__
    if table.weights is not None:
        notes.append("The rows have weights: pass them on as sample_weight when you fit.")
    return Dataset(X, Y, roles.id_frame(), table.weights, tuple(notes))


def _names_in(choice: object) -> list[str]:
    if isinstance(choice, str):
        return [] if COUNT.fullmatch(choice) else choice.split(",")
    return list(map(str, choice)) if isinstance(choice, Collection) else []
