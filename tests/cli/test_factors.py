import inspect
from dataclasses import fields
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import ilf
from ilf.cli import flags

QUICK = "--labels -9 --test g"


def test_every_setting_and_override_is_a_flag():
    def names(*groups):
        return {field.name for group in groups for field in fields(group)}

    assert names(flags.Finding, flags.Running) - {"scheduler"} == set(
        ilf.ILFDecomposer().get_params()
    )
    for_predicting = {"path", "like", "require_labels"}
    overrides = set(inspect.signature(ilf.load).parameters) - for_predicting
    assert names(flags.Columns, flags.Layout) == overrides


def test_a_csv_becomes_a_report_in_one_command_with_the_library_defaults(cli, tickets):
    done = cli("decompose t.csv --labels -9 --report r.html -o f.json")
    data = ilf.load("t.csv", -9)
    d = ilf.decompose(data.X, data.Y)
    assert done.out == d.summary() + "\n"
    assert ilf.Decomposition.load("f.json").settings == d.settings
    assert "'ticket_id' as an id" in done.err
    page = Path("r.html").read_text(encoding="utf-8")
    assert "Label factors of t.csv" in page and "as an id" in page


def test_flags_reach_the_decomposer_and_json_is_all_of_the_output(cli, tickets):
    done = cli(
        "decompose t.csv -l billing,refund,urgent --features anger,plan --test chi2 --bins 2 "
        "--alpha 1e-4 --boundary-alpha 0.01 --correction none --rule or --boundary inter-iamb "
        "--min-effect 0.1 --n-resamples 2 --seed 3 -j 2 --explain billing refund --json"
    ).json
    settings = {"test": "chi2", "bins": 2, "alpha": 1e-4, "boundary_alpha": 0.01, "rule": "or"}
    settings |= {"correction": None, "boundary": "inter-iamb", "min_effect": 0.1}
    settings |= {"n_resamples": 2, "random_state": 3}
    d = ilf.decompose(
        tickets[["anger", "plan"]], tickets[["billing", "refund", "urgent"]], **settings
    )
    assert done["settings"] == d.settings
    assert done["factors"] == [["billing", "refund"], ["urgent"]]
    assert done["edges"][0]["p_value"] == d.edges["p_value"][0]
    assert done["explanation"] == d.explain("billing", "refund")


def test_a_crosstab_is_printed_and_drawn(cli, tickets):
    command = "decompose t.csv -l billing,refund --features anger,plan --crosstab refund billing"
    done = cli(f"{command} -o f.json")
    table = ilf.Decomposition.load("f.json").crosstab("refund", "billing")
    both = table.iloc[-1]
    assert "The odds ratios are given the features, against 'refund=0'" in done.out
    counts = [f"{both[name]:,.0f}" for name in ("observed", "expected")]
    assert done.out.splitlines()[-1].split()[:4] == ["1", "1", *counts]
    as_json = cli(f"{command} --json").json
    assert as_json["crosstab"][-1] == both.to_dict() and as_json["modifiers"] == []
    cli("plot f.json --kind crosstab --pair refund billing -o c.svg")
    assert f">({counts[1]})<" in Path("c.svg").read_text(encoding="utf-8")


def test_layout_flags_reach_the_reader(cli):
    rows = ["見出し", "x|タグ", *["1,5|a+b", "2,5|c", "1,5|c", "2,5|a+b"] * 10]
    Path("odd.dat").write_text("\n".join(rows), encoding="shift_jis")
    done = cli(
        "decompose odd.dat --format csv --encoding shift_jis --separator '|' --decimal , "
        "--header-row 2 --tags タグ --tag-separator + --ids '' --test exact --json"
    )
    assert done.json["factors"] == [["a", "b", "c"]]
    with pd.ExcelWriter("book.xlsx") as book:
        for name in ("ab", "cd"):
            pd.DataFrame([[0, 0], [1, 1]], columns=list(name)).to_excel(
                book, sheet_name=name, index=False
            )
    for sheet in ("2", "cd"):
        done = cli(f"decompose book.xlsx --sheet {sheet} --labels +2 --test exact --json")
        assert done.json["factors"] == [["c", "d"]]


def test_check_finds_a_parity_and_advises_in_flags(cli):
    Path("xor.csv").write_text("a,b,c\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n")
    assert "--method sequential" in cli("decompose xor.csv -l +3 --test exact --check").out
    done = cli("decompose xor.csv -l +3 --test exact --method sequential --json")
    assert done.json["factors"] == [["a", "b", "c"]]


