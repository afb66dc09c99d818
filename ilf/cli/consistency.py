"""`ilf consistency`: which surrogate losses lead to the best prediction for which loss."""

import textwrap
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ilf.cli.flags import AsJson
from ilf.cli.output import aligned, say, say_json

if TYPE_CHECKING:
    from ilf.consistency import Entry


def consistency(
    surrogate: Annotated[
        str | None, typer.Option(help="Only this surrogate, such as pairwise_logistic.")
    ] = None,
    loss: Annotated[str | None, typer.Option(help="Only this loss, such as hamming.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show which surrogate losses are consistent for which losses, and why."""
    from ilf.consistency import table

    entries = table(surrogate, loss)
    if as_json:
        say_json({"entries": [_record(entry) for entry in entries]})
        return
    notes = list(dict.fromkeys(map(_note, entries)))
    say("Does minimising the surrogate always give the best prediction for the loss?\n")
    say(_grid(entries, notes) + "\n")
    for number, note in enumerate(notes, 1):
        say(textwrap.fill(f"{f'[{number}]':<4} {note}", 96, subsequent_indent=" " * 5))
    say("\nTheorem numbers are those of Gao and Zhou (2011). A dash: does not apply.")


def _note(entry: "Entry") -> str:
    if entry.witness is None:
        return entry.reason
    p = ", ".join(f"{key}: {weight}" for key, weight in entry.witness.p.items())
    return f"{entry.reason} Checked at {{{p}}}."


def _grid(entries: list["Entry"], notes: list[str]) -> str:
    answers = {"consistent": "yes", "inconsistent": "no", "undecided": "n/a"}
    losses = list(dict.fromkeys(entry.loss for entry in entries))
    rows = [["surrogate", *losses]]
    for name, own in groupby(entries, key=lambda entry: entry.surrogate):
        cells = {e.loss: f"{answers[e.verdict]} [{notes.index(_note(e)) + 1}]" for e in own}
        rows.append([name, *(cells.get(loss, "-") for loss in losses)])
    return aligned(rows)


def _record(entry: "Entry") -> dict[str, Any]:
    witness = entry.witness and {
        "p": {key: str(weight) for key, weight in entry.witness.p.items()},
        "scores": [float(score) for score in entry.witness.scores],
        "prediction": entry.witness.prediction,
        "risk": str(entry.witness.risk),
        "bayes_risk": str(entry.witness.bayes_risk),
        "certificate": entry.witness.reason,
    }
    return vars(entry) | {"witness": witness}
