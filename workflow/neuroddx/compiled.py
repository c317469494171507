"""The decorator of every numba kernel: cached on disk, serial, and free of the interpreter lock."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    # Without "nnan" and "ninf", so that kernels may compare against infinity.
    fast = {"nsz", "arcp", "contract", "afn", "reassoc"}
    return numba.njit(cache=True, nogil=True, fastmath=fast, error_model="numpy")(function)
