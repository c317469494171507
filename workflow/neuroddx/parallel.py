"""Threads. Work is cut into the same pieces whatever their number, so results never depend on it."""

import os
import threading
from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


def limit_threads(count: int) -> None:
    """Give `thread_map` this many threads and every native pool one. Call before importing NumPy."""
    os.environ["NEURODDX_THREADS"] = str(count)
    for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR"):
        os.environ[f"{pool}_NUM_THREADS"] = "1"
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
    os.environ["ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"] = "1"


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count() -> int:
    return int(os.environ.get("NEURODDX_THREADS", "1"))


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map` on the allowed threads; a call from inside another one stays on its own thread."""
    if thread_count() == 1 or getattr(_worker, "busy", False):
        return [function(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(thread_count(), initializer=setattr, initargs=(_worker, "busy", True)) as pool:
        return list(pool.map(function, items))


def chunks(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
