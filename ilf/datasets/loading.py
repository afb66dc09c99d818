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
    path : str or path
    labels : names, int or path
        The label columns; or ``+k`` for the first k, ``-k`` for the last k, or the path of a
        Mulan XML file. ARFF and svmlight files usually declare their own.
    tags, tag_separator : str
        One column that lists each row's labels, and the text between two labels.
    ids : names
        The columns that identify rows and are not features. ``[]`` means that there are none.
    features : names
        The feature columns, in the order wanted. Unless ``ids`` is given, all the columns
        that are left over become ids.
    categorical : names or mapping
        Features to read as categories, even if they look like numbers. Given together
        with ``features``, it leaves nothing to guess: the other features must be numbers. A
        mapping gives each one's known categories, whose spelling the cells then take.
    like : Dataset
        The training data, if the file holds rows to predict. It supplies ``labels``,
        ``features`` and ``categorical``, and the label columns may be absent.
    require_labels : bool
        If false, label columns may be absent from the file, and are then all NaN.
    format : str
        ``"arff"``, ``"csv"``, ``"parquet"``, ``"svmlight"`` or ``"xlsx"``.
    encoding : str
        A text file's, such as ``"shift_jis"``.
    separator, decimal : str
        The character between cells, and the decimal mark, ``"."`` or ``","``.
    header_row : int
        The row that holds the column names, counted from 1, or 0 if there is none.
    sheet : str or int
        A workbook's sheet, by name or counted from 1.

    Returns
    -------
    Dataset

    Raises
    ------
    InputError
        If the file cannot be read, or could be read in two ways.

    Examples
    --------
    >>> from importlib.resources import files
    >>> load(files("ilf_datasets") / "sample.csv", labels=-9).Y.shape
    (2000, 9)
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
