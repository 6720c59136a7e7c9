# SPDX-License-Identifier: GPL-2.0
"""How the lab fails, and how it waits."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from . import clock

T = TypeVar("T")

# Seconds. Generous, as it only bounds a failure and emulation on a busy machine is slow.
PATIENCE = 300.0


class LabError(AssertionError):
    """A command failed, a wait ran out, or a kernel complained."""


def wait_for(condition: Callable[[], T], what: str | Callable[[], str] = "",
             timeout: float = PATIENCE, longest_pause: float = 0.5) -> T:
    """Returns the condition's first true value."""
    deadline = clock.now() + timeout
    pause = 0.05
    while not (value := condition()):
        if clock.now() > deadline:
            awaited = what() if callable(what) else what or inspect.getsource(condition).strip()
            raise LabError(f"waited {timeout:g} s for {awaited}")
        clock.sleep(pause)
        pause = min(pause * 1.5, longest_pause)
    return value


@contextmanager
def takes(*, at_least: float = 0, at_most: float) -> Iterator[None]:
    """Bounds a block's seconds on the virtual clock. A real clock shows only how busy it is."""
    start = clock.now()
    yield
    took = clock.now() - start
    if clock.is_virtual() and not at_least <= took <= at_most:
        raise LabError(f"that took {took:.3f} s, not {at_least:g} to {at_most:g} s")
