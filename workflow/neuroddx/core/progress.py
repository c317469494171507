"""Progress as plain lines, which read as well in a cluster's log as in a terminal."""

import sys
import time
from collections.abc import Callable
from itertools import count


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def tracked[Item, Result](function: Callable[[Item], Result], total: int, what: str) -> Callable[[Item], Result]:
    """The function, reporting at most every five seconds how many of `total` calls are done."""
    start, done, last = time.monotonic(), count(1), [time.monotonic()]

    def call(item: Item) -> Result:
        result, finished, now = function(item), next(done), time.monotonic()
        if now - last[0] > 5:
            last[0] = now
            say(f"{what}: {finished} of {total}, about {(now - start) * (total / finished - 1):.0f} s left")
        return result

    return call
