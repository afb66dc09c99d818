"""``ilf fit --max-error`` sets rows aside for a promise, and ``ilf predict`` marks rows by it."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import ilf
from ilf._utils.errors import InputError
from ilf._utils.text import counted
from ilf.cli import inputs
from ilf.cli.flag_groups import given
from ilf.cli.output import tell
from ilf.cli.tables import unused

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

#: One row in so many is set aside, up to a number beyond which the threshold hardly improves.
_ONE_IN = 4
_MOST_SET_ASIDE = 10_000

_promising = partial(Option, rich_help_panel="Accepting predictions without review")


@dataclass(frozen=True)
class Promising:
    max_error: Annotated[
        float | None,
        _promising(
            help="Set a quarter of the rows aside, so that ilf predict can mark rows of which at "
            "most this share have any wrong label."
        ),
    ] = None
    confidence: Annotated[float | None, _promising(help="How sure that promise is (0.9).")] = None
    complete_only: Annotated[
        bool | None,
        _promising(
            "--complete-only",
            help="Gaps in the labels fall at random: judge by complete rows alone. Otherwise a "
            "row with a gap counts as wrong.",
        ),
    ] = None
    risk_plot: Annotated[
        Path | None,
        _promising(help="Draw the error against the share accepted, as .png, .svg or .pdf."),
    ] = None

    def check(self, loss: str | None) -> None:
        """Refuse, before any long work, flags that cannot be followed."""
        from ilf._utils.settings import check_level

        if self.max_error is None:
            inputs.refuse(given(self), "give --max-error too")
            return
        check_level("--max-error", self.max_error)
        if self.confidence is not None:
            check_level("--confidence", self.confidence)
        if loss != "subset_zero_one":
            inputs.refuse(["loss"], "--max-error is a promise about the most probable set")
        if self.risk_plot is not None:
            from ilf.report.figures import check_figure_path

            check_figure_path(self.risk_plot)

    def fit(self, model: Any, X: "pd.DataFrame", data: "ilf.Dataset") -> Any:
        """Fit the model, and give what is to be saved: itself, or itself with the promise."""
        if self.max_error is None:
            return model.fit(X, data.Y, sample_weight=data.weights, groups=data.groups)
        train, held, groups = self._set_aside(X, data, model.random_state)
        tell(f"Set {counted(len(held), 'row')} aside for the promise; {len(train):,} train.")
        model.fit(
            X.iloc[train],
            data.Y.iloc[train],
            sample_weight=_take(data.weights, train),
            groups=_take(data.groups, train),
        )
        settings = {} if self.confidence is None else {"confidence": self.confidence}
        selective = ilf.SelectiveClassifier(model, self.max_error, **settings)
        selective.fit(X.iloc[held], data.Y.iloc[held], _take(data.weights, held), groups=groups)
        if selective.share_accepted_:  # otherwise it has warned
            tell(selective.summary())
        if self.risk_plot is not None:
            selective.plot(path=self.risk_plot)
            tell(f"Wrote {self.risk_plot}.")
        return selective

    def _set_aside(
        self, X: "pd.DataFrame", data: "ilf.Dataset", random_state: Any
    ) -> "tuple[np.ndarray, np.ndarray, np.ndarray | None]":
        """The rows to train on, those held out, and the groups of these.

        The draw is random and not stratified, as the promise assumes. Duplicates stay together.
        """
        import numpy as np

        from ilf._utils.settings import seed_from
        from ilf.data.duplicates import grouped_by_duplicates
        from ilf.data.sample import Sample

        sample = grouped_by_duplicates(Sample.from_data(X, data.Y, groups=data.groups))
        units = np.arange(sample.n_rows) if sample.groups is None else sample.groups
        n_units = units.max() + 1
        share = min(1 / _ONE_IN, _MOST_SET_ASIDE / sample.n_rows)
        rng = np.random.default_rng(seed_from(random_state))
        is_aside = rng.permutation(n_units)[units] < max(2, share * n_units)
        is_held = is_aside
        if self.complete_only:
            is_held = is_aside & sample.rows_with(np.arange(sample.n_labels))
            is_aside = np.isin(units, units[is_held])
        if is_aside.all() or len(np.unique(units[is_held])) < 2:
            rows = "complete rows" if self.complete_only else "rows"
            raise InputError(
                f"There are too few {rows} or groups to set any aside for --max-error."
            )
        groups = None if sample.groups is None else units[is_held]
        return np.flatnonzero(~is_aside), np.flatnonzero(is_held), groups


def promise_of(saved: Any) -> dict[str, Any]:
    """What ``--json`` says of the promise, if there is one."""
    if not isinstance(saved, ilf.SelectiveClassifier):
        return {}
    fitted = ("n_rows_", "share_accepted_", "error_", "threshold_", "rows_needed_")
    promise = {"max_error": saved.max_error, "confidence": saved.confidence}
    return {"promise": promise | {name.rstrip("_"): getattr(saved, name) for name in fitted}}


def without_promise(saved: Any) -> Any:
    """The classifier in a model file, whether or not a guarantee wraps it."""
    is_wrapped = isinstance(saved, ilf.SelectiveClassifier | ilf.ConformalClassifier)
    return saved.model if is_wrapped else saved


def marked(table: "pd.DataFrame", saved: Any, X: Any, is_most_probable: bool) -> "pd.DataFrame":
    """Predictions with the column ``accepted``, if the model has a promise and it covers them."""
    if not isinstance(saved, ilf.SelectiveClassifier):
        return table
    if not is_most_probable:
        tell("No row is marked: the promise is about the most probable set, given the features.")
        return table
    is_accepted = saved.accept(X)
    tell(f"Accepted {is_accepted.sum():,} of {counted(len(table), 'row')}. {saved.summary()}")
    return table.assign(**{unused("accepted", set(map(str, table))): is_accepted.astype(int)})


def _take(column: "pd.Series | None", rows: "np.ndarray") -> "pd.Series | None":
    return None if column is None else column.iloc[rows]
