"""``ilf audit``."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import ilf
from ilf._utils.text import counted
from ilf.cli import flags, inputs
from ilf.cli.cluster import workers
from ilf.cli.codes import with_context
from ilf.cli.output import check_outputs, tell
from ilf.cli.tables import check_table_path, write_table

if TYPE_CHECKING:
    import pandas as pd


def audit(
    file: flags.DataFile,
    columns: flags.Columns,
    layout: flags.Layout,
    running: flags.Running,
    output: flags.TableOutput = None,
    probabilities: flags.Probabilities = None,
    all_cells: Annotated[
        bool, Option("--all-cells", help="Also list the cells whose value fits best.")
    ] = False,
    n_folds: Annotated[int | None, Option(help="Folds of the cross-validation (5).")] = None,
    as_json: flags.AsJson = False,
) -> None:
    """Which labels are wrong? Rank cells by their fit to the features and the other labels.

    Each line has the row's ids and text, the value given and the value that fits better. FILE is
    not changed.
    """
    check_outputs([output], [file, probabilities, columns.feature_file])
    check_table_path(output)
    settings: dict[str, Any] = {} if n_folds is None else {"n_folds": n_folds}
    with workers(running) as shared:
        data = inputs.read_labelled(file, columns, layout, running.progress)
        if probabilities is not None:
            settings["probabilities"], _ = inputs.read_probabilities(
                probabilities, list(data.Y), data
            )
        issues = ilf.find_label_issues(
            data.X, data.Y, groups=data.groups, all_cells=all_cells, **settings, **shared
        )
    suspects = issues[issues["given"] != issues["suggested"]]
    tell(
        f"Another value fits better in {counted(len(suspects), 'cell')} of "
        f"{counted(suspects['row'].nunique(), 'row')}. The worst come first; further down, most "
        "are right but surprising."
    )
    write_table(_to_work_through(issues, data), output, as_json)


def _to_work_through(issues: "pd.DataFrame", data: "ilf.Dataset") -> "pd.DataFrame":
    """The issues with their rows' ids, text and tags, and rows counted from 1."""
    from dataclasses import replace

    import pandas as pd

    rows = data.Y.index.get_indexer(issues["row"])

    def of_rows(table: Any) -> Any:
        return None if table is None else table.iloc[rows].reset_index(drop=True)

    table = issues.assign(row=rows + 1)
    if (data.Y.isin([0, 1]) | data.Y.isna()).all(axis=None):
        names = data.Y.columns.astype(str).to_numpy()
        is_on = (data.Y == 1).fillna(False).to_numpy(bool)
        tags = pd.Series(["; ".join(names[marks]) for marks in is_on], dtype=object)
        table["labels_on"] = of_rows(tags)
    context = replace(
        data,
        X=of_rows(data.X.select_dtypes("string")),
        ids=of_rows(data.ids),
        groups=of_rows(data.groups),
        weights=None,
    )
    return with_context(context, table, with_features=False)