def test_plot_takes_data_or_a_saved_result_and_cuts_it_again(cli, tickets):
    cli(f"decompose t.csv {QUICK} -o f.json --plot a.svg --export g.graphml --export e.csv")
    cli("plot f.json -o b.svg")
    cli(f"plot t.csv {QUICK} -o c.svg")
    assert Path("a.svg").read_bytes() == Path("b.svg").read_bytes() == Path("c.svg").read_bytes()
    d = ilf.Decomposition.load("f.json")
    cli("plot f.json --alpha 1e-30 -o strict.graphml")
    n_strict = len(nx.read_graphml("strict.graphml").edges)
    assert n_strict == len(d.cut(1e-30).edges) < len(pd.read_csv("e.csv")) == len(d.edges)
    cli("plot f.json --kind heatmap --factor 1 --title Mine -o h.svg")
    shown = Path("h.svg").read_text()
    assert "Mine" in shown
    assert {label for label in d.labels if f">{label}<" in shown} == set(d.factors[0])


def test_demo_finds_the_planted_factors(cli):
    done = cli("demo")
    assert "These are the planted factors." in done.out and "synthetic" in done.out
    assert all(f"\n{method} " in done.out for method in ("ilf", "per-label", "powerset"))


def test_datasets_lists_the_catalog_and_writes_a_file_that_loads(cli):
    assert set(cli("datasets --json").json["datasets"]) == {
        "sample",
        *ilf.datasets.catalog().dataset,
    }
    assert "--labels -9" in cli("datasets sample -o s.csv").out
    data, sample = ilf.load("s.csv", -9), ilf.datasets.sample()
    assert (data.Y == sample.Y).all(axis=None) and list(data.X) == list(sample.X)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("decompose absent.csv", "absent.csv"),
        ("decompose t.csv", "set --labels to -9"),
        ("decompose t.csv -l biling", "Did you mean 'billing'"),
        ("decompose t.csv -l -9 --alpha 5", "alpha must be a number between 0 and 1"),
        ("decompose t.csv -l -9 --test gg", "test must be one of"),
        ("decompose t.csv -l -9 -j 0", "--n-jobs"),
        ("decompose t.csv -l -9 --dag t.bif", "--method dag"),
        ("decompose t.csv -l -9 --explain bug bugs", "No label is named 'bugs'"),
        ("decompose t.csv -l -9 --export t.csv", "it is also an input"),
        ("decompose t.csv -l -9 --export e.csv --export e.csv", "another output"),
        ("decompose t.csv -l -9 --report no/r.html", "there is no folder no"),
        ("decompose t.csv -l -9 --report .", "it is a folder"),
        ("decompose t.csv -l -9 --plot a.bmp", "suffix must be one of"),
        ("decompose t.csv -l -9 -o r.html", "use --report"),
        ("plot t.csv -l -9 -o a.png --kind pie", "kind must be one of"),
        ("plot t.csv -l -9 -o a.html --kind heatmap", "--kind cannot be used here"),
        ("plot f.json -o a.png --test g", "--test cannot be used here"),
        ("plot f.json -o a.png", "Cannot read f.json"),
        ("fit t.csv -l -9 -o m.ilf --estimator tree", "estimator must be one of"),
        ("fit t.csv -l -9 -o m.ilf --loss f2", "loss must be one of"),
        ("predict t.csv t.csv", "not an ilf model"),
        ("predict m.ilf t.csv --proba --top-k 2", "--top-k cannot be used here"),
        ("predict m.ilf t.csv -o p.xlsx", ".csv or .json"),
        ("evaluate t.csv -l -9 --methods ilf,svm", "not 'svm'"),
        ("encode t.csv -l -9", "code book needs a file"),
        ("datasets nope", "must be one of"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(cli, tickets, line, message):
    before = Path("t.csv").read_bytes()
    done = cli(line, status=2)
    assert done.out == "" and done.err.count("Error: ") == 1
    assert message in done.err.splitlines()[-1]
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_a_name_cannot_drive_the_terminal(cli):
    Path("t.csv").write_text("a\x1b[2J,b\n0,0\n1,1\n")
    out = cli("decompose t.csv -l +2 --test exact").out
    assert "\x1b" not in out and r"a\x1b[2J" in out


def test_a_repeated_list_of_names_adds_up(cli, tickets):
    line = "decompose t.csv --test g --json"
    repeated = cli(f"{line} -l billing -l refund,bug --features anger --features plan").json
    assert repeated == cli(f"{line} -l billing,refund,bug --features anger,plan").json
