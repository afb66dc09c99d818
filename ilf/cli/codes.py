"""``ilf encode`` and ``ilf decode``."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import ilf
from ilf._utils.errors import InputError, check_choice
from ilf._utils.files import replacing
from ilf.cli import flags, inputs, respelling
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
    partition: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="What gets a target: factors (default), or their nearly independent subgroups.",
        ),
    ] = None,
    with_features: Annotated[
        bool, Option("--with-features", help="Write the features too, between ids and targets.")
    ] = False,
    as_json: flags.AsJson = False,
) -> None:
    """Turn the labels into one multi-class target per factor, to train on in any other tool."""
    from ilf._utils.text import counted

    if codebook is None and factors is None:
        if output is None or (output.exists() and not output.is_file()):
            raise InputError("The code book needs a file: give --output or --codebook.")
        codebook = output.parent / f"{output.stem}.codebook.json"
    check_outputs([output, codebook], [file, factors, finding.dag, columns.feature_file])
    check_table_path(output)
    check_choice("partition", partition or "factors", ("factors", "subgroups"))
    d = inputs.read_saved(factors, finding) if factors else None
    columns = respelling.as_in_saved(columns, factors)
    if d is not None and given(finding) and codebook is None:
        raise InputError("Another level gives other codes, so give --codebook too.")
    with workers(running) as shared:
        decomposer = inputs.make_decomposer(finding, **shared)
        data = inputs.read_labelled(file, columns, layout, running.progress, d, finding)
        if d is None:
            rows = inputs.rows_for_tests(data, columns)
            d = decomposer.fit(data.X, data.Y, **rows).decomposition_
    partition = partition or _partition_in(factors)
    targets = d.encode(data.Y, partition)
    if n_partial := int((targets < 0).any(axis=1).sum()):
        tell(
            f"{n_partial:,} rows have missing labels. A negative code stands for a set that is "
            "partly known: leave it out when you train on that target."
        )
    tell(f"Encoded {counted(len(d.labels), 'label')} as {counted(targets.shape[1], 'target')}.")
    table = with_context(data, targets, with_features)
    if codebook is None:
        write_table(table, output, as_json)
        return
    # Earlier targets must never be left beside a new code book, so it takes its place last.
    with replacing(codebook) as scratch:
        book = respelling.remembering(_code_book(d, targets, partition), columns)
        scratch.write_text(book, encoding="utf-8")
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
    from ilf.io.formats import naming, read_cells

    check_outputs([output], [codebook, file])
    check_table_path(output)
    d = inputs.read_saved(codebook, flags.Finding())
    cells = read_cells(file, **given(layout))
    partition = "subgroups" if "group_1" in cells and "factor_1" not in cells else "factors"
    kind, n_parts = "group" if partition == "subgroups" else "factor", len(getattr(d, partition))
    targets = cells.columns[cells.columns.str.fullmatch(rf"{kind}_\d+")]
    with naming(file):
        labels = inputs.whole_numbers(d.decode(cells, partition))
        if len(targets) > n_parts:
            raise InputError(
                f"It has {len(targets)} targets, but {codebook} has {n_parts} {partition}, "
                "so it was encoded with another code book."
            )
    write_table(beside(cells.drop(columns=targets), labels), output, as_json)


def with_context(
    data: "ilf.Dataset", targets: "pd.DataFrame", with_features: bool
) -> "pd.DataFrame":
    """The ids, groups, weights and text or all features, and then the targets."""
    table = beside(data.X if with_features else data.X.select_dtypes("string"), targets)
    if data.weights is not None:
        table = beside(data.weights.to_frame(), table)
    written = {*table, *(() if data.ids is None else data.ids)}
    if data.groups is not None and data.groups.name not in written:
        table = beside(data.groups.to_frame(), table)
    return beside(data.ids, table)


def _partition_in(saved: Path | None) -> str:
    """What a code book's targets stand for, so that later rows get the same ones."""
    if saved is None or inputs.is_model(saved):
        return "factors"
    codes = json.loads(saved.expanduser().read_bytes()).get("codes", {})
    return "subgroups" if "group_1" in codes else "factors"


def _code_book(d: "ilf.Decomposition", targets: "pd.DataFrame", partition: str) -> str:
    """The saved decomposition, with each target's codes and their labels written out in front."""
    entries = []
    for factor, (name, codes) in zip(getattr(d, partition), targets.items(), strict=True):
        sets = d.label_sets(factor)["labels"].to_dict()
        # Partly known sets, and those that the rows of a saved decomposition did not have.
        new = codes[(codes < 0) | (codes >= len(sets))].drop_duplicates()
        if len(new):
            sets |= zip(
                new, _spelled(d, d.decode(targets.loc[new.index], partition), factor), strict=True
            )
        entries.append(f'  "{name}": {json.dumps(sets, ensure_ascii=False)}')
    return '{\n"codes": {\n' + ",\n".join(entries) + "\n}," + d.to_json().removeprefix("{")


def _spelled(d: "ilf.Decomposition", Y: "pd.DataFrame", factor: Any) -> list[list[Any]]:
    """Each row's labels in one factor, as `Decomposition.label_sets` lists them, or ``name=?``."""
    from ilf.describe.wording import spell_set

    schema, sets = d.result.record.labels, []
    values, observed = schema.encode(Y)
    members = [d.labels.index(label) for label in factor]
    for row, codes in enumerate(values.tolist()):
        known = [j for j in members if observed is None or observed[row, j]]
        unknown = [f"{d.labels[j]}=?" for j in members if j not in known]
        sets.append([*spell_set(schema, known, [codes[j] for j in known]), *unknown])
    return sets
