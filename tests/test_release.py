"""What each release offered still exists, and what it saved still opens: see samples/release-*."""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ilf
from ilf.cli.running import run
from tests.samples.pin_release_0_2 import as_frame, mixed_data, python_blocks
from tests.samples.surface import public_surface

ROOT = Path(__file__).parents[1]
FOLDERS = {version: ROOT / "tests" / "samples" / f"release-{version}" for version in ("0.1", "0.2")}
OWN_CLASSES = ["tests.samples.own_learner.Frequencies"]
N_KINDS_IN_0_2 = 42
#: Lines of that manual which asserted a wrong result that ilf no longer gives: see CHANGELOG.md.
FAULTS_SHOWN = ["assert len(ilf.decompose(X, Y).edges) > 0  # all false"]


def pinned(version, name):
    return json.loads((FOLDERS[version] / f"{name}.json").read_bytes())


def records(frame, like):
    """The frame as the pinned JSON has it, with only the columns that the release had."""
    frame = frame[list(like[0])] if like else frame
    return json.loads(frame.to_json(orient="records", double_precision=15))


@pytest.mark.parametrize("version", FOLDERS)
def test_no_released_name_argument_or_flag_has_gone(version):
    now, broken = public_surface(), []
    for name, released in pinned(version, "surface").items():
        if name not in now:
            broken.append(name)
            continue
        places = {argument[0]: (k, *argument[1:]) for k, argument in enumerate(now[name])}
        for k, (argument, kind, has_default) in enumerate(released):
            if "VAR" in kind:  # **settings may become the keywords that it stood for
                continue
            place, new_kind, new_default = places.pop(argument, (None, None, False))
            has_moved = kind.startswith("POSITIONAL") and place != k
            if has_moved or new_kind != kind or has_default > new_default:
                broken.append(f"{name}({argument})")
        required = [
            a for a, (_, kind, default) in places.items() if not default and "VAR" not in kind
        ]
        broken += [f"{name} now needs {argument}" for argument in required]
    assert broken == []


@pytest.mark.parametrize(
    "version, name", [(v, name) for v in FOLDERS for name in pinned(v, "expected-decompositions")]
)
def test_a_saved_decomposition_opens_whole_and_saves_again(version, name, tmp_path):
    expected = pinned(version, "expected-decompositions")[name]
    Y = mixed_data()[1] if name == "mixed" else ilf.datasets.sample().Y
    if version == "0.2":
        Y = Y[:800]
    saved = FOLDERS[version] / f"{name}.json"
    ilf.Decomposition.load(saved).save(tmp_path / "again.json")
    for path in saved, tmp_path / "again.json":
        d = ilf.Decomposition.load(path)
        assert list(map(list, d.factors)) == expected["factors"]
        assert [list(d.features(factor)) for factor in d.factors] == expected["features"]
        assert records(d.edges, expected["edges"]) == expected["edges"]
        assert d.encode(Y[-10:]).to_numpy().tolist() == expected["codes"]
        if "links" in expected:
            assert records(d.links, expected["links"]) == expected["links"]
            assert list(map(list, d.subgroups)) == expected["subgroups"]


@pytest.mark.parametrize("folder", FOLDERS.values(), ids=FOLDERS)
def test_a_code_book_still_decodes(folder, tmp_path):
    files = folder / "codebook.json", folder / "targets.csv"
    assert run(["decode", *map(str, files), "-o", str(tmp_path / "labels.csv")]) == 0
    labels = pd.read_csv(tmp_path / "labels.csv").drop(columns="ticket_id")
    assert labels.to_numpy().tolist() == ilf.datasets.sample().Y[:40].to_numpy().tolist()


def test_the_models_of_0_2_hold_every_kind_of_part():
    kinds = set()
    for path in FOLDERS["0.2"].glob("*.ilf"):
        with zipfile.ZipFile(path) as archive:
            texts = [archive.read(name).decode() for name in archive.namelist() if ".json" in name]
        kinds.update(re.findall(r'"part":\s*\[\s*"([^"]+)"', "".join(texts)))
    assert len(kinds) == N_KINDS_IN_0_2


@pytest.mark.filterwarnings("ignore:.*was saved with scikit-learn")
@pytest.mark.parametrize("name", pinned("0.2", "expected-models"))
def test_a_model_of_0_2_predicts_as_it_did_and_saves_again(name, tmp_path):
    expected = pinned("0.2", "expected-models")[name]
    rows = as_frame(expected["rows"])
    model = ilf.load_model(FOLDERS["0.2"] / f"{name}.ilf", trusted=OWN_CLASSES)
    ilf.save_model(model, tmp_path / "again.ilf")
    for loaded in model, ilf.load_model(tmp_path / "again.ilf", trusted=OWN_CLASSES):
        probabilities = loaded.predict_proba(rows)
        if isinstance(probabilities, list):
            probabilities = np.hstack(probabilities)
        assert np.asarray(loaded.predict(rows)).tolist() == expected["predictions"]
        assert_allclose(probabilities, expected["probabilities"], atol=1e-5)


@pytest.mark.parametrize("page", pinned("0.2", "manual"))
def test_the_code_of_the_manual_of_0_2_runs(page, tmp_path, monkeypatch):
    blocks = pinned("0.2", "manual")[page]
    if (ROOT / page).exists() and python_blocks(ROOT / page) == blocks:
        pytest.skip("The page has the same code today, which test_manual.py runs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ILF_DATA_DIR", raising=False)
    namespace = {"__name__": "manual"}
    for block in blocks:
        for line in FAULTS_SHOWN:
            block = block.replace(line, "")
        exec(compile(block, page, "exec"), namespace)
