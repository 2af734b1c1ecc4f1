"""What every benchmark needs to time a piece of work and to check its answer."""

import os
import statistics
import time
from collections.abc import Callable

Figures = dict[str, float]


def require(condition: bool, what: str) -> None:
    if not condition:
        raise SystemExit(f"wrong answer: {what}")


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def warm(work: Callable[[], object], times: int = 5) -> float:
    work()
    return statistics.median(milliseconds(work) for _ in range(times))


def settle() -> None:
    """Else one piece of work pays for what the last has left to the background."""
    time.sleep(2)
    os.sync()
