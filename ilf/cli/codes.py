"""``ilf encode`` and ``ilf decode``."""

import json
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import ilf
from ilf._errors import InputError
from ilf._files import replacing
from ilf.cli import flags, inputs
from ilf.cli.cluster import workers
from ilf.cli.flag_groups import given
from ilf.cli.output import check_outputs, tell
from ilf.cli.tables import beside, check_table_path, write_table

if TYPE_CHECKING:
    import pandas as pd


def encode(
    file: flags.DataFile,
    columns: flags.Columns,
    layout: flags.Layout,
    finding: flags.Finding,
    running: flags.Running,
    output: flags.TableOutput = None,
    codebook: Annotated[
        Path | None,
        Option(help="The code book to write. For -o targets.csv, targets.codebook.json."),
    ] = None,
    factors: flags.SavedFactors = None,
    with_features: Annotated[
        bool, Option("--with-features", help="Write the features too, between ids and targets.")
    ] = False,
    as_json: flags.AsJson = False,
) -> None:
    """Turn the labels into one multi-class target per factor, to train on in any other tool."""
    from ilf.factors.wording import counted

    if codebook is None and factors is None:
        if output is None or (output.exists() and not output.is_file()):
            raise InputError("The code book needs a file: give --output or --codebook.")
        codebook = output.parent / f"{output.stem}.codebook.json"
    check_outputs([output, codebook], [file, factors, finding.dag])
    check_table_path(output)
    d = inputs.read_saved(factors, finding) if factors else None
    if d is not None and given(finding) and codebook is None:
        raise InputError("Another level gives other codes, so give --codebook too.")
    with workers(running) as shared:
        decomposer = inputs.make_decomposer(finding, **shared)
        data = inputs.read_labelled(file, columns, layout, running.progress, d)
        d = d or decomposer.fit(data.X, data.Y).decomposition_
    targets = d.encode(data.Y)
    table = beside(data.X, targets) if with_features else targets
    if data.weights is not None:
        tell("The rows' weights are written as a column. The tests count each row once.")
        table = beside(data.weights.rename("weight").to_frame(), table)
    tell(f"Encoded {counted(len(d.labels), 'label')} as {counted(len(d.factors), 'target')}.")
    table = beside(data.ids, table)
    if codebook is None:
        write_table(table, output, as_json)
        return
    # Earlier targets must never be left beside a new code book, so it takes its place last.
    with replacing(codebook) as scratch:
        scratch.write_text(_code_book(d, targets), encoding="utf-8")
        write_table(table, output, as_json)
    tell(f"Wrote {codebook}.")


def decode(
    codebook: Annotated[
        Path, Argument(metavar="CODEBOOK", help="From ilf encode, or a saved decomposition.")
    ],
    file: Annotated[
        Path, Argument(metavar="FILE", help="A table with the columns factor_1, factor_2, ...")
    ],
    layout: flags.Layout,
    output: flags.TableOutput = None,
    as_json: flags.AsJson = False,
) -> None:
    """Turn another tool's predicted targets back into labels. Other columns pass through."""
    from ilf.datasets.formats import naming, read_cells

    check_outputs([output], [codebook, file])
    check_table_path(output)
    d = inputs.read_saved(codebook, flags.Finding())
    cells = read_cells(file, **given(layout))
    targets = cells.columns[cells.columns.str.fullmatch(r"factor_\d+")]
    with naming(file):
        labels = d.decode(cells)
        if len(targets) > len(d.factors):
            raise InputError(
                f"It has {len(targets)} targets, but {codebook} has {len(d.factors)} factors, "
                "so it was encoded with another code book."
            )
    write_table(beside(cells.drop(columns=targets), labels), output, as_json)


def _code_book(d: "ilf.Decomposition", targets: "pd.DataFrame") -> str:
    """The saved decomposition, with each target's codes and their labels written out in front."""
    from ilf.data.labels import read_labels_as

    entries = []
    for factor, (name, codes) in zip(d.factors, targets.items(), strict=True):
        sets = d.label_sets(factor)["labels"].to_dict()
        new = codes[codes >= len(sets)].drop_duplicates()
        if len(new):  # sets that the rows of a saved decomposition did not have
            values = read_labels_as(d.decode(targets.loc[new.index]), d.labels)
            for code, row in zip(new, values, strict=True):
                sets[code] = [label for label in compress(d.labels, row) if label in factor]
        entries.append(f'  "{name}": {json.dumps(sets, ensure_ascii=False)}')
    return '{\n"codes": {\n' + ",\n".join(entries) + "\n}," + d.to_json().removeprefix("{")
