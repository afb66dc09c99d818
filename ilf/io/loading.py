"""``load``: any supported file becomes a ``Dataset``."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ilf._utils.errors import InputError, check_choice
from ilf._utils.files import PathLike
from ilf.data.feature_kinds import declared_in
from ilf.io.dataset import RESPELLING, Dataset, as_notes
from ilf.io.feature_table import Categorical, FeatureTable, known_forms
from ilf.io.formats import naming, read_table
from ilf.io.joining import join_features
from ilf.io.label_choice import COUNT, Labels
from ilf.io.label_reader import LabelReader, parse_label_map
from ilf.io.label_table import take_labels
from ilf.io.roles import Roles
from ilf.io.selection import Names, expand


def load(
    path: PathLike,
    labels: Labels | None = None,
    *,
    tags: str | None = None,
    tag_separator: str | None = None,
    ids: Names | None = None,
    features: Names | None = None,
    categorical: Categorical | None = None,
    text: Names | None = None,
    groups: str | None = None,
    weights: str | None = None,
    presence: bool = False,
    label_map: Mapping[Any, Any] | str | None = None,
    ordinal: Mapping[str, Iterable[Any]] | None = None,
    merge_by: str | None = None,
    feature_file: PathLike | None = None,
    like: Dataset | None = None,
    require_labels: bool = True,
    format: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
    sheet: str | int | None = None,
    numeric: Names | None = None,
    day_first: bool | None = None,
) -> Dataset:
    """Read a table of features and labels, from a file in any of the formats below.

    Whatever is left as ``None`` is inferred, and the result's ``notes`` say how. Set ``text``,
    ``groups`` or ``merge_by`` to ``""`` for none. Columns are named by a list, or by text with
    commas between names or patterns such as ``"tag_*"``.

    Parameters
    ----------
    path : str or path
        A file, or a folder of Parquet files.
    labels : names, int or path
        The label columns; or ``+k`` for the first k, ``-k`` for the last k, or the path of a
        Mulan XML file. ARFF and svmlight files usually declare their own.
    tags, tag_separator : str
        One column that lists each row's labels, and the text between two labels. ``tags`` may
        name several columns, with commas or a pattern.
    ids : names
        The columns that identify rows and are not features. ``[]`` means that there are none.
    features : names
        The feature columns, in the order wanted. Unless ``ids`` is given, all the columns
        that are left over become ids. A column of vectors gives a feature for each position.
    categorical : names or mapping
        Features to read as categories, even if they look like numbers. Given together
        with ``features``, it leaves nothing to guess: the other features must be numbers. A
        mapping gives each one's known categories, whose spelling the cells then take.
    numeric : names
        Features to read as numbers, even if they look like codes or ids.
    text : names
        Columns of prose, which become string columns of ``X``.
    groups : str
        The column that marks each row's subject. It becomes ``groups``, and is no feature. Unasked,
        a repeating id is taken, and also stays in ``X``, where `decompose` and the classifiers
        find it again. ``"auto"`` takes it out.
    weights : str
        The column of the rows' weights. It becomes ``weights``, and is no feature.
    presence : bool
        Read a label cell as 1 if it holds a count above 0 or any text, and 0 or a blank as 0.
    label_map : dict or str
        New spellings for label cells, applied first: ``{-1: None, "": 0}`` makes -1 missing
        and a blank 0, as does ``"-1=,=0"``.
    ordinal : dict
        A label's values from lowest to highest, by its name or a pattern.
    merge_by : str
        For long format: the id (or ids, with commas between them) whose rows become one, with
        all their tags. If a further column holds each tag's value, name it in ``labels``.
    feature_file : str or path
        A second table, joined on the id column that both have. By default, the other columns
        of the first are then the labels.
    like : Dataset
        The training data, if the file holds rows to predict. It supplies ``labels``,
        ``features``, ``categorical``, ``text``, ``presence`` and ``label_map``, and the label
        columns may be absent.
    require_labels : bool
        If false, the file holds rows to predict: absent label columns are all NaN, and empty
        rows are kept.
    format : str
        ``"arff"``, ``"csv"``, ``"fasttext"``, ``"jsonl"``, ``"mat"``, ``"npz"``, ``"parquet"``,
        ``"sas"``, ``"spss"``, ``"stata"``, ``"svmlight"`` or ``"xlsx"``, also in gzip or bzip2.
    encoding : str
        A text file's, such as ``"shift_jis"``.
    separator, decimal : str
        The character between cells, and the decimal mark, ``"."`` or ``","``.
    day_first : bool
        Whether 01/02/2024 is in February, where no other date of the column tells.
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
    respelling = parse_label_map(label_map) if isinstance(label_map, str) else label_map
    if like is not None:
        require_labels = False
        if not presence and label_map is None:
            presence, respelling = like.Y.attrs.get(RESPELLING, (False, None))
        labels = list(like.Y) if labels is None else labels
        subjects = [n for n, kind in declared_in(like.X).items() if kind == "groups"]
        features = [n for n in like.X if n not in subjects] if features is None else features
        if categorical is None:
            kinds = like.X.dtypes.items()
            categorical = {
                name: dtype.categories
                for name, dtype in kinds
                if isinstance(dtype, pd.CategoricalDtype) and name not in subjects
            }
        if text is None:
            strings = like.X.select_dtypes(["string", "object"])
            text = [name for name in expand(features, list(map(str, like.X))) if name in strings]
    reader = LabelReader(presence, respelling, ordinal, like and like.Y, is_strict=require_labels)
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
            keeps_empty_rows=not require_labels and feature_file is None,
        )
    if feature_file is not None:
        second, second_notes = Path(feature_file).expanduser(), list[str]()
        with naming(feature_file):
            others = read_table(second, second_notes, encoding=encoding)
        notes += [f"{second.name}: {note}" for note in second_notes]
        with naming(path):
            named = _names_in(ids) + _names_in(merge_by) + _names_in(groups)
            table = join_features(table, others, second.name, named, notes)
    reader.declares_order = table.format != "arff"
    reader.decimal = decimal
    reader.separator = table.separator
    roles = Roles(table, notes, is_training=require_labels)
    with naming(path):
        try:
            roles.open_named(
                [
                    n
                    for c in (labels, tags, ids, features, text, groups, weights)
                    for n in _names_in(c)
                ]
            )
            roles.take_ids(ids)
            roles.take_features(features, text)
            roles.take_groups_and_weights(groups, weights)
            Y = take_labels(roles, reader, file, labels, tags, tag_separator, merge_by)
            if features is None and (table.format == "jsonl" or roles.is_auto(text)):
                roles.open_features()
            forms = None if like is None else known_forms(like.X)
            reading = FeatureTable(roles, categorical, numeric, forms)
            X, row_weights = reading.read(decimal, day_first, text, groups, Y)
        except InputError as error:
            # A wrong guess about the layout shows only now, as a column that is absent or odd.
            raise InputError(" ".join([str(error), *roles.layout_notes])) from error.__cause__
    if presence or respelling:
        Y.attrs[RESPELLING] = (presence, respelling and dict(respelling))
    if table.weights is not None and not weights:
        notes.append("The rows have weights: pass them on as sample_weight when you fit.")
    return Dataset(
        X, Y, roles.id_frame(), row_weights, as_notes(notes), groups=roles.group_column()
    )


def _names_in(choice: object) -> list[str]:
    if isinstance(choice, str):
        return [] if COUNT.fullmatch(choice) else choice.split(",")
    return list(map(str, choice)) if isinstance(choice, Collection) else []
