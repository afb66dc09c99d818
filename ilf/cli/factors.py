"""``ilf decompose`` and ``ilf plot``."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import ilf
from ilf._utils.errors import InputError, check_choice
from ilf._utils.files import write_text
from ilf._utils.text import listing
from ilf.cli import flags, inputs, respelling
from ilf.cli.cluster import workers
from ilf.cli.flag_groups import given
from ilf.cli.output import aligned, busy, check_outputs, in_flags, say, say_json, tell


def decompose(
    file: flags.DataFile,
    columns: flags.Columns,
    layout: flags.Layout,
    finding: flags.Finding,
    running: flags.Running,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Save the result as JSON, for other commands.")
    ] = None,
    probabilities: flags.Probabilities = None,
    report: flags.Report = None,
    picture: flags.Picture = None,
    export: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Write the graph as .graphml, .dot or an edge .csv."),
    ] = None,
    explain: Annotated[
        tuple[str, str] | None,
        Option(metavar="A B", help="Say why two labels are together or apart."),
    ] = None,
    crosstab: Annotated[
        tuple[str, str] | None,
        Option(metavar="A B", help="Show which values of two labels go together."),
    ] = None,
    check: Annotated[
        bool, Option("--check", help="Look for dependence that the method's assumption hides.")
    ] = False,
    as_json: flags.AsJson = False,
) -> None:
    """Find the groups of labels that still depend on each other, given the features."""
    check_outputs(
        [output, report, picture, *(export or ())],
        [file, finding.dag, columns.feature_file, probabilities],
    )
    check_result_paths(picture, export or (), output)
    with workers(running) as shared:
        decomposer = inputs.make_decomposer(finding, **shared)
        data = inputs.read_labelled(file, columns, layout, running.progress, finding=finding)
        if unknown := [
            label for label in (*(explain or ()), *(crosstab or ())) if label not in data.Y
        ]:
            raise InputError(f"No label is named {listing(unknown)}. They are {listing(data.Y)}.")
        X, rows = data.X, inputs.rows_for_tests(data, columns)
        if probabilities:
            X, rows["probabilities"] = (
                None,
                inputs.read_probabilities(probabilities, list(data.Y), data)[0],
            )
            tell("The probabilities stand in for the features: an edge is what your model misses.")
        d = decomposer.fit(X, data.Y, **rows).decomposition_
        remarks = {"explanation": d.explain(*explain)} if explain else {}
        values = d.crosstab(*crosstab) if crosstab else None
        if check:
            how = {"n_jobs": shared["n_jobs"], "progress": running.progress}
            remarks["check"] = in_flags(str(ilf.check_assumptions(X, data.Y, d, **rows, **how)))
    # Files come first, so that they are written even if the reader of the summary stops early.
    if output:
        write_text(output, respelling.remembering(d.to_json(), columns))
        tell(f"Wrote {output}.")
    for path in export or ():
        d.export(path)
        tell(f"Wrote {path}.")
    write_views(d, file.name, data.notes, report, picture, running.progress)
    if as_json:
        table = {} if values is None else {"crosstab": values.to_dict("records")}
        say_json(describe(d) | remarks | table | {"notes": data.notes})
    else:
        tables = [_crosstab_text(d, *crosstab)] if crosstab else []
        say("\n\n".join([d.summary(), *remarks.values(), *tables]))


def plot(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A saved decomposition, a model, or a data file.")
    ],
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            help="A figure (.png, .svg, .pdf), the report (.html), or the graph (.graphml, .dot, "
            ".csv).",
        ),
    ],
    columns: flags.Columns,
    layout: flags.Layout,
    finding: flags.Finding,
    running: flags.Running,
    kind: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="graph (default), links, tree, factors, heatmap, comparison or crosstab.",
        ),
    ] = None,
    title: Annotated[str | None, Option(help="A line above the figure or the report.")] = None,
    factor: Annotated[
        list[int] | None,
        Option(metavar="K", help="Draw only this factor, from 1. Repeat it for several."),
    ] = None,
    no_lone: Annotated[
        bool, Option("--no-lone", help="Leave out the labels that stand alone.")
    ] = False,
    all_edges: Annotated[
        bool, Option("--all-edges", help="Draw every edge of a dense factor, not its direct links.")
    ] = False,
    max_labels: Annotated[
        int | None, Option(help="The most labels in a heatmap, or lone labels in other figures.")
    ] = None,
    max_features: Annotated[
        int | None, Option(help="Features per factor, for the kind factors.")
    ] = None,
    pair: Annotated[
        tuple[str, str] | None,
        Option(metavar="A B", help="The two labels, for the kind crosstab."),
    ] = None,
) -> None:
    """Draw the factors, or turn a saved result into a report or a graph file."""
    from ilf.describe.cautions import warning_lines
    from ilf.report import exports, figures

    check_outputs([output], [file, finding.dag, columns.feature_file])
    suffix = output.suffix.lower()
    check_choice("The output's suffix", suffix, [*figures.SUFFIXES, ".html", *exports.SUFFIXES])
    limits: dict[str, Any] = {
        "max_labels": max_labels,
        "max_features": max_features,
        "all_edges": all_edges,
        "pair": pair,
    }
    if suffix in figures.SUFFIXES:
        figures.check_kind(kind or figures.DEFAULT_KIND, limits)
    else:
        drawing = limits | {"kind": kind, "factor": factor, "no_lone": no_lone}
        drawing["title"] = suffix != ".html" and title
        inputs.refuse([name for name in drawing if drawing[name]], f"{output} is not a figure")
    notes: Sequence[str] = ()
    if file.suffix.lower() == ".json" or inputs.is_model(file):
        inputs.refuse(given(columns, layout), f"{file} is a saved result, not data")
        d = inputs.read_saved(file, finding)
    else:
        with workers(running) as shared:
            decomposer = inputs.make_decomposer(finding, **shared)
            data = inputs.read_labelled(file, columns, layout, running.progress, finding=finding)
            rows = inputs.rows_for_tests(data, columns)
            d, notes = decomposer.fit(data.X, data.Y, **rows).decomposition_, data.notes
    with busy(f"Drawing {output}", running.progress):
        if suffix == ".html":
            d.to_html(output, title=title or f"Label factors of {file.name}", notes=notes)
        elif suffix in exports.SUFFIXES:
            d.export(output)
        else:
            chosen = {"factors": factor or None, "lone": not no_lone}
            d.plot(kind or figures.DEFAULT_KIND, path=output, title=title, **chosen, **limits)
    for line in warning_lines(d.result):
        tell(line)
    tell(f"Wrote {output}.")


def check_result_paths(
    picture: Path | None, exports: Sequence[Path] = (), saved: Path | None = None
) -> None:
    """Refuse, before any long work, a name that does not fit what would be written to it."""
    if picture or exports:
        from ilf.report.exports import check_export_path
        from ilf.report.figures import check_figure_path

        if picture:
            check_figure_path(picture)
        for path in exports:
            check_export_path(path)
    if saved and saved.suffix.lower() not in ("", ".json"):
        raise InputError(
            f"--output saves JSON, so {saved} is the wrong name for it. For other files, use "
            "--report, --plot or --export."
        )


def write_views(
    d: "ilf.Decomposition",
    subject: str,
    notes: Sequence[str],
    report: Path | None,
    picture: Path | None,
    progress: bool,
) -> None:
    """Write the report and the picture, where they were asked for."""
    with busy("Drawing", progress and bool(report or picture)):
        if report:
            d.to_html(report, title=f"Label factors of {subject}", notes=notes)
        if picture:
            d.plot(path=picture)
    for path in filter(None, (report, picture)):
        tell(f"Wrote {path}.")


def describe(d: "ilf.Decomposition") -> dict[str, Any]:
    """A decomposition for programs. ``features`` has a list for each of the ``factors``."""
    return {
        "factors": d.factors,
        "features": [d.features(factor) for factor in d.factors],
        "edges": d.edges.to_dict("records"),
        "too_rare": d.too_rare,
        "warnings": d.warnings,
        "n_rows": d.n_rows,
        "settings": d.settings,
        "label_fit": d.label_fit.to_dict("index"),
        "between_factors": d.between_factors._asdict(),
    } | _inside(d)


def _crosstab_text(d: "ilf.Decomposition", a: str, b: str) -> str:
    from ilf.describe.sizes import crosstab_caption, crosstab_rows

    return f"{crosstab_caption(d.result, a, b)}\n{aligned(crosstab_rows(d.result, a, b))}"


def _inside(d: "ilf.Decomposition") -> dict[str, Any]:
    """What lies inside the factors, with None for what this result did not measure."""
    found: dict[str, Any] = dict.fromkeys(("subgroups", "links", "splits", "patterns", "modifiers"))
    for name in found:
        with suppress(InputError):
            value = getattr(d, name)
            found[name] = value if name == "subgroups" else value.to_dict("records")
    return found
