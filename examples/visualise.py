"""Draw the factors, and write a report and a graph file. They go to the folder ilf-pictures."""

from pathlib import Path

from matplotlib.figure import Figure

import ilf


def main() -> None:
    folder = Path("ilf-pictures")
    folder.mkdir(exist_ok=True)
    data = ilf.datasets.sample()  # synthetic
    d = ilf.decompose(data.X, data.Y)
    for kind in ("graph", "links", "tree", "factors", "heatmap", "comparison"):
        d.plot(kind, path=folder / f"{kind}.png")
    d.to_html(folder / "report.html", title="Synthetic support tickets")
    d.export(folder / "graph.graphml")

    # Any figure also fits into axes of your own.
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    ilf.decompose(None, data.Y).plot(ax=left, title="With the features ignored")
    d.plot(ax=right, title="Given the features")
    figure.savefig(folder / "before-and-after.png", dpi=200)
    print("Wrote", *sorted(folder.iterdir()), sep="\n  ")


if __name__ == "__main__":
    main()
