"""``ilf predict``."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import ilf
from ilf._utils.errors import InputError
from ilf.cli import flags, inputs, respelling
from ilf.cli.advice import explain_empty_sets, share_empty
from ilf.cli.flag_groups import given
from ilf.cli.output import check_outputs
from ilf.cli.promising import marked, without_promise
from ilf.cli.tables import beside, check_table_path, unused, write_table

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from ilf.decision.product import Tables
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
    as_tags: Annotated[
        bool, Option("--as-tags", help="List the labels that are on in one column, as `a;b`.")
    ] = False,
    use_known_labels: Annotated[
        bool,
        Option(
            "--use-known-labels",
            help="Keep the label cells that are filled in, and predict the rest given them.",
        ),
    ] = False,
    probabilities: Annotated[
        Path | None,
        Option(help="For a joint layer: your model's probabilities, if FILE holds labels."),
    ] = None,
    as_json: flags.AsJson = False,
    progress: flags.Progress = True,
) -> None:
    """Predict each row's labels. Columns that are not the model's, such as ids, pass through."""
    import numpy as np
    import pandas as pd

    from ilf.decision.losses import RANKING_LOSSES, check_loss
    from ilf.decision.product import marginals

    check_outputs([output], [model_file, file, probabilities, columns.feature_file])
    check_table_path(output)
    asked = {"loss": loss, "beta": beta, "penalty": penalty}
    decoding: dict[str, Any] = {name: value for name, value in asked.items() if value is not None}
    if proba:
        inputs.refuse([*decoding, *["top_k"] * bool(top_k)], "--proba gives probabilities")
    if top_k:
        inputs.refuse(decoding, "--top-k gives the most probable sets")
    saved = ilf.load_model(model_file)
    model = _classifier_in(saved, model_file)
    if loss is None and not isinstance(saved, ilf.SelectiveClassifier):
        own = {"loss": getattr(model, "loss", "subset_zero_one"), "beta": getattr(model, "beta", 1)}
        decoding = own | decoding
    decoding.setdefault("loss", "subset_zero_one")
    check_loss(**decoding)
    schema = model.label_schema_
    if as_tags:
        _check_tags(model, gives_one_set=not (proba or top_k or decoding["loss"] in RANKING_LOSSES))
    known = None
    if use_known_labels and (probabilities or hasattr(model, "feature_schema_")):
        columns = respelling.as_in_training(columns, model)
    X, ids, Y = _read_rows(file, model, probabilities, columns, layout, progress)
    if use_known_labels:
        known = _known_labels(file, Y, model)
    if top_k:
        table = _top_sets(model, X, ids, top_k, progress, known)
    elif proba:
        on = model._by_chunks(X, marginals, progress, known)
        table = beside(ids, pd.DataFrame(on, columns=_probability_names(model)))
    elif decoding["loss"] in RANKING_LOSSES:
        scores = model._decoded(X, **decoding, progress=progress, known=known)
        table = beside(ids, pd.DataFrame(scores, columns=list(schema.names)))
    else:
        sets = model._decoded(X, **decoding, progress=progress, known=known)
        if known is not None:  # an F1 or Jaccard optimum need not be a possible set
            sets = np.where(known < 0, sets, known)
        explain_empty_sets(share_empty(sets), decoding["loss"], schema, "the predictions")
        table = beside(ids, _as_tags(sets, model) if as_tags else _spelled(sets, model))
    is_plain = not (top_k or proba or use_known_labels) and decoding["loss"] == "subset_zero_one"
    write_table(marked(table, saved, X, is_plain), output, as_json)


def _classifier_in(saved: Any, path: Path) -> "LabelSetClassifier":
    from ilf.learn.base import LabelSetClassifier

    model = without_promise(saved)
    if not isinstance(model, LabelSetClassifier):
        raise InputError(
            f"{path} holds a {type(model).__name__}, and ilf predict takes only ilf's own "
            "classifiers. In Python, use ilf.load_model."
        )
    if not hasattr(model, "feature_schema_") and getattr(model, "estimator", None) is not None:
        raise InputError(
            f"{path} holds a pipeline or a frozen model, which reads its features in its own way. "
            "In Python, use ilf.load_model."
        )
    return model


def _read_rows(
    file: Path,
    model: "LabelSetClassifier",
    probabilities: Path | None,
    columns: flags.Columns,
    layout: flags.Layout,
    progress: bool,
) -> "tuple[pd.DataFrame, pd.DataFrame | None, pd.DataFrame | None]":
    """The model's input, the columns to pass through, and the file's label cells."""
    names = model.label_names_
    if hasattr(model, "feature_schema_"):
        inputs.refuse(["probabilities"] * bool(probabilities), "this model predicts from features")
        schemas = model.feature_schema_, model.label_schema_
        data = inputs.read_rows(file, columns, layout, progress, *schemas)
        return data.X, data.ids, data.Y
    assert isinstance(model, ilf.JointCalibrator)
    if probabilities is None:
        inputs.refuse(given(columns, layout), f"{file} is read as a table of probabilities")
        return *inputs.read_probabilities(file, model.columns_ or names), None
    options = given(columns, layout)
    if "tags" not in options:
        options["labels"] = list(map(str, names))
    data = inputs.read(file, progress, require_labels=False, **options)
    P, ids = inputs.read_probabilities(probabilities, model.columns_ or names, data)
    return P, ids if data.ids is None else data.ids, data.Y


def _known_labels(
    file: Path, Y: "pd.DataFrame | None", model: "LabelSetClassifier"
) -> "np.ndarray":
    from ilf.decision.conditioning import as_states

    if Y is None:
        raise InputError(
            "--use-known-labels needs two files here: FILE with the labels that are known, and "
            "your model's predictions as --probabilities."
        )
    if Y.isna().all(axis=None):
        raise InputError(f"--use-known-labels cannot be used here: {file} has no label values.")
    return as_states(*model.label_schema_.encode(Y))


def _probability_names(model: "LabelSetClassifier") -> list[Any]:
    """A label that is on or off goes by its name, and any other value as "name=value"."""
    from ilf.data.label_values import is_on_off

    names: list[Any] = []
    for name, values in zip(model.label_names_, model.label_schema_.spellings, strict=True):
        if len(values) > 2:
            names += [f"{name}={value}" for value in values]
        else:
            names.append(name if is_on_off(values) or model.is_flat_ else f"{name}={values[-1]}")
    return names


def _spelled(sets: "np.ndarray", model: "LabelSetClassifier") -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(model.label_schema_.spell(sets), columns=list(model.label_names_))


def _check_tags(model: "LabelSetClassifier", gives_one_set: bool) -> None:
    from ilf.data.label_values import is_on_off

    if not gives_one_set:
        inputs.refuse(["as_tags"], "--proba, --top-k and the ranking losses give no single set")
    if not all(map(is_on_off, model.label_schema_.spellings)):
        inputs.refuse(["as_tags"], "some labels have other values than on and off")
    if any(";" in str(name) for name in model.label_names_):
        inputs.refuse(["as_tags"], "a label's name holds the semicolon that would part two tags")


def _as_tags(sets: "np.ndarray", model: "LabelSetClassifier") -> "pd.DataFrame":
    import numpy as np
    import pandas as pd

    names = np.array([str(name) for name in model.label_names_])
    return pd.DataFrame({"predicted_tags": [";".join(names[row > 0]) for row in sets]})


def _top_sets(
    model: "LabelSetClassifier",
    X: "pd.DataFrame",
    ids: "pd.DataFrame | None",
    k: int,
    progress: bool,
    known: "np.ndarray | None",
) -> "pd.DataFrame":
    """A line for each of a row's k likeliest sets, leaving out those that are impossible."""
    import numpy as np
    import pandas as pd

    from ilf.decision.product import top_sets

    names = list(model.label_names_)
    k = min(k, math.prod(model.label_schema_.n_values.tolist()))

    def compute(tables: "Tables") -> "np.ndarray":
        sets, logs = top_sets(tables, k)
        best = np.empty(logs.shape, [("set", "u1", (len(names),)), ("p", "f8")])
        best["set"] = sets
        best["p"] = np.exp(logs)
        return best

    best = model._by_chunks(X, compute, progress, known)
    rows, ranks = np.nonzero((best["p"] > 0) | (np.arange(k) == 0))
    about = {"row": rows + 1, "rank": ranks + 1, "probability": best["p"][rows, ranks]}
    taken = {*map(str, names), *(() if ids is None else ids)}
    table = beside(
        pd.DataFrame({unused(name, taken): values for name, values in about.items()}),
        _spelled(best["set"][rows, ranks], model),
    )
    return beside(None if ids is None else ids.iloc[rows].reset_index(drop=True), table)
