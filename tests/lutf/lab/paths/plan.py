# SPDX-License-Identifier: GPL-2.0
"""What a trial sends and when, and what it may demand.

Small requests flow throughout. Bulk fills the paths three times: while all is sound, during the
trouble, and after the mending. Times are seconds from the first message.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from .case import DEGRADES, SLOWDOWN, Case
from .oracle import Path, avoiding, capacity, preferred, sound_paths, whole_paths, working_paths

# The promises
SLOWEST_S = 2  # For each fault, besides the time in queues
SILENT_CUT_S = 0.15
SETTLES_S = 3
RETURNS_S = 15
SHARE_OF_CAPACITY = 0.9
EXTRA_COPIES = 0.01

MTU = 9000  # Fewer packets make a seed cheaper.
PAYLOAD = 0.98  # Of the wire, after the headers of Ethernet, IP, TCP and LNet
REQUEST_BYTES, REQUESTS_PER_S = 4096, 10
WARM_UP_S, MEASURED_S = 2, 3
COPIES_COUNTED_AT = WARM_UP_S + MEASURED_S + 1
TROUBLE_AT = COPIES_COUNTED_AT + 2


@dataclass(frozen=True)
class Flow:
    name: str
    start: float
    end: float
    size: int
    window: int
    paced: bool
    may_fail: bool
    slowest_s: float | None
    least_mbit: float | None = None  # Of payload, in its last MEASURED_S whole seconds

    @property
    def measured(self) -> tuple[int, int]:
        last = int(self.end - self.start)
        return last - MEASURED_S, last


@dataclass(frozen=True)
class Plan:
    flows: list[Flow]
    mend_at: int
    needed: list[str]  # Mended cables without which the paths would carry too little


def seconds_on(case: Case, paths: Sequence[Path], size: int) -> float:
    """For one message on the slowest idle path, were it stored and forwarded at every switch."""
    return max(sum(size * 8e-6 / case.speed(cable) for cable in path.cables) for path in paths)


def plan_for(case: Case) -> Plan:
    every = whole_paths(case)
    if not every:
        raise ValueError("the case has no path, even without its faults")
    best, sound = preferred(every), sound_paths(case)
    full, left = capacity(case, best), capacity(case, sound)
    cut_off = not working_paths(case)
    size = case.bulk_kib * 1024

    def window(paths: Sequence[Path], mbit: float) -> int:
        """Twice what fills the paths."""
        return max(8, ceil(2 * seconds_on(case, paths, size) * mbit * 1e6 / 8 / size))

    def queue_s(messages: int, mbit: float) -> float:
        """Twice the mean wait, as shares are never quite even."""
        return 2 * messages * size * 8e-6 / mbit

    def requests(name: str, start: float, end: float, slowest_s: float | None,
                 may_fail: bool = False) -> Flow:
        return Flow(f"requests {name}", start, end, REQUEST_BYTES, 8, True, may_fail, slowest_s)

    def bulk(name: str, start: int, end: int, messages: int, slowest_s: float, mbit: float) -> Flow:
        spare = mbit * PAYLOAD - REQUEST_BYTES * REQUESTS_PER_S * 8e-6
        # It goes on a little longer, so that its last second is reported.
        return Flow(f"bulk {name}", start, end + 0.05, size, messages, False, False, slowest_s,
                    SHARE_OF_CAPACITY * spare)

    usual = window(best, full)
    calm_s = SLOWEST_S + queue_s(usual, full)
    last_fault = TROUBLE_AT + ceil(max((fault.after for fault in case.faults), default=0))
    settled = last_fault + SETTLES_S
    mend_at = settled + MEASURED_S + 1 + case.linger_s
    returned = mend_at + RETURNS_S
    flows = [requests("before", 0, COPIES_COUNTED_AT, calm_s),
             bulk("before", 0, WARM_UP_S + MEASURED_S, usual, calm_s, full),
             bulk("mended", returned - WARM_UP_S, returned + MEASURED_S, usual, calm_s, full)]

    troubled_s = onset_s = None
    if sound:
        messages = max(window(sound, left), usual if case.loaded else 0)
        troubled_s = SLOWEST_S * max(1, len(case.faults)) + queue_s(messages, min(left, full))
        if any(fault.kind in DEGRADES for fault in case.faults):
            # What a cable has taken on before it is found wanting cannot be called back.
            troubled_s += SLOWDOWN * queue_s(messages, full) / 2
        onset_s = troubled_s
        if not case.loaded and [fault.kind for fault in case.faults] == ["cut"]:
            onset_s = SILENT_CUT_S + seconds_on(case, sound, REQUEST_BYTES)
        flows.append(bulk("in trouble", COPIES_COUNTED_AT if case.loaded else settled - WARM_UP_S,
                          settled + MEASURED_S, messages, troubled_s, left))

    # Unless the case is loaded, the first of these has the paths to itself.
    flows += [requests("at the onset", TROUBLE_AT - 0.5, last_fault + 0.8, onset_s, cut_off),
              requests("afterwards", last_fault + 0.8, returned + MEASURED_S,
                       troubled_s and max(troubled_s, calm_s), cut_off)]
    needed = [cable for fault in case.faults for cable in case.cables_of(fault)
              if capacity(case, avoiding(best, [cable])) < SHARE_OF_CAPACITY * full - 1e-6]
    return Plan(sorted(flows, key=lambda flow: flow.start), mend_at, needed)
