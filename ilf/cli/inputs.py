"""From flags to the library's objects: data, decomposers and saved results."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ilf
from ilf._utils.errors import InputError
from ilf.cli.flag_groups import given
from ilf.cli.flags import Columns, Finding, Layout
from ilf.cli.output import busy, in_flags, tell

if TYPE_CHECKING:
    import pandas as pd

    from ilf.data.features import FeatureSchema
    from ilf.data.labels import LabelSchema


def read(file: Path, progress: bool, **options: Any) -> "ilf.Dataset":
    """Load a file, and pass on what the reader inferred."""
    with busy(f"Reading {file}", progress):
        data = ilf.load(file, **options)
    for note in data.notes:
        tell(in_flags(note))
    return replace(data, Y=whole_numbers(data.Y))


def whole_numbers(Y: "pd.DataFrame") -> "pd.DataFrame":
    """Labels that print as 1, where their gaps would make it 1.0."""
    floats = Y.select_dtypes("floating")
    if not floats.isna().any(axis=None):
        return Y
    return Y.astype(dict.fromkeys(floats.columns[(floats.fillna(0) % 1 == 0).all()], "Int64"))


def read_labelled(
    file: Path,
    columns: Columns,
    layout: Layout,
    progress: bool,
    saved: "ilf.Decomposition | None" = None,
    finding: Finding | None = None,
) -> "ilf.Dataset":
    """Load a file that must have label values. A saved result knows their names and orders."""
    # The groups are passed on by themselves, so X need not hold them too.
    options = {"groups": "auto"} | given(columns, layout)
    if saved is not None and all(isinstance(label, str) for label in saved.labels):
        is_respelled = bool(options.keys() & {"labels", "tags", "presence", "ordinal"})
        options.setdefault("labels", saved.labels)
        if not is_respelled:
            schema = saved.result.record.labels
            ordered = dict(zip(schema.names, schema.ordered, strict=True))
            options["ordinal"] = {
                n: v for n, v in own_values(schema).items() if ordered[n] and v[1:]
            }
    data = read(file, progress, **options)
    is_guessed = data.groups is not None and columns.groups in (None, "auto")
    if is_guessed and finding is not None and not _takes_groups(finding):
        raise InputError(
            f"{file}: Only the default test allows for groups, and one subject's rows, taken as "
            "independent, give false edges. Use that test, or set groups to '' for none."
        )
    if data.Y.isna().all(axis=None):
        raise InputError(f"{file} has no label values, so it can only be given to ilf predict.")
    if saved is None and data.Y.isna().any(axis=None) and (data.Y.nunique() < 2).all():
        raise InputError(
            f"{file}: Each label has one value and blanks. If a blank means no, set presence."
        )
    return replace(data, Y=_in_own_words(data.Y))


def _in_own_words(Y: "pd.DataFrame") -> "pd.DataFrame":
    from ilf.io.dataset import ON_OFF_WORDS

    words = Y.attrs.get(ON_OFF_WORDS, {})
    spelled = Y.copy() if words else Y
    for name, pair in words.items():
        spelled[name] = Y[name].map(dict(enumerate(pair)))
    return spelled


def _takes_groups(finding: Finding) -> bool:
    is_default = finding.test in (None, "auto") and finding.method != "dag"
    return is_default or finding.test == "residual"


def read_rows(
    file: Path,
    columns: Columns,
    layout: Layout,
    progress: bool,
    features: "FeatureSchema",
    labels: "LabelSchema",
) -> "ilf.Dataset":
    """Rows to predict, read as in training whatever they look like in this file.

    ``ids`` has every column to copy to the output, and ``Y`` the label cells that are filled in.
    """
    import pandas as pd

    options = given(columns, layout)
    if not features.named:
        return read(file, progress, require_labels=False, **options)
    if stated := sorted(options.keys() & {"labels", "features", "categorical", "numeric", "text"}):
        tell(f"The model knows its columns, so --{' and --'.join(stated)} went unused.")
    names = list(map(str, features.used_names))
    as_text = set(map(str, features.text_columns))
    kinds = dict(zip(map(str, features.names), features.categories, strict=True))
    options.pop("numeric", None)
    options["features"] = names
    options["categorical"] = {name: known for name, known in kinds.items() if known}
    options["text"] = [name for name in names if name in as_text or kinds[name] == ()]
    options["labels"] = list(map(str, labels.names))
    own = {name: pd.Categorical([], values) for name, values in own_values(labels).items()}
    data = read(file, progress, like=ilf.Dataset(pd.DataFrame(), pd.DataFrame(own)), **options)
    X, Y = (
        data.X.set_axis(list(features.used_names), axis=1),
        data.Y.set_axis(list(labels.names), axis=1),
    )
    return replace(data, X=X, Y=Y)


def own_values(labels: "LabelSchema") -> dict[str, tuple[Any, ...]]:
    """The values of the labels that are more than on or off, and not cut into ranges."""
    from ilf.data.label_values import is_on_off

    spellings = zip(labels.names, labels.spellings, strict=True)
    own = {name: values for name, values in spellings if not is_on_off(values)}
    cut = {labels.names[j] for j, _, _ in labels.ranges}
    return {str(name): values for name, values in own.items() if name not in cut}


def read_probabilities(
    path: Path, labels: Sequence[Hashable] | None = None, rows: "ilf.Dataset | None" = None
) -> "tuple[pd.DataFrame, pd.DataFrame | None]":
    """A model's probabilities, in the order of ``rows`` if given, and the file's other columns."""
    from ilf.io import probabilities

    notes, names = list[str](), None if labels is None else list(map(str, labels))
    P, ids = probabilities.read_probabilities(path, names, rows, notes)
    for note in notes:
        tell(f"{path}: {note}")
    return P if labels is None else P.set_axis(list(labels), axis=1), ids


def make_decomposer(finding: Finding, **running: Any) -> "ilf.ILFDecomposer":
    """A decomposer whose settings are already checked, so that a typo fails before any work."""
    from ilf.factors.pipeline import check_settings

    settings = given(finding)
    if finding.correction in ("none", "None"):
        settings["correction"] = None
    if finding.dag is not None:
        settings["dag"] = str(finding.dag)  # a model file cannot hold a Path
    decomposer = ilf.ILFDecomposer(**settings, **running)
    check_settings(decomposer)
    return decomposer


def read_saved(path: Path, finding: Finding) -> "ilf.Decomposition":
    """The decomposition in a JSON or model file, cut again if the flags ask for that."""
    changes = given(finding)
    refuse(changes.keys() - {"alpha", "min_effect"}, f"{path} holds tests that are already done")
    if is_model(path):
        saved = getattr(ilf.load_model(path), "decomposition_", None)
    else:
        saved = ilf.Decomposition.load(path)
    if saved is None:
        raise InputError(f"{path} holds a model that was trained without a decomposition.")
    return saved.cut(**changes) if changes else saved


def is_model(path: Path) -> bool:
    """Model files have any name, so look inside."""
    import zipfile

    try:
        with zipfile.ZipFile(path.expanduser()) as archive:
            return "manifest.json" in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return path.suffix.lower() == ".ilf"


def refuse(names: Any, reason: str) -> None:
    """A flag that would have no effect is an error, never passed over in silence."""
    if names:
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in sorted(names))
        raise InputError(f"{flags} cannot be used here: {reason}.")


def weights_for_tests(data: "ilf.Dataset", columns: Columns) -> "pd.Series | None":
    """An ARFF file's own weights need not be sampling weights, so they must be asked for."""
    if data.weights is not None and not columns.weights:
        tell("The tests count each row once. To weigh the rows there too, give --weights weight.")
        return None
    return data.weights


def rows_for_tests(data: "ilf.Dataset", columns: Columns) -> dict[str, Any]:
    """The arguments ``groups`` and ``sample_weight``, where the rows have any."""
    rows = {"groups": data.groups, "sample_weight": weights_for_tests(data, columns)}
    return {name: values for name, values in rows.items() if values is not None}
