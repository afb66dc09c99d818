import bz2
import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import ilf
from ilf.io import limits, parquet, source, tags, workbook

ARFF = "@relation r\n@attribute x real\n@attribute a {0,1}\n@data\n"
FRAME = pd.DataFrame({"x": [0.5] * 6, "a": 1})
ENTITIES = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(9))
DOCTYPE = f'<!DOCTYPE labels [<!ENTITY e0 "text">{ENTITIES}]>'


def xlsx(edit=lambda sheet: sheet):
    plain, edited = io.BytesIO(), io.BytesIO()
    FRAME.to_excel(plain, index=False, engine="openpyxl")
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(edited, "w") as target:
        for name in source.namelist():
            text = source.read(name).decode()
            target.writestr(name, edit(text) if name.endswith("sheet1.xml") else text)
    return edited.getvalue()


def test_the_limits_lie_above_the_sizes_that_the_docs_promise():
    limits.check_columns(21_000, "")
    limits.check_dense_cells(50_000, 21_000, "")
    limits.check_dense_cells(1_000_000, 150, "", limits.MAX_PARQUET_CELLS)
    limits.check_unpacked_bytes(1_000_000 * 150 * 20, 100 * 2**20)


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (ARFF + "{99999999999999 1}\n", "d.arff", "not between 0 and 1"),
        ("0 99999999999999999999999:1\n", "d.svm", "limit of 1,000,000 columns"),
        ("1 99999999999 2\n0 1:1\n", "d.svm", "limit of 1,000,000 columns"),
        ("3000 2 900000\n" + "0 1:1\n" * 3000, "d.svm", "limit of 2,000,000,000 cells"),
    ],
    ids=["arff index", "svmlight index", "svmlight width", "svmlight labels"],
)
def test_a_small_file_cannot_ask_for_a_huge_table(write, text, name, message):
    with pytest.raises(ilf.InputError, match=message):
        ilf.load(write(text, name), 1)


@pytest.mark.parametrize("content", [ARFF + "1,1\n", "x,a\n1,1\n", FRAME.to_parquet()], ids=len)
def test_width(write, monkeypatch, content):
    monkeypatch.setattr(limits, "MAX_COLUMNS", 1)
    with pytest.raises(ilf.InputError, match="limit of 1 columns"):
        ilf.load(write(content, "data"), "a")


def test_cells_of_parquet_and_xlsx(write, monkeypatch):
    monkeypatch.setattr(parquet, "MAX_PARQUET_CELLS", 10)
    monkeypatch.setattr(workbook, "MAX_SHEET_CELLS", 10)
    for content in (FRAME.to_parquet(), xlsx()):
        with pytest.raises(ilf.InputError, match="limit of 10 cells"):
            ilf.load(write(content), "a")


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress])
def test_a_small_file_that_unpacks_to_a_gigabyte(write, monkeypatch, pack):
    monkeypatch.setattr(limits, "ANY_RATIO_BYTES", 2**20)
    monkeypatch.setattr(limits, "MAX_UNPACKING_RATIO", 2)
    with pytest.raises(ilf.InputError, match="unpacks to more than"):
        ilf.load(write(pack(bytes(2**20)) * 2**10), "a")


def test_unpacked_bytes_of_parquet_and_xlsx(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 50)
    for content in (FRAME.to_parquet(), xlsx()):
        with pytest.raises(ilf.InputError, match="unpacks to more than 50 bytes"):
            ilf.load(write(content), "a")


def test_entities_in_xlsx(write):
    content = xlsx(lambda sheet: DOCTYPE + sheet.replace("<v>0.5</v>", "<v>&e9;</v>"))
    with pytest.raises(ilf.InputError, match="not an xlsx workbook"):
        ilf.load(write(content), "a")


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        ('<label name="a">' * 101 + "</label>" * 101, "deeper than the limit of 100"),
        (DOCTYPE + '<labels><label name="&e9;"/></labels>', "declares an entity"),
        ('<!DOCTYPE l [<!ENTITY e SYSTEM "d.arff">]><labels>&e;</labels>', "declares an entity"),
        ("<labels>" + " " * 5000 + "</labels>", "larger than the limit"),
        ('<labels><label name="a">', "no element found"),
    ],
    ids=["depth", "expansion", "external entity", "size", "cut short"],
)
def test_label_xml(write, monkeypatch, xml, message):
    monkeypatch.setattr(limits, "MAX_XML_BYTES", 5000)
    write(xml, "d.xml")
    with pytest.raises(ilf.InputError, match=message):
        ilf.load(write(ARFF + "1,1\n", "d.arff"))


@pytest.mark.parametrize(
    "text", [pa.DictionaryArray.from_arrays([0] * 99, ["x" * 999]), pa.array([["x" * 999]] * 99)]
)
def test_text_that_parquet_stores_once_counts_for_every_row(tmp_path, monkeypatch, text):
    pyarrow.parquet.write_table(pa.table({"t": text, "a": [1] * 99}), tmp_path / "t.parquet")
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 90_000)
    with pytest.raises(ilf.InputError, match="unpacks to more than 90,000 bytes"):
        ilf.load(tmp_path / "t.parquet", "a")


def test_a_packed_file_is_refused_from_its_first_part(write, monkeypatch):
    monkeypatch.setattr(source, "_BYTES_TO_JUDGE", 2**20)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 2**28)
    block = gzip.compress(np.random.default_rng(0).bytes(2**15) + bytes(2**20))
    with pytest.raises(ilf.InputError, match="unpacks to more than"):  # the damage is never reached
        ilf.load(write(block * 100 + b"damaged" * 2**20), "a")


@pytest.mark.parametrize("text", ["x,t\n1,a;b;c;d\n", '{"t": ["a", "b", "c", "d"]}\n' * 2])
def test_tags_are_counted_before_they_are_read(write, monkeypatch, text):
    monkeypatch.setattr(limits, "MAX_COLUMNS", 3)
    monkeypatch.setattr(tags, "split_tags", pytest.fail)
    with pytest.raises(ilf.InputError, match="limit of 3 columns"):
        ilf.load(write(text, "t.txt"), tags="t")
