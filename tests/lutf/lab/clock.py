# SPDX-License-Identifier: GPL-2.0
"""The time by which a test waits: the build machine's, or that of a guest with a virtual clock."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Clock(Protocol):
    def monotonic(self) -> float: ...

    def sleep(self, seconds: float, /) -> None: ...


_clocks: list[Clock] = [time]


@contextmanager
def using(clock: Clock) -> Iterator[None]:
    _clocks.append(clock)
    try:
        yield
    finally:
        _clocks.pop()


def is_virtual() -> bool:
    return _clocks[-1] is not time


def now() -> float:
    """Seconds, from an arbitrary start."""
    return _clocks[-1].monotonic()


def sleep(seconds: float) -> None:
    _clocks[-1].sleep(seconds)
