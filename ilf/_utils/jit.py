"""Mark the numerical kernels. They are compiled on first use: serial, and free of the GIL.

Users wait for the compiler on their first run. So the kernels of the default method are plain
loops: a numpy call, a slice assignment or an allocation inside one compiles up to two seconds of
numba's own generic code. They get their working arrays from the caller.

numba itself takes most of a second to start, so nothing imports it until a kernel needs it.
"""

import sys
import threading
from collections.abc import Callable
from functools import update_wrapper
from typing import Any

Function = Callable[..., Any]

#: Division by zero follows numpy, which lets loops vectorise.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
#: The interpreter makes about so many passes through a loop while numba starts.
_MOST_INTERPRETED = 50_000

_lock = threading.Lock()
_unregistered_helpers: list[Function] = []


class Kernel:
    """A function that is compiled, or read from the cache, when it is first called."""

    def __init__(self, function: Function, **options: Any) -> None:
        update_wrapper(self, function)
        self.function = function
        self._options = {"nogil": True, **_OPTIONS, **options}
        self._compiled: Any = None
        self._was_interpreted = False

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.compiled(*arguments, **keywords)

    def __reduce__(self) -> str:
        return self.function.__qualname__

    @property
    def compiled(self) -> Any:
        """numba's dispatcher."""
        if self._compiled is None:
            from ilf._utils import compiling

            with _lock:
                while _unregistered_helpers:
                    compiling.register_helper(_unregistered_helpers.pop(), _OPTIONS)
                self._compiled = self._compiled or compiling.cached(self.function, self._options)
        return self._compiled

    def for_job(self, n_passes: int) -> Function:
        """The kernel; or for a process's first job, if that is small, its plain function.

        So a process that predicts one row and ends never starts numba.
        """
        if "numba" in sys.modules or self._was_interpreted or n_passes > _MOST_INTERPRETED:
            return self
        self._was_interpreted = True
        return self.function

    @property
    def _numba_type_(self) -> Any:
        """What numba asks of an object, when another kernel calls this one."""
        return self.compiled._numba_type_


def kernel(function: Function) -> Kernel:
    """A kernel whose arithmetic is as written."""
    return Kernel(function)


def fast_kernel(function: Function) -> Kernel:
    """A kernel whose sums may be reordered. NaN and infinity keep their meaning."""
    return Kernel(function, fastmath={"reassoc", "contract", "arcp", "nsz"})


def helper(function: Function) -> Function:
    """A function that only kernels call. It is stored within theirs, and compiles sooner."""
    _unregistered_helpers.append(function)
    return function
