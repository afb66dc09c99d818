"""Compile the numerical kernels: serial, free of the GIL, and cached where that is possible."""

from collections.abc import Callable
from typing import Any

import numba

Kernel = Callable[..., Any]


def kernel(function: Kernel, **options: Any) -> Kernel:
    """Compile on first call. Division by zero follows numpy, which lets loops vectorise."""
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the home folder is writable
        return numba.njit(**options)(function)


def fast_kernel(function: Kernel) -> Kernel:
    """A kernel whose sums may be reordered. NaN and infinity keep their meaning."""
    return kernel(function, fastmath={"reassoc", "contract", "arcp", "nsz"})
