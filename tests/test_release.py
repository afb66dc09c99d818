"""What release 0.1.0 offered still exists, and what it saved still opens: see samples/release."""

import json
from pathlib import Path

import pandas as pd
import pytest

import ilf
from ilf.cli.running import run
from tests.samples.pin_release import RULES, public_surface

FOLDER = Path(__file__).parent / "samples" / "release"


def pinned(name):
    return json.loads((FOLDER / f"{name}.json").read_bytes())


def test_no_released_name_argument_or_flag_has_gone():
    now, broken = public_surface(), []
    for name, released in pinned("surface").items():
        if name not in now:
            broken.append(name)
            continue
        places = {argument[0]: (k, *argument[1:]) for k, argument in enumerate(now[name])}
        for k, (argument, kind, has_default) in enumerate(released):
            place, new_kind, new_default = places.pop(argument, (None, None, False))
            has_moved = kind.startswith("POSITIONAL") and place != k
            if has_moved or new_kind != kind or has_default > new_default:
                broken.append(f"{name}({argument})")
        required = [
            a for a, (_, kind, default) in places.items() if not default and "VAR" not in kind
        ]
        broken += [f"{name} now needs {argument}" for argument in required]
    assert broken == []


@pytest.mark.parametrize("rule", RULES)
def test_a_saved_decomposition_opens_whole_and_saves_again(rule, tmp_path):
    expected, Y = pinned("expected-decompositions")[rule], ilf.datasets.sample().Y[-10:]
    ilf.Decomposition.load(FOLDER / f"{rule}.json").save(tmp_path / "again.json")
    for path in FOLDER / f"{rule}.json", tmp_path / "again.json":
        d = ilf.Decomposition.load(path)
        assert list(map(list, d.factors)) == expected["factors"]
        assert [list(d.features(factor)) for factor in d.factors] == expected["features"]
        edges = d.edges[list(expected["edges"][0])].to_json(orient="records", double_precision=15)
        assert json.loads(edges) == expected["edges"]
        assert d.encode(Y).to_numpy().tolist() == expected["codes"]


def test_a_code_book_still_decodes(tmp_path):
    files = FOLDER / "codebook.json", FOLDER / "targets.csv"
    assert run(["decode", *map(str, files), "-o", str(tmp_path / "labels.csv")]) == 0
    labels = pd.read_csv(tmp_path / "labels.csv").drop(columns="ticket_id")
    assert labels.to_numpy().tolist() == ilf.datasets.sample().Y[:40].to_numpy().tolist()
