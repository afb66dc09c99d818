"""Let commands share flags: a parameter whose type is a dataclass stands for all its fields."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import asdict, is_dataclass
from typing import Any


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer needs it, with each group spelled out."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = [p for name, p in own.items() if name not in groups]
    flat += [p for parameters in fields.values() for p in parameters.values()]

    @functools.wraps(command)
    def spelled_out(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field: values.pop(field) for field in fields[name]})
        command(**values)

    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])
    spelled_out.__signature__ = signature  # type: ignore[attr-defined]
    spelled_out.__annotations__ = {p.name: p.annotation for p in flat}
    return spelled_out


def given(*groups: Any) -> dict[str, Any]:
    """The flags that the user set. The others keep the library's defaults.

    A repeated list of names adds up, where keeping only the last would make labels into features.
    """
    values = (item for group in groups for item in asdict(group).items() if item[1] is not None)
    return {name: ",".join(value) if isinstance(value, list) else value for name, value in values}
