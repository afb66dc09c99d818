"""``ilf split``."""

from typing import Annotated, Any

from typer import Option

import ilf
from ilf.cli import flags, inputs
from ilf.cli.codes import with_context
from ilf.cli.output import check_outputs, tell
from ilf.cli.tables import check_table_path, write_table


def split(
    file: flags.DataFile,
    columns: flags.Columns,
    layout: flags.Layout,
    output: flags.TableOutput = None,
    n_folds: Annotated[
        int | None, Option("--n-folds", "--n-splits", min=2, help="How many folds (5).")
    ] = None,
    random_state: Annotated[
        int | None, Option("--random-state", "--seed", help="The seed (0).")
    ] = None,
    as_json: flags.AsJson = False,
    progress: flags.Progress = True,
) -> None:
    """Give each row a fold, so that every label is spread evenly and no group is split."""
    import numpy as np
    import pandas as pd

    check_outputs([output], [file, columns.feature_file])
    check_table_path(output)
    settings: dict[str, Any] = {} if n_folds is None else {"n_splits": n_folds}
    splitter = ilf.LabelStratifiedKFold(**settings, random_state=random_state)
    data = inputs.read_labelled(file, columns, layout, progress)
    folds = np.empty(len(data.Y), dtype=int)
    for number, (_, test) in enumerate(splitter.split(None, data.Y, data.groups), 1):
        folds[test] = number
    sizes = np.bincount(folds)[1:]
    spread = f"{sizes.min():,}" if np.ptp(sizes) == 0 else f"{sizes.min():,} to {sizes.max():,}"
    whole = "" if data.groups is None else f" Each {data.groups.name!r} lies in one fold."
    tell(f"Made {len(sizes)} folds of {spread} rows.{whole}")
    table = pd.DataFrame({"row": np.arange(1, len(folds) + 1), "fold": folds})
    write_table(with_context(data, table, with_features=False), output, as_json)
