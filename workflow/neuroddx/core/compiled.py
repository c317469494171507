"""The decorators of numba kernels: cached on disk, serial, and free of the interpreter lock."""

from collections.abc import Callable
from typing import Any

import numba

_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy"}
# LLVM's fast-math flags without "nnan" and "ninf", so that kernels may compare against infinity.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


def exact_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile with the arithmetic in the order written, for code that branches on near ties."""
    return numba.njit(**_OPTIONS)(function)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile with leave to reorder arithmetic, so that loops vectorise.

    Rounding then depends on the compiler's choices. It can change with any edit to the kernel's expressions or loops,
    and between a kernel that was just compiled and one loaded from the cache.
    """
    return numba.njit(fastmath=_FAST_MATH, **_OPTIONS)(function)
