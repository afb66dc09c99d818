"""The flags that several commands take. Each is named after the library's argument."""

import csv
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ilf._utils.errors import InputError

DataFile = Annotated[
    Path,
    Argument(metavar="FILE", help="A table, in any of the formats that --format lists."),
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
Probabilities = Annotated[
    Path | None,
    Option(help="A table of your own model's held-out probabilities, with a column per label."),
]
Loss = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="What predictions minimise: subset_zero_one, hamming, f1, macro_f1, micro_f1, "
        "jaccard, ranking or partial_ranking. The last two give scores.",
    ),
]
Beta = Annotated[float | None, Option(help="Turns an F1 loss into F-beta.")]
Progress = Annotated[bool, Option(help="Show progress bars at a terminal.")]

_columns = partial(Option, rich_help_panel="Which columns are which", metavar="NAMES")
_values = partial(Option, rich_help_panel="What the label cells mean")
_layout = partial(Option, rich_help_panel="The file's layout (inferred unless given)")
_finding = partial(Option, rich_help_panel="Finding the factors")
_running = partial(Option, rich_help_panel="Running")


def _ordinal(flags: list[str]) -> dict[str, list[str]]:
    parts = [flag.partition("=") for flag in flags]
    if not all(values for _, _, values in parts):
        raise InputError("--ordinal takes a label and its values, as in health=poor,fair,good.")
    rows = csv.reader((values for _, _, values in parts), skipinitialspace=True)
    return {
        name.strip(): [*map(str.strip, row)] for (name, _, _), row in zip(parts, rows, strict=True)
    }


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
        str | None,
        _columns(metavar="NAME", help="The column or columns that list each row's labels."),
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
    numeric: Annotated[
        list[str] | None, _columns(help="Features to read as numbers, though they look like codes.")
    ] = None
    text: Annotated[
        list[str] | None, _columns(help="Columns of prose to learn from; `''` for none.")
    ] = None
    groups: Annotated[
        str | None,
        _columns(metavar="NAME", help="The column that marks each row's subject; `''` for none."),
    ] = None
    weights: Annotated[
        str | None, _columns(metavar="NAME", help="The column of sampling weights.")
    ] = None
    merge_by: Annotated[
        str | None,
        _columns(metavar="NAME", help="Long format: the id whose rows become one; `''` for none."),
    ] = None
    feature_file: Annotated[
        Path | None,
        _columns(metavar="FILE", help="A second table, joined on the id column that both have."),
    ] = None
    presence: Annotated[
        bool | None,
        _values("--presence", help="A count above 0, or any text, is 1; 0 or a blank is 0."),
    ] = None
    label_map: Annotated[
        list[str] | None,
        _values(
            metavar="OLD=NEW", help="Respell cells. `'-1=,=0'` makes -1 missing and a blank 0."
        ),
    ] = None
    ordinal: Annotated[
        list[str] | None,
        _values(metavar="NAME=VALUES", help="A label's order, as in `health=poor,fair,good`."),
    ] = field(default=None, metadata={"parse": _ordinal})
    decimal: Annotated[
        str | None, _layout(metavar="MARK", help="The decimal mark: a point or a comma.")
    ] = None
    day_first: Annotated[
        bool | None,
        _layout("--day-first/--month-first", help="For dates like 01/02/2024."),
    ] = None


@dataclass(frozen=True)
class Layout:
    format: Annotated[
        str | None,
        _layout(
            metavar="NAME",
            help="arff, csv, fasttext, jsonl, mat, npz, parquet, sas, spss, stata, svmlight "
            "or xlsx.",
        ),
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
