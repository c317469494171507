"""Progress as plain lines, which read as well in a cluster's log as in a terminal."""

import sys
import time
from collections.abc import Callable
from itertools import count

SECONDS_BETWEEN_LINES = 5


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def tracked[Item, Result](function: Callable[[Item], Result], total: int, what: str) -> Callable[[Item], Result]:
    """The function, saying every few seconds how many of `total` calls are done. Threads may share it."""
    start = last_line = time.monotonic()
    calls = count(1)

    def call(item: Item) -> Result:
        nonlocal last_line
        result = function(item)
        finished = next(calls)
        now = time.monotonic()
        if now - last_line > SECONDS_BETWEEN_LINES:
            last_line = now
            seconds_left = (now - start) * (total / finished - 1)
            say(f"{what}: {finished} of {total}, about {seconds_left:.0f} s left")
        return result

    return call
