"""From flags to the library's objects: data, decomposers and saved results."""

from pathlib import Path
from typing import Any

import ilf
from ilf._errors import InputError
from ilf.cli.flag_groups import given
from ilf.cli.flags import Columns, Finding, Layout
from ilf.cli.output import busy, in_flags, tell


def read(file: Path, progress: bool, **options: Any) -> "ilf.Dataset":
    """Load a file, and pass on what the reader inferred."""
    with busy(f"Reading {file}", progress):
        data = ilf.load(file, **options)
    for note in data.notes:
        tell(in_flags(note))
    return data


def read_labelled(
    file: Path,
    columns: Columns,
    layout: Layout,
    progress: bool,
    saved: "ilf.Decomposition | None" = None,
) -> "ilf.Dataset":
    """Load a file that must have label values. A saved decomposition knows their names."""
    options = given(columns, layout)
    if saved is not None and all(isinstance(label, str) for label in saved.labels):
        options.setdefault("labels", saved.labels)
    data = read(file, progress, **options)
    if data.Y.isna().all(axis=None):
        raise InputError(f"{file} has no label values, so it can only be given to ilf predict.")
    return data


def make_decomposer(finding: Finding, **running: Any) -> "ilf.ILFDecomposer":
    """A decomposer whose settings are already checked, so that a typo fails before any work."""
    from ilf.factors.pipeline import check_settings

    settings = given(finding)
    if finding.correction in ("none", "None"):
        settings["correction"] = None
    if finding.dag is not None:
        settings["dag"] = str(finding.dag)  # a model file cannot hold a Path
    decomposer = ilf.ILFDecomposer(**settings, **running)
    check_settings(decomposer)
    return decomposer


def read_saved(path: Path, finding: Finding) -> "ilf.Decomposition":
    """The decomposition in a JSON or model file, cut again if the flags ask for that."""
    changes = given(finding)
    refuse(changes.keys() - {"alpha", "min_effect"}, f"{path} holds tests that are already done")
    if is_model(path):
        saved = getattr(ilf.load_model(path), "decomposition_", None)
    else:
        saved = ilf.Decomposition.load(path)
    if saved is None:
        raise InputError(f"{path} holds a model that was trained without a decomposition.")
    return saved.cut(**changes) if changes else saved


def is_model(path: Path) -> bool:
    """Model files have any name, so look inside."""
    import zipfile

    try:
        with zipfile.ZipFile(path.expanduser()) as archive:
            return "manifest.json" in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return path.suffix.lower() == ".ilf"


def refuse(names: Any, reason: str) -> None:
    """A flag that would have no effect is an error, never passed over in silence."""
    if names:
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in sorted(names))
        raise InputError(f"{flags} cannot be used here: {reason}.")


def note_unused_weights(data: "ilf.Dataset") -> None:
    if data.weights is not None:
        tell("The rows' weights are not used here: the tests count each row once.")
