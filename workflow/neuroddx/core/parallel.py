"""Threads and processes. Work is cut into the same pieces whatever their number, so results never depend on it."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
lazy from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
lazy from multiprocessing import get_context, parent_process

lazy import joblib
lazy from threadpoolctl import threadpool_limits

THREADS = "NEURODDX_THREADS"
ITK_THREADS = "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"
# A library's own pool splits its sums by the number of threads, which changes how they round.
NATIVE_POOLS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    ITK_THREADS,
)

_this_thread = threading.local()


def limit_threads(count: int) -> None:
    """Give `thread_map` this many threads and every native pool one. Call it before NumPy is imported."""
    os.environ[THREADS] = str(count)
    for variable in NATIVE_POOLS:
        os.environ[variable] = "1"


def available_cores() -> int:
    return os.process_cpu_count() or 1


def thread_count() -> int:
    return int(os.environ.get(THREADS, "1"))


@contextmanager
def using_cores(cores: int | None) -> Iterator[None]:
    """`limit_threads` for a while, inside a program that has loaded its libraries already. None is all cores."""
    before = os.environ.get(THREADS)
    os.environ[THREADS] = str(cores or before or available_cores())
    os.environ.setdefault(ITK_THREADS, "1")
    try:
        with threadpool_limits(1):
            yield
    finally:
        if before:
            os.environ[THREADS] = before
        else:
            del os.environ[THREADS]


def _mark_as_worker() -> None:
    _this_thread.is_worker = True


def thread_map[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map` on the allowed threads. A call from inside another one stays on its own thread."""
    if thread_count() == 1 or getattr(_this_thread, "is_worker", False):
        return [function(item) for item in items]
    with ThreadPoolExecutor(thread_count(), initializer=_mark_as_worker) as pool:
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
    elif threading.active_count() > 1:
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            yield from joblib.Parallel(thread_count(), return_as="generator")(map(joblib.delayed(function), items))
    else:
        with ProcessPoolExecutor(thread_count(), get_context("fork"), _end_with_parent) as pool:
            yield from pool.map(function, items)


def chunks(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `length`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
