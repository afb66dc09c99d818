"""A package's names that are imported on first use."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any


def find_name(package: str, homes: Mapping[str, str], name: str) -> Any:
    """For a package's ``__getattr__``. ``homes`` has the module of each name, under ``ilf``."""
    if name not in homes:
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    return getattr(import_module(f"ilf.{homes[name]}"), name)
