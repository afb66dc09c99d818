"""Hand kernels to numba, and keep their code in a cache where that is possible."""

import gc
import hashlib
import inspect
import pickle
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from numbers import Number
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.serialize import dumps
from numba.extending import register_jitable

from ilf._utils.errors import InputError
from ilf._utils.files import replacing

Function = Callable[..., Any]


def cached(function: Function, options: dict[str, Any]) -> Any:
    """A dispatcher that compiles what the cache lacks."""
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the home folder is writable
        return numba.njit(**options)(function)
    with suppress(AttributeError):  # with the compiler switched off there is no cache
        compiled.compile = _collector_paused()(compiled.compile)
        compiled._cache._cache_file = _CacheFiles(Path(compiled._cache.cache_path), function)
    return compiled


def register_helper(function: Function, options: dict[str, Any]) -> None:
    """Let kernels call a plain function."""
    register_jitable(no_cpython_wrapper=True, **options)(function)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """The compiler makes so many objects that looking for garbage takes a quarter of its time."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


class _CacheFiles:
    """One checksummed file per compiled signature, named after all that it was compiled from.

    numba's own index looks only at a kernel's file, though the code that it stores includes the
    kernels and constants of other files. It also fails on a damaged file and on a full disk.
    """

    def __init__(self, folder: Path, function: Function) -> None:
        self._folder = folder
        self._function = function
        self._name = f"{Path(inspect.getfile(function)).stem}.{function.__name__}"

    @property
    def _source(self) -> str:
        return _source_digest(self._function.__module__, inspect.getfile(self._function))

    def load(self, key: Any) -> Any:
        try:
            return pickle.loads(zlib.decompress(self._path(key).read_bytes()))
        except (OSError, zlib.error):
            _say_compiling()
            return None

    def save(self, key: Any, code: Any) -> None:
        with suppress(OSError, InputError):
            for path in self._folder.glob(f"{self._name}[.-]*.nb[ci]"):
                if self._source not in path.name:
                    path.unlink()
            with replacing(self._path(key)) as scratch:
                scratch.write_bytes(zlib.compress(dumps(code), 1))

    def _path(self, key: Any) -> Path:
        signature = hashlib.sha256(f"{sys.implementation.cache_tag} {key}".encode()).hexdigest()[
            :16
        ]
        return self._folder / f"{self._name}.{self._source}.{signature}.nbc"


@cache
def _say_compiling() -> None:
    """Once, and only to a person who is waiting."""
    if sys.stderr is not None and sys.stderr.isatty():
        print("ilf is compiling its numerical code. Later runs start sooner.", file=sys.stderr)


@cache
def _source_digest(module_name: str, path: str) -> str:
    """Changes with whatever a module's kernels compile in: its source, the constants and the
    functions that it imports from ilf, and the versions of numba and numpy."""
    digest = hashlib.sha256(f"{numba.__version__} {np.__version__}".encode())
    digest.update(Path(path).read_bytes())
    for name, value in getattr(sys.modules.get(module_name), "__dict__", {}).items():
        home = getattr(value, "__module__", None) or ""
        if isinstance(value, Number | tuple | np.ndarray):
            digest.update(f"{name} = {value!r}".encode())
        elif home.startswith("ilf.") and home != module_name and not inspect.isclass(value):
            digest.update(_source_digest(home, inspect.getfile(sys.modules[home])).encode())
    return digest.hexdigest()[:16]
