"""Checks of a condition, now or within a time limit."""

import time
from collections.abc import Callable
from typing import TypeVar

TIMEOUT = 120  # Seconds, for what takes a few at most on an idle machine.
T = TypeVar("T")


class CheckFailed(AssertionError):
    """The server has not done what it must."""


def require(condition: object, what: str) -> None:
    if not condition:
        raise CheckFailed(what)


def wait_until(condition: Callable[[], T], explain: Callable[[], object] = str, pause: float | None = None) -> T:
    """Returns what the condition gave. Without `pause` it polls ever less often, since a poll may run a program."""
    began = time.monotonic()
    while not (result := condition()):
        if (waited := time.monotonic() - began) > TIMEOUT:
            raise CheckFailed(f"gave up after {TIMEOUT} s: {explain()}")
        time.sleep(min(0.01 + waited / 8, 0.5) if pause is None else pause)
    return result
