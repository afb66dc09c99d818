"""The list of commands."""

from typing import Annotated

import typer

import ilf
from ilf.cli.audit import audit
from ilf.cli.codes import decode, encode
from ilf.cli.consistency import consistency
from ilf.cli.data_sets import datasets
from ilf.cli.demo import demo
from ilf.cli.factors import decompose, plot
from ilf.cli.flag_groups import with_flag_groups
from ilf.cli.output import say
from ilf.cli.predicting import predict
from ilf.cli.split import split
from ilf.cli.training import evaluate, fit

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def _start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Find which labels still depend on each other once the features are known.

    Start with `ilf demo`, or `ilf decompose FILE --labels NAMES --report report.html`.
    """
    if version or context.invoked_subcommand is None:
        say(f"ilf {ilf.__version__}" if version else context.get_help())
        raise typer.Exit


_COMMANDS = (
    demo,
    decompose,
    plot,
    fit,
    predict,
    evaluate,
    audit,
    split,
    encode,
    decode,
    datasets,
    consistency,
)
for command in _COMMANDS:
    app.command()(with_flag_groups(command))
