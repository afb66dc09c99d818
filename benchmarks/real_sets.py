"""The real sets: data as users bring it. The docs give each one's source.

Benchmarks read them from the folder named by ``--real``, as gzipped CSV files with the labels last.
"""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

N_LABELS = {"tox21": 12, "sider": 27, "nhanes": 10, "bfi": 25, "swiss_birds": 158, "fungi": 11}


class RealSet(NamedTuple):
    X: pd.DataFrame
    Y: pd.DataFrame
    groups: Any = None
    weights: Any = None


def read_real(folder: str | Path, name: str) -> RealSet:
    """One set as frames. Counts of birds become presence, and ids are left out of X."""
    table = pd.read_csv(Path(folder) / f"{name}.csv.gz")
    if name.startswith("goemotions"):
        return RealSet(table[["text"]], table["tags"].str.get_dummies(";"))
    if name == "nih_xrays":
        X = table[["Patient Age", "Patient Gender", "View Position"]]
        return RealSet(X, table["Finding Labels"].str.get_dummies("|"), table["Patient ID"])
    X, Y = table.iloc[:, : -N_LABELS[name]], table.iloc[:, -N_LABELS[name] :]
    if name == "nhanes":
        return RealSet(
            X.drop(columns=["ID", "cluster", "WTMEC2YR"]), Y, X["cluster"], X["WTMEC2YR"]
        )
    if name == "swiss_birds":
        Y = (Y > 0).astype(int)
    return RealSet(X, Y)


def parse_arguments(description: str | None) -> argparse.Namespace:
    """``parts`` to run, and the folder ``real``."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--real", type=Path, help="the folder of the real sets")
    return parser.parse_args()
