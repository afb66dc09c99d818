import functools
import hashlib
import socket
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pooch
import pytest

import ilf
from ilf.datasets import public_sets

# Rows, features, labels, and whether the file is sparse.
SETS = {
    "bibtex": (7395, 1836, 159, True),
    "corel5k": (5000, 499, 374, True),
    "emotions": (593, 72, 6, False),
    "enron": (1702, 1001, 53, True),
    "flags": (194, 19, 7, False),
    "genbase": (662, 1185, 27, False),
    "image": (2000, 135, 5, False),
    "medical": (978, 1449, 45, True),
    "music": (592, 71, 6, False),
    "scene": (2407, 294, 6, False),
    "slashdot": (3782, 1079, 22, True),
    "yeast": (2417, 103, 14, False),
}
HEADER = "@relation r\n@attribute x real\n@attribute a {0,1}\n@data\n"
FILES = {
    "toy-test.arff": HEADER + "3,0\n",
    "toy-train.arff": HEADER + "2,1\n",
    "toy.xml": '<labels><label name="a"/></labels>',
}


@pytest.fixture
def public(data_dir, monkeypatch):
    monkeypatch.setattr(pooch, "retrieve", lambda *_, **__: pytest.skip("the file is not local"))
    return data_dir


def test_the_catalog_lists_the_sets():
    files = ilf.datasets.catalog()
    assert set(files["dataset"]) == set(SETS)
    assert files["sha256"].str.fullmatch("[0-9a-f]{64}").all()


@pytest.mark.parametrize("name", SETS)
def test_fetch_and_load_agree_on_every_set(public, name):
    rows, features, labels, is_sparse = SETS[name]
    data = ilf.datasets.fetch(name)
    assert (data.X.shape, data.Y.shape) == ((rows, features), (rows, labels))
    assert data.Y.isin([0, 1]).all(axis=None)
    assert {isinstance(dtype, pd.SparseDtype) for dtype in data.X.dtypes} == {is_sparse}
    files = ilf.datasets.catalog().query("dataset == @name")["file"]
    parts = [ilf.load(public / f).Y for f in sorted(files, reverse=True) if f.endswith(".arff")]
    assert pd.concat(parts, ignore_index=True).equals(data.Y)


@pytest.mark.parametrize(
    ("name", "cardinality"), [("yeast", 4.237), ("enron", 3.378), ("medical", 1.245)]
)
def test_labels_keep_the_file_order_and_the_published_mean_count(public, name, cardinality):
    Y = ilf.datasets.fetch(name).Y
    lines = (public / f"{name}.arff").read_text().splitlines()
    declared = [line.split()[1] for line in lines if line.startswith("@attribute")]
    assert list(Y) == declared[-Y.shape[1] :]
    assert Y.sum(axis=1).mean() == pytest.approx(cardinality, abs=1e-3)


def test_slashdot_has_its_labels_first_and_two_are_never_1(public):
    Y = ilf.datasets.fetch("slashdot").Y
    assert Y.columns[0] == "Entertainment"
    assert (Y.sum() == 0).sum() == 2


def test_medical_reports_that_its_xml_overrules_its_relation(public):
    note = "-C 45 in the relation's name means other labels; medical.xml wins."
    assert note in ilf.datasets.fetch("medical").notes


def test_genbase_keeps_its_id_out_of_the_features(public):
    data = ilf.datasets.fetch("genbase")
    assert list(data.ids) == ["protein"]
    assert (data.X.nunique() == 1).sum() == 1073


def test_flags_keeps_nominal_digits_as_categories(public):
    X = ilf.datasets.fetch("flags").X
    assert list(X.select_dtypes("category")) == ["landmass", "zone", "language", "religion"]


