# SPDX-License-Identifier: GPL-2.0
"""Holds what a trial saw against its plan."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .plan import EXTRA_COPIES, MEASURED_S, RETURNS_S, Flow, Plan

# More than probes send: a cable that is needed owes a tenth of the bulk.
CARRIED_BYTES = 32 * 1024


@dataclass
class Outcome:
    summary: Any  # Of `lnetctl traffic run`
    completed: dict[int, int]  # By the end of each second


@dataclass
class Observed:
    flows: dict[str, Outcome] = field(default_factory=dict)
    totals: Any = None  # Of `lnetctl traffic serve`
    sound_messages: int = 0
    sound_copies: int = 0
    carried: dict[str, int] = field(default_factory=dict)  # Bytes, as the time to return ran out
    mended_copies: int = 0  # During the last bulk, which begins after a light load


def mbit(flow: Flow, outcome: Outcome, extra_messages: int = 0) -> float:
    first, last = flow.measured
    done = outcome.completed.get(last, 0) - outcome.completed.get(first, 0)
    return (done + extra_messages) * flow.size * 8e-6 / MEASURED_S


def flow_complaints(flow: Flow, outcome: Outcome) -> Iterator[tuple[str, str]]:
    summary, far = outcome.summary, outcome.summary.get("receiver")
    if not summary["sent"]:
        yield "failed", "nothing was sent"
    if summary["failed"] and not flow.may_fail:
        yield "failed", f"{summary['failed']} of {summary['sent']}, {summary.get('errors')}"
    if summary["corrupt"]:
        yield "damaged", f"{summary['corrupt']} responses"
    if far and far["missing"] > summary["failed"]:
        yield "lost", f"{far['missing']} are missing, and {summary['failed']} failed"
    if not far and not flow.may_fail:
        yield "failed", f"no counts from the server: {summary.get('receiver_error')}"
    if flow.slowest_s and summary["worst_s"] > flow.slowest_s:
        yield "late", f"the slowest took {summary['worst_s']:.3f} s, not {flow.slowest_s:.3f}"
    # A message that straddles the last second's end is not held against it.
    if flow.least_mbit and mbit(flow, outcome, 1) < flow.least_mbit:
        yield "rate", f"{mbit(flow, outcome):.1f} Mbit/s, not {flow.least_mbit:.1f}"


def complaints(plan: Plan, seen: Observed) -> list[str]:
    """Each starts with a word for its kind, and a colon."""
    found = [f"{kind}: {flow.name}: {what}" for flow in plan.flows
             for kind, what in flow_complaints(flow, seen.flows[flow.name])]
    if seen.totals["duplicated"]:
        found.append(f"doubled: {seen.totals['duplicated']} messages")
    if seen.totals["corrupt"]:
        found.append(f"damaged: {seen.totals['corrupt']} messages")
    if seen.sound_copies > EXTRA_COPIES * seen.sound_messages:
        found.append(f"copies: {seen.sound_copies} for {seen.sound_messages} messages "
                     "on a sound network")
    elif (copies := seen.sound_copies + seen.mended_copies) > EXTRA_COPIES * (
            messages := seen.sound_messages + seen.flows["bulk mended"].summary["sent"]):
        found.append(f"burst: {copies} copies for {messages} messages, with the last bulk")
    return found + [f"idle: {cable} had no traffic {RETURNS_S} s after its mending"
                    for cable in plan.needed if seen.carried[cable] < CARRIED_BYTES]
