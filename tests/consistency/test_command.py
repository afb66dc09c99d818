import json

import typer
from typer.testing import CliRunner

from ilf.cli.consistency import consistency
from ilf.consistency import SURROGATES, check


def run(*arguments):
    app = typer.Typer()
    app.command()(consistency)
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_the_table_has_every_surrogate_and_its_reasons():
    lines = run().splitlines()
    rows = {cells[0]: cells[1:] for cells in map(str.split, lines) if cells}
    assert set(SURROGATES) <= rows.keys()
    ranking, _, partial, note, *others = rows["pairwise_tanh"]
    assert (ranking, partial, set(others)) == ("no", "yes", {"-"})
    assert "Theorem 7" in " ".join(rows[note])


def test_a_witness_in_json_can_be_checked_again():
    output = run("--json", "--surrogate", "pairwise_logistic", "--loss", "partial_ranking")
    [entry] = json.loads(output)["entries"]
    again = check(entry["surrogate"], entry["loss"], entry["witness"]["p"])
    assert (again.verdict, str(again.risk)) == (entry["verdict"], entry["witness"]["risk"])
    assert entry["verdict"] == "inconsistent"
