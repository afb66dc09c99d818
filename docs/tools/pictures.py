"""Redraw docs/images.

    python -m docs.tools.pictures FOLDER

The folder holds bfi.csv.gz and nhanes.csv.gz, whose sources are in docs/benchmarks/index.md.
"""

import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import ilf
from docs.tools import ROOT
from docs.tools.outputs import run_page

IMAGES = ROOT / "docs" / "images"


def main(real: Path) -> None:
    tickets = ilf.datasets.sample()
    d = ilf.decompose(tickets.X, tickets.Y)
    for kind in ("graph", "factors", "comparison"):
        d.plot(kind, path=IMAGES / f"{kind}.png")

    bfi = ilf.load(real / "bfi.csv.gz", labels=-25)
    d = ilf.decompose(bfi.X, bfi.Y)
    d.plot(path=IMAGES / "bfi.png")
    d.plot("tree", path=IMAGES / "bfi-tree.png")

    order = {"HealthGen": ["Excellent", "Vgood", "Good", "Fair", "Poor"]}
    nhanes = ilf.load(
        real / "nhanes.csv.gz", labels=-10, groups="cluster", weights="WTMEC2YR", ordinal=order
    )
    d = ilf.decompose(nhanes.X, nhanes.Y, groups=nhanes.groups, sample_weight=nhanes.weights)
    d.plot("crosstab", pair=("HealthGen", "Diabetes"), path=IMAGES / "crosstab.png")

    # This guide's own code draws its picture.
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        list(run_page(ROOT / "docs" / "guides" / "guarantees.md"))
        shutil.copy("risk.png", IMAGES)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
