"""Compile the numerical kernels: serial, free of the GIL, and cached where that is possible."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numba

Kernel = Callable[..., Any]


def kernel(function: Kernel, **options: Any) -> Kernel:
    """Compile on first call. Division by zero follows numpy, which lets loops vectorise."""
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the home folder is writable
        return numba.njit(**options)(function)
    # numba has no setting for this: on a full disk it would fail the call that compiled the code.
    with suppress(AttributeError):
        compiled._cache.save_overload = partial(_if_possible, compiled._cache.save_overload)
    return compiled


def fast_kernel(function: Kernel) -> Kernel:
    """A kernel whose sums may be reordered. NaN and infinity keep their meaning."""
    return kernel(function, fastmath={"reassoc", "contract", "arcp", "nsz"})


def _if_possible(save: Callable[..., None], *arguments: Any) -> None:
    with suppress(OSError):
        save(*arguments)
