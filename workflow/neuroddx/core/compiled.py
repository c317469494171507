"""The decorators of numba kernels: cached on disk, serial, and free of the interpreter lock."""

from collections.abc import Callable
from typing import Any

import numba

_SHARED = {"cache": True, "nogil": True, "error_model": "numpy"}


def exact_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """For code that branches on near ties. Reordered arithmetic can round differently once it is cached."""
    return numba.njit(**_SHARED)(function)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    # Without "nnan" and "ninf", so that kernels may compare against infinity.
    fast = {"nsz", "arcp", "contract", "afn", "reassoc"}
    return numba.njit(fastmath=fast, **_SHARED)(function)