class Mirror:
    """A catalog of one toy set, a server for it on loopback, and an empty cache."""

    def __init__(self, tmp_path, monkeypatch):
        self.folder, self.cache, self.requests = tmp_path / "served", tmp_path / "cache", []
        self.folder.mkdir()
        for name, text in FILES.items():
            (self.folder / name).write_bytes(text.encode())
        requests = self.requests

        class Handler(SimpleHTTPRequestHandler):
            def log_request(self, *_):
                requests.append(self.path)

        handler = functools.partial(Handler, directory=self.folder)
        self.server = HTTPServer(("127.0.0.1", 0), handler)
        self.port = self.server.server_port
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(public_sets, "catalog", self.catalog)
        monkeypatch.setattr(pooch, "os_cache", lambda _: self.cache)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("ILF_DATA_DIR", raising=False)

    def catalog(self):
        return pd.DataFrame(
            {
                "dataset": "toy",
                "file": list(FILES),
                "sha256": [hashlib.sha256(text.encode()).hexdigest() for text in FILES.values()],
                "url": [f"http://127.0.0.1:{self.port}/{name}" for name in FILES],
            }
        )


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    mirror = Mirror(tmp_path, monkeypatch)
    yield mirror
    mirror.server.shutdown()
    mirror.server.server_close()


def test_a_download_is_joined_train_first_and_cached(mirror):
    for _ in range(2):
        data = ilf.datasets.fetch("Toy")
        assert (data.X["x"].tolist(), data.Y["a"].tolist()) == ([2, 3], [1, 0])
        assert len(mirror.requests) == len(FILES)


def test_a_damaged_cache_is_downloaded_again(mirror):
    ilf.datasets.fetch("toy")
    (mirror.cache / "toy-train.arff").write_text(HEADER + "9,1\n")
    assert ilf.datasets.fetch("toy").X["x"].tolist() == [2, 3]


def test_the_data_folder_comes_first_and_is_checked_too(mirror, monkeypatch):
    monkeypatch.setenv("ILF_DATA_DIR", str(mirror.folder))
    assert len(ilf.datasets.fetch("toy").X) == 2
    assert not mirror.requests
    (mirror.folder / "toy-test.arff").write_text(HEADER + "9,1\n")
    with pytest.raises(ilf.InputError, match="SHA-256 differs"):
        ilf.datasets.fetch("toy")


def test_only_what_the_data_folder_lacks_is_downloaded(mirror, monkeypatch, write):
    monkeypatch.setenv("ILF_DATA_DIR", str(write(FILES["toy.xml"], "toy.xml").parent))
    assert len(ilf.datasets.fetch("toy").X) == 2
    assert sorted(mirror.requests) == ["/toy-test.arff", "/toy-train.arff"]


def test_a_wrong_hash_is_refused_and_not_kept(mirror):
    (mirror.folder / "toy-test.arff").write_text(HEADER + "9,1\n")
    with pytest.raises(ilf.InputError, match="SHA-256"):
        ilf.datasets.fetch("toy")
    assert not list(mirror.cache.iterdir())


def test_a_file_that_the_server_lacks(mirror):
    (mirror.folder / "toy.xml").unlink()
    with pytest.raises(ilf.InputError, match=r"Cannot download .*toy\.xml"):
        ilf.datasets.fetch("toy")


def test_without_a_network_the_message_says_how_to_work_offline(mirror):
    with socket.socket() as deaf:  # bound but not listening, so it refuses every connection
        deaf.bind(("127.0.0.1", 0))
        mirror.port = deaf.getsockname()[1]
        with pytest.raises(ilf.InputError, match=r"Cannot download .* ILF_DATA_DIR"):
            ilf.datasets.fetch("toy")


def test_an_address_that_cannot_be_used_is_no_wrong_hash(mirror):
    mirror.port = "no-port"
    with pytest.raises(ilf.InputError, match="Cannot download"):
        ilf.datasets.fetch("toy")


def test_an_unknown_name_lists_the_sets(mirror):
    with pytest.raises(ilf.InputError, match="one of 'toy', not 'tyo'"):
        ilf.datasets.fetch("tyo")
