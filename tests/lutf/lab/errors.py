# SPDX-License-Identifier: GPL-2.0
"""How the lab fails, and how it waits."""

import inspect
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Seconds. Generous, as it only bounds a failure and emulation on a busy machine is slow.
PATIENCE = 120.0


class LabError(AssertionError):
    """A command failed, a wait ran out, or a kernel complained."""


def wait_for(condition: Callable[[], T], what: str | Callable[[], str] = "",
             timeout: float = PATIENCE, longest_pause: float = 0.5) -> T:
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    pause = 0.05
    while not (value := condition()):
        if time.monotonic() > deadline:
            awaited = what() if callable(what) else what or inspect.getsource(condition).strip()
            raise LabError(f"waited {timeout:g} s for {awaited}")
        time.sleep(pause)
        pause = min(pause * 1.5, longest_pause)
    return value
