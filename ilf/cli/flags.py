"""The flags that several commands take. Each is named after the library's argument."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

DataFile = Annotated[
    Path, Argument(metavar="FILE", help="A CSV, xlsx, Parquet, ARFF or svmlight file.")
]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
TableOutput = Annotated[
    Path | None, Option("--output", "-o", help="Write to this .csv or .json file.")
]
Report = Annotated[Path | None, Option(help="Write an HTML report that works offline.")]
Picture = Annotated[Path | None, Option("--plot", help="Draw the graph as .png, .svg or .pdf.")]
SavedFactors = Annotated[
    Path | None, Option("--factors", help="Use a saved decomposition, and test nothing.")
]
Loss = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="What predictions minimise: subset_zero_one, hamming, f1, jaccard, ranking or "
        "partial_ranking. The last two give scores.",
    ),
]
Beta = Annotated[float | None, Option(help="Turns the loss f1 into F-beta.")]
Progress = Annotated[bool, Option(help="Show progress bars at a terminal.")]

_columns = partial(Option, rich_help_panel="Which columns are which", metavar="NAMES")
_layout = partial(Option, rich_help_panel="The file's layout (inferred unless given)")
_finding = partial(Option, rich_help_panel="Finding the factors")
_running = partial(Option, rich_help_panel="Running")


@dataclass(frozen=True)
class Columns:
    labels: Annotated[
        list[str] | None,
        _columns(
            "--labels",
            "-l",
            help="Names with commas between them, a pattern such as `'tag_*'`, +k for the first k "
            "columns, -k for the last k, or a Mulan XML file.",
        ),
    ] = None
    tags: Annotated[
        str | None, _columns(metavar="NAME", help="One column that lists each row's labels.")
    ] = None
    tag_separator: Annotated[
        str | None, _columns(metavar="TEXT", help="What stands between two tags.")
    ] = None
    ids: Annotated[
        list[str] | None,
        _columns(help="Columns that identify rows and are no features; `''` for none."),
    ] = None
    features: Annotated[
        list[str] | None, _columns(help="The features. By default, all the rest.")
    ] = None
    categorical: Annotated[
        list[str] | None, _columns(help="Features to read as categories, though they are numbers.")
    ] = None
    decimal: Annotated[
        str | None, _layout(metavar="MARK", help="The decimal mark: a point or a comma.")
    ] = None


@dataclass(frozen=True)
class Layout:
    format: Annotated[
        str | None, _layout(metavar="NAME", help="arff, csv, parquet, svmlight or xlsx.")
    ] = None
    encoding: Annotated[str | None, _layout(metavar="NAME", help="Such as shift_jis.")] = None
    separator: Annotated[
        str | None, _layout(metavar="MARK", help="The character between cells, or tab.")
    ] = None
    header_row: Annotated[
        int | None, _layout(help="The row of column names, from 1; 0 if there is none.")
    ] = None
    sheet: Annotated[
        str | None, _layout(metavar="NAME", help="A workbook's sheet, by name or from 1.")
    ] = None


@dataclass(frozen=True)
class Finding:
    method: Annotated[
        str | None,
        _finding(
            metavar="NAME",
            help="composition (default), intersection, dag, sequential or exhaustive.",
        ),
    ] = None
    test: Annotated[
        str | None,
        _finding(
            metavar="NAME", help="auto (default), residual, sp-mi, g, chi2, permutation or exact."
        ),
    ] = None
    boundary: Annotated[
        str | None, _finding(metavar="NAME", help="iamb (default), kiamb, inter-iamb or hpc.")
    ] = None
    alpha: Annotated[float | None, _finding(help="The chance of any false edge (0.05).")] = None
    correction: Annotated[
        str | None, _finding(metavar="NAME", help="holm (default), fdr or none.")
    ] = None
    boundary_alpha: Annotated[float | None, _finding(help="The boundary search's level.")] = None
    bins: Annotated[int | None, _finding(help="Quantile bins for count tests.")] = None
    rule: Annotated[
        str | None, _finding(metavar="NAME", help="and (default) or or, over a pair's directions.")
    ] = None
    min_effect: Annotated[
        float | None, _finding(help="Ignore dependence weaker than this, from 0 to 1.")
    ] = None
    n_resamples: Annotated[
        int | None, _finding(help="Repeat on this many samples, for each pair's stability.")
    ] = None
    dag: Annotated[Path | None, _finding(help="A BIF file, for the method dag.")] = None
    intersection_form: Annotated[
        str | None, _finding(metavar="NAME", help="full (default) or boundary.")
    ] = None
    max_witness_size: Annotated[
        int | None, _finding(help="The most other labels in a test of the method exhaustive.")
    ] = None


@dataclass(frozen=True)
class Running:
    n_jobs: Annotated[int | None, _running("--n-jobs", "-j", help="Cores to use; -1 for all.")] = (
        None
    )
    scheduler: Annotated[
        str | None, _running(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None
    random_state: Annotated[
        int | None, _running("--random-state", "--seed", help="The seed (0).")
    ] = None
    progress: Annotated[bool, _running(help="Show progress bars at a terminal.")] = True
