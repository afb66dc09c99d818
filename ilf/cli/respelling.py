"""Models and saved results remember ``--presence`` and ``--label-map``, for later files."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import ilf
from ilf.cli.flags import Columns
from ilf.cli.inputs import is_model
from ilf.cli.output import tell

_KEY = "label_flags"


def remember(model: Any, columns: Columns) -> None:
    """A model file keeps every attribute that ends in an underscore."""
    if flags := _flags(columns):
        model.label_flags_ = flags


def remembering(saved: str, columns: Columns) -> str:
    """A decomposition's JSON, with the flags under one more key."""
    flags = _flags(columns)
    return f'{{"{_KEY}": {json.dumps(flags)},{saved.removeprefix("{")}' if flags else saved


def as_in_saved(columns: Columns, saved: Path | None) -> Columns:
    """The flags that a saved result was made with, unless others are given."""
    if saved is None:
        return columns
    if is_model(saved):
        return _recalled(columns, getattr(ilf.load_model(saved), "label_flags_", {}))
    return _recalled(columns, json.loads(saved.expanduser().read_bytes()).get(_KEY, {}))


def as_in_training(columns: Columns, model: Any) -> Columns:
    """The same for known labels. There a blank is a cell to fill in, whatever it was before."""
    recalled = _recalled(columns, getattr(model, "label_flags_", {}))
    if recalled is columns:
        return columns
    tell("A blank label cell is predicted. To read it as in training, give those flags again.")
    return replace(recalled, label_map=[*(recalled.label_map or ()), "="])


def _flags(columns: Columns) -> dict[str, Any]:
    flags = {"presence": columns.presence, "label_map": columns.label_map}
    return {name: value for name, value in flags.items() if value}


def _recalled(columns: Columns, flags: dict[str, Any]) -> Columns:
    if _flags(columns) or not flags:
        return columns
    recalled = replace(columns, presence=flags.get("presence"), label_map=flags.get("label_map"))
    typed = ["--presence"] if recalled.presence else []
    typed += [f"--label-map {entry!r}" for entry in recalled.label_map or ()]
    tell(f"Read the labels as before, with {' '.join(typed)}.")
    return recalled
