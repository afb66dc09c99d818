"""For each stated limit of the readers, a synthetic file that is just past it."""

import bz2
import gzip
import io
import json
import struct
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

Writer = Callable[[Path], Any]

WIDE = 1_000_001
MB = 2**20


def names(count: int = WIDE) -> list[str]:
    return [f"t{k}" for k in range(count)]


def lines(make: Callable[[], Iterable[str]]) -> Writer:
    return lambda path: path.write_text("\n".join(make()) + "\n")


def packed(pack: Callable[[bytes], bytes], n_random: int, n_blocks: int) -> Writer:
    """So many blocks of 1 MiB, each with some bytes that do not compress."""
    block = np.random.default_rng(0).bytes(n_random).ljust(MB, b"0")
    return lambda path: path.write_bytes(pack(block) * n_blocks)


def parquet_cells(path: Path) -> None:
    table = pa.table({f"c{j}": pa.nulls(1_000_001, pa.int8()) for j in range(500)})
    pyarrow.parquet.write_table(table, path)


def parquet_dictionary(path: Path) -> None:
    text = pa.DictionaryArray.from_arrays(np.zeros(257, np.int8), ["x" * MB])
    pyarrow.parquet.write_table(pa.table({"t": text}), path, store_schema=False)


def sheet(rows: Callable[[], Iterable[str]]) -> Writer:
    def write(path: Path) -> None:
        plain = io.BytesIO()
        pd.DataFrame({"a": [1]}).to_excel(plain, index=False)
        with zipfile.ZipFile(plain) as source, zipfile.ZipFile(path, "w", 8) as target:
            for name in source.namelist():
                text = source.read(name).decode()
                if name.endswith("sheet1.xml"):
                    text = text.replace("</sheetData>", "".join(rows()) + "</sheetData>")
                target.writestr(name, text)

    return write


def spss_cells(path: Path) -> None:
    """Its header declares the rows."""
    import pyreadstat

    pyreadstat.write_sav(pd.DataFrame(np.ones((1, 100))).add_prefix("c"), str(path))
    data = path.read_bytes().replace(struct.pack("<iiiiqq", 7, 16, 8, 2, 1, 1), b"")
    path.write_bytes(data[:80] + struct.pack("<i", 1_000_001) + data[84:])


def matlab_cells(path: Path) -> None:
    """Its header declares the shape."""
    import scipy.io

    scipy.io.savemat(path, {"X": np.ones((7, 5))})
    shape = struct.pack("<ii", 1_000_001, 500)
    path.write_bytes(path.read_bytes().replace(struct.pack("<ii", 7, 5), shape))


TAGS = {"tags": "t"}
LONG = {"tags": "t", "merge_by": "id"}
PAST_LIMITS: dict[str, tuple[Writer, dict[str, Any]]] = {
    "columns.csv": (lines(lambda: [",".join(names()), ",".join("1" * WIDE)]), {"labels": 1}),
    "attributes.arff": (
        lines(lambda: ["@relation r", *(f"@attribute {n} real" for n in names())]),
        {},
    ),
    "keys.jsonl": (lines(lambda: [json.dumps(dict.fromkeys(names(), 1))]), {}),
    "tags_in_a_cell.csv": (lines(lambda: ["x,t", "1," + ";".join(names())]), TAGS),
    "tags_in_rows.csv": (lines(lambda: ["x,t", *(f"1,{name}" for name in names())]), TAGS),
    "tags_printed.csv": (lines(lambda: ["x,t", f'1,"{names()}"']), TAGS),
    "tags.jsonl": (lines(lambda: [json.dumps({"x": 1, "t": names()})]), TAGS),
    "labels.ft": (lines(lambda: (f"__label__{name} text" for name in names())), {}),
    "index.svm": (lines(lambda: [f"0 {WIDE}:1"]), {}),
    "index.arff": (lines(lambda: ["@relation r", "@attribute a real", "@data", "{1 1}"]), {}),
    "label_cells.csv": (lines(lambda: ["x,t", *(f"1,{name}" for name in names(44_722))]), TAGS),
    "spread_cells.csv": (
        lines(lambda: ["id,t,n", *(f"{n},{n},1" for n in names(10_001))]),
        LONG | {"labels": "n"},
    ),
    "cells.jsonl": (lines(lambda: (f'{{"{name}": 1}}' for name in names(10_001))), {}),
    "cells.parquet": (parquet_cells, {}),
    "dictionary.parquet": (parquet_dictionary, {}),
    "cells.xlsx": (
        sheet(lambda: (f'<row r="{k}"><c r="XFD{k}"><v>1</v></c></row>' for k in range(3, 3053))),
        {},
    ),
    "ratio.xlsx": (sheet(lambda: [" " * 257 * MB]), {}),
    "cells.sav": (spss_cells, {}),
    "cells.mat": (matlab_cells, {}),
    "ratio.npz": (lambda path: np.savez_compressed(path, X=np.zeros(257 * MB, np.int8)), {}),
    "ratio.csv.gz": (packed(gzip.compress, 0, 257), {}),
    "size.csv.gz": (packed(gzip.compress, 5000, 4097), {}),
    "size.csv.bz2": (packed(bz2.compress, 5000, 4097), {}),
}
