"""Let commands share flags: a parameter whose type is a dataclass stands for all its fields."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer needs it, with each group spelled out."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = [p for name, p in own.items() if name not in groups]
    flat += [p for parameters in members.values() for p in parameters.values()]

    @functools.wraps(command)
    def spelled_out(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field: values.pop(field) for field in members[name]})
        command(**values)

    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])
    spelled_out.__signature__ = signature  # type: ignore[attr-defined]
    spelled_out.__annotations__ = {p.name: p.annotation for p in flat}
    return spelled_out


def given(*groups: Any) -> dict[str, Any]:
    """The flags that the user set. The others keep the library's defaults.

    A repeated list of names adds up, where keeping only the last would make labels into features.
    """
    values = {}
    for group in groups:
        for flag in fields(group):
            value = getattr(group, flag.name)
            if isinstance(value, list):
                values[flag.name] = flag.metadata.get("parse", ",".join)(value)
            elif value is not None:
                values[flag.name] = value
    return values
