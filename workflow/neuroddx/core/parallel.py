"""Threads. Work is cut into the same pieces whatever their number, so results never depend on it."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
lazy from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
lazy from multiprocessing import get_context, parent_process

lazy import joblib
lazy from threadpoolctl import threadpool_limits

_worker = threading.local()


def limit_threads(count: int) -> None:
    """Give `thread_map` this many threads and every native pool one. Call before importing NumPy."""
    os.environ["NEURODDX_THREADS"] = str(count)
    for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR"):
        os.environ[f"{pool}_NUM_THREADS"] = "1"
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
    os.environ["ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"] = "1"


def available_cores() -> int:
    return os.process_cpu_count() or 1


def thread_count() -> int:
    return int(os.environ.get("NEURODDX_THREADS", "1"))


@contextmanager
def using(cores: int | None) -> Iterator[None]:
    """`limit_threads` for a while, inside a program that has loaded its libraries already."""

    before = os.environ.get("NEURODDX_THREADS")
    os.environ["NEURODDX_THREADS"] = str(cores or before or available_cores())
    os.environ.setdefault("ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS", "1")
    try:
        with threadpool_limits(1):
            yield
    finally:
        del os.environ["NEURODDX_THREADS"]
        os.environ.update({"NEURODDX_THREADS": before} if before else {})


def thread_map[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map` on the allowed threads; a call from inside another one stays on its own thread."""
    if thread_count() == 1 or getattr(_worker, "busy", False):
        return [function(item) for item in items]

    with ThreadPoolExecutor(thread_count(), initializer=setattr, initargs=(_worker, "busy", True)) as pool:
        return list(pool.map(function, items))


def _end_with_parent() -> None:
    """Or a killed run's workers would wait for ever, and hold its lock on the output folder."""

    def wait() -> None:
        parent = parent_process()
        assert parent
        parent.join()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def process_map[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` in other processes, for work that holds the interpreter lock.

    Python's default way to start them imports the user's script again, which would repeat its call of `neuroddx.api`.
    A fork does not, and needs no imports either, but can deadlock beside other threads, such as a notebook's.
    """
    if thread_count() == 1:
        yield from map(function, items)
        return

    if threading.active_count() > 1:
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            yield from joblib.Parallel(thread_count(), return_as="generator")(map(joblib.delayed(function), items))
        return
    with ProcessPoolExecutor(thread_count(), get_context("fork"), _end_with_parent) as pool:
        yield from pool.map(function, items)


def chunks(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
