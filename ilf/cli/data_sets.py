"""``ilf datasets``."""

from typing import Annotated

from typer import Argument

import ilf
from ilf._utils.errors import InputError, check_choice
from ilf.cli import flags
from ilf.cli.output import busy, check_outputs, say, say_json
from ilf.cli.tables import beside, check_table_path, write_table

_SAMPLE = "sample"


def datasets(
    name: Annotated[
        str | None, Argument(metavar="NAME", help="Fetch this set and describe it.")
    ] = None,
    output: flags.TableOutput = None,
    as_json: flags.AsJson = False,
) -> None:
    """List the data sets, or fetch one. Public sets come from ILF_DATA_DIR, or are downloaded."""
    files = ilf.datasets.catalog().groupby("dataset")["file"].agg(list).to_dict()
    if name is not None:
        check_choice("The data set", name.lower(), [_SAMPLE, *files])
        _fetch(name.lower(), output, as_json)
    elif output is not None:
        raise InputError("Name the data set to write, as in: ilf datasets sample -o tickets.csv")
    elif as_json:
        say_json({"datasets": {_SAMPLE: ["sample.csv"]} | files})
    else:
        about = {_SAMPLE: ["synthetic support tickets; comes with ilf"]} | files
        say("\n".join(f"{key:<10} {', '.join(words)}" for key, words in about.items()))


def _fetch(name: str, output: flags.TableOutput, as_json: bool) -> None:
    check_outputs([output])
    check_table_path(output)
    with busy(f"Fetching {name}", True):
        data = ilf.datasets.sample() if name == _SAMPLE else ilf.datasets.fetch(name)
    (n_rows, n_features), labels = data.X.shape, list(data.Y)
    if output is not None:
        write_table(beside(data.ids, beside(data.X, data.Y)), output)
    if as_json:
        say_json({"name": name, "n_rows": n_rows, "n_features": n_features, "labels": labels})
        return
    say(f"{name}: {n_rows:,} rows, {n_features:,} features and {len(labels):,} labels.")
    say(f"Labels: {', '.join(labels)}")
    if output is not None:
        say(f"Read it with --labels -{len(labels)}.")
