"""``ilf fit`` and ``ilf evaluate``."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import ilf
from ilf._utils.errors import InputError, check_choice
from ilf.cli import flags, inputs, respelling
from ilf.cli.advice import explain_empty_sets, share_empty
from ilf.cli.cluster import workers
from ilf.cli.factors import describe, write_views
from ilf.cli.flag_groups import given
from ilf.cli.output import aligned, busy, check_outputs, say, say_json, tell
from ilf.cli.promising import Promising, promise_of

if TYPE_CHECKING:
    import pandas as pd

    from ilf.learn.base import LossClassifier

_MEASURES = {
    "subset_accuracy": "subset accuracy",
    "hamming_loss": "Hamming loss",
    "f1": "F1",
    "log_loss": "log loss",
}
#: Enough rows to tell whether nearly every prediction is empty.
_TRIAL_ROWS = 200


@dataclass(frozen=True)
class Learning:
    estimator: Annotated[
        str,
        Option(
            metavar="NAME",
            help="Each block's learner: auto, or a label powerset over logistic or forest.",
        ),
    ] = "auto"
    blocks: Annotated[
        str,
        Option(
            metavar="NAME",
            help="auto splits the labels where held-out rows favour it; components always.",
        ),
    ] = "auto"

    def arguments(self) -> dict[str, Any]:
        from sklearn.ensemble import RandomForestClassifier

        estimators = {
            "auto": None,
            "logistic": ilf.PowersetClassifier(),
            "forest": RandomForestClassifier(),
        }
        check_choice("estimator", self.estimator, estimators)
        return {"estimator": estimators[self.estimator], "blocks": self.blocks}


def fit(
    file: flags.DataFile,
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    learning: Learning,
    columns: flags.Columns,
    layout: flags.Layout,
    finding: flags.Finding,
    running: flags.Running,
    promising: Promising,
    factors: flags.SavedFactors = None,
    probabilities: flags.Probabilities = None,
    loss: flags.Loss = "subset_zero_one",
    beta: flags.Beta = 1.0,
    report: flags.Report = None,
    as_json: flags.AsJson = False,
) -> None:
    """Find the factors, train a classifier of label sets on them, and save it.

    With --probabilities, fit a small joint layer on your own model's predictions instead.
    """
    check_outputs(
        [output, report, promising.risk_plot],
        [file, factors, finding.dag, probabilities, columns.feature_file],
    )
    promising.check(loss)
    if probabilities is not None:
        unused = {name for name, value in given(learning).items() if value != "auto"}
        unused |= {*given(finding), *["factors"] * bool(factors), *["report"] * bool(report)}
        inputs.refuse(unused, "--probabilities fits a joint layer, and tests nothing")
        joint = ilf.JointCalibrator().set_params(loss=loss, beta=beta)
        _calibrate(joint, file, probabilities, output, columns, layout, running, promising, as_json)
        return
    saved = inputs.read_saved(factors, finding) if factors else None
    columns = respelling.as_in_saved(columns, factors)
    decomposer = saved or inputs.make_decomposer(finding)
    with workers(running) as shared:
        settings = {**learning.arguments(), **shared, "loss": loss, "beta": beta}
        model = ilf.ILFClassifier(decomposer=decomposer, **settings)
        data = _read_training_data(file, columns, layout, running, finding, saved)
        fitted = promising.fit(model, data.X, data)
    respelling.remember(model, columns)
    with busy(f"Writing {output}", running.progress):
        # How this run was carried out is no part of the model.
        model.set_params(n_jobs=None, progress=False)
        ilf.save_model(fitted, output)
    tell(f"Wrote {output}.")
    d = model.decomposition_
    assert d is not None
    write_views(d, file.name, data.notes, report, None, running.progress)
    if as_json:
        say_json(describe(d) | {"blocks": model.blocks_, "notes": data.notes} | promise_of(fitted))
    else:
        from ilf.describe.summary import summary

        # Links can cost as much as the training, so only a report waits for them.
        say(f"{summary(d.known)}\n\n{model.summary()}")
    _try_out(model, data.X)


def _calibrate(
    joint: "ilf.JointCalibrator",
    file: Path,
    probabilities: Path,
    output: Path,
    columns: flags.Columns,
    layout: flags.Layout,
    running: flags.Running,
    promising: Promising,
    as_json: bool,
) -> None:
    data = inputs.read_labelled(file, columns, layout, running.progress)
    P, _ = inputs.read_probabilities(probabilities, list(data.Y), data)
    with workers(running) as shared, busy("Fitting the joint layer", running.progress):
        joint.set_params(random_state=shared["random_state"])
        fitted = promising.fit(joint, P, data)
    respelling.remember(joint, columns)
    ilf.save_model(fitted, output)
    tell(f"Wrote {output}.")
    if as_json:
        about = {"labels": joint.label_names_, "n_rows": len(P), "notes": data.notes}
        say_json(about | promise_of(fitted))
    else:
        say(
            f"A joint layer over {P.shape[1]:,} labels, from {len(P):,} rows. "
            "Give ilf predict your model's probabilities for new rows."
        )
    _try_out(joint, P)


def _try_out(model: "LossClassifier", X: "pd.DataFrame") -> None:
    from ilf.decision.losses import GENERAL_LOSSES

    if model.loss in GENERAL_LOSSES:
        some = X.iloc[:: -(-len(X) // _TRIAL_ROWS)]
        share = share_empty(model._decoded(some, model.loss))
        explain_empty_sets(share, model.loss, model.label_schema_, "its predictions for these rows")


def evaluate(
    file: flags.DataFile,
    learning: Learning,
    columns: flags.Columns,
    layout: flags.Layout,
    finding: flags.Finding,
    running: flags.Running,
    methods: Annotated[
        str, Option(metavar="NAMES", help="The methods to compare.")
    ] = "ilf,per-label,powerset,chain",
    n_folds: Annotated[int, Option(help="Folds of the cross-validation.")] = 2,
    n_repeats: Annotated[int, Option(help="How often it is repeated.")] = 2,
    as_json: flags.AsJson = False,
) -> None:
    """Did decomposing help? Cross-validate ilf beside per-label, powerset and chain training."""
    from ilf.data.labels import read_labels

    settings = {**learning.arguments(), "n_folds": n_folds, "n_repeats": n_repeats}
    settings["decomposer"] = inputs.make_decomposer(finding)
    settings["methods"] = list(dict.fromkeys(name.strip() for name in methods.split(",")))
    with workers(running) as shared:
        data = _read_training_data(file, columns, layout, running, finding)
        scores = ilf.evaluate(
            data.X, data.Y, sample_weight=data.weights, groups=data.groups, **settings, **shared
        )
    if as_json:
        say_json({"scores": scores.to_dict("index"), "notes": data.notes})
    else:
        say(score_table(scores))
    rows = f"the predictions of {scores.index[0]}"
    explain_empty_sets(scores.attrs["share_empty"], "subset_zero_one", read_labels(data.Y)[2], rows)


def score_table(scores: "pd.DataFrame") -> str:
    """Each method's mean and spread over the folds."""
    names = [name for name in _MEASURES if name in scores]
    rows = [["", *(_MEASURES[name] for name in names), "seconds a fold"]]
    for method, row in scores.iterrows():
        cells = [_mean_and_spread(row[name], row[f"{name}_std"]) for name in names]
        rows.append([str(method), *cells, f"{row['seconds']:.1f}"])
    return aligned(rows)


def _mean_and_spread(mean: float, spread: float) -> str:
    return "infinite" if math.isinf(mean) else f"{mean:.3f} ± {spread:.3f}"


def _read_training_data(
    file: Path,
    columns: flags.Columns,
    layout: flags.Layout,
    running: flags.Running,
    finding: flags.Finding,
    saved: "ilf.Decomposition | None" = None,
) -> "ilf.Dataset":
    data = inputs.read_labelled(file, columns, layout, running.progress, saved, finding)
    if data.X.shape[1] == 0:
        raise InputError(f"{file} has no features to learn from: every column is a label or an id.")
    return data
