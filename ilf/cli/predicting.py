"""``ilf predict``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import ilf
from ilf._errors import InputError
from ilf.cli import flags, inputs
from ilf.cli.flag_groups import given
from ilf.cli.output import check_outputs, tell
from ilf.cli.tables import beside, check_table_path, unused, write_table

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from ilf.learn.base import LabelSetClassifier


def predict(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A file that ilf fit wrote.")],
    file: flags.DataFile,
    columns: flags.Columns,
    layout: flags.Layout,
    output: flags.TableOutput = None,
    loss: flags.Loss = None,
    beta: flags.Beta = None,
    penalty: Annotated[
        str | None, Option(metavar="NAME", help="For the ranking losses: unit or normalised.")
    ] = None,
    top_k: Annotated[
        int | None, Option(min=1, help="Give each row's k most probable label sets.")
    ] = None,
    proba: Annotated[bool, Option("--proba", help="Give each label's probability.")] = False,
    as_json: flags.AsJson = False,
    progress: flags.Progress = True,
) -> None:
    """Predict each row's labels. Columns that are not the model's, such as ids, pass through."""
    import pandas as pd

    from ilf.decision.losses import RANKING_LOSSES, check_loss

    check_outputs([output], [model_file, file])
    check_table_path(output)
    asked = {"loss": loss, "beta": beta, "penalty": penalty}
    decoding: dict[str, Any] = {name: value for name, value in asked.items() if value is not None}
    if proba:
        inputs.refuse([*decoding, *["top_k"] * bool(top_k)], "--proba gives probabilities")
    if top_k:
        inputs.refuse(decoding, "--top-k gives the most probable sets")
    model = _load(model_file)
    if loss is None:
        own = {"loss": getattr(model, "loss", "subset_zero_one"), "beta": getattr(model, "beta", 1)}
        decoding = own | decoding
    check_loss(**decoding)
    X, ids = _read_rows(file, model, given(columns, layout), progress)
    names = list(model.label_names_)
    if top_k:
        table = _top_sets(model, X, ids, top_k, progress)
    elif proba:
        marginals = model._by_chunks(
            X, lambda tables: ilf.FactoredDistribution(tables).marginals(), progress
        )
        table = beside(ids, pd.DataFrame(marginals, columns=names))
    else:
        values = model._decoded(X, **decoding, progress=progress)
        if decoding["loss"] not in RANKING_LOSSES:
            values = model.label_schema_.spell(values)
        table = beside(ids, pd.DataFrame(values, columns=names))
    write_table(table, output, as_json)


def _load(path: Path) -> "LabelSetClassifier":
    from ilf.learn.base import LabelSetClassifier

    model = ilf.load_model(path)
    if not isinstance(model, LabelSetClassifier):
        raise InputError(
            f"{path} holds a {type(model).__name__}, and ilf predict takes only ilf's own "
            "classifiers. In Python, use ilf.load_model."
        )
    return model


def _read_rows(
    file: Path, model: "LabelSetClassifier", options: dict[str, Any], progress: bool
) -> "tuple[pd.DataFrame, pd.DataFrame | None]":
    """The features, read as in training whatever they look like in this file, and the ids."""
    schema = model.feature_schema_
    if not schema.named:
        data = inputs.read(file, progress, require_labels=False, **options)
        return data.X, data.ids
    if stated := sorted(options.keys() & {"labels", "features", "categorical"}):
        tell(f"The model knows its columns, so --{' and --'.join(stated)} went unused.")
    features = list(map(str, schema.names))
    kinds = zip(features, schema.categories, strict=True)
    options["features"] = features
    options["categorical"] = {name: known for name, known in kinds if known is not None}
    options["labels"] = list(map(str, model.label_names_))
    data = inputs.read(file, progress, require_labels=False, **options)
    return data.X.set_axis(list(schema.names), axis=1), data.ids


def _top_sets(
    model: "LabelSetClassifier",
    X: "pd.DataFrame",
    ids: "pd.DataFrame | None",
    k: int,
    progress: bool,
) -> "pd.DataFrame":
    """A line for each of a row's k likeliest sets, leaving out those that are impossible."""
    import numpy as np
    import pandas as pd

    names = list(model.label_names_)
    k = min(k, 2 ** len(names))

    def compute(tables: Any) -> "np.ndarray":
        distribution = ilf.FactoredDistribution(tables)
        best = np.empty((distribution.shape[0], k), [("set", "u1", (len(names),)), ("p", "f8")])
        best["set"], best["p"] = distribution.top_k(k)
        return best

    best = model._by_chunks(X, compute, progress)
    rows, ranks = np.nonzero((best["p"] > 0) | (np.arange(k) == 0))
    about = {"row": rows + 1, "rank": ranks + 1, "probability": best["p"][rows, ranks]}
    taken = {*map(str, names), *(() if ids is None else ids)}
    table = beside(
        pd.DataFrame({unused(name, taken): values for name, values in about.items()}),
        pd.DataFrame(model.label_schema_.spell(best["set"][rows, ranks]), columns=names),
    )
    return beside(None if ids is None else ids.iloc[rows].reset_index(drop=True), table)
