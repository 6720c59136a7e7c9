# SPDX-License-Identifier: GPL-2.0
"""Runs a case's plan on the virtual clock."""

import sched
from collections.abc import Callable
from itertools import count, takewhile

from .. import clock
from ..topology import Lab
from ..traffic import Run
from .case import CLIENT, SERVER, Case
from .fabric import Fabric
from .judge import Observed, Outcome, complaints
from .plan import (COPIES_COUNTED_AT, REQUESTS_PER_S, RETURNS_S, TROUBLE_AT, WARM_UP_S, Flow, Plan,
                   plan_for)

# Routers that start together find each other down, and look again after 1, 2, 4 ... seconds.
START_UP_S = 8
# Longer than a message's timeout, and then a report's.
LONGEST_WAIT_S = 600


class Trial:
    def __init__(self, lab: Lab, case: Case) -> None:
        self.case = case
        self.plan: Plan = plan_for(case)
        self.seen = Observed()
        self._fabric = Fabric(lab, case)
        self._client, self._server = (self._fabric.nodes[end] for end in (CLIENT, SERVER))
        self._runs: dict[str, Run] = {}
        self._counted = [0, 0]

    def run(self) -> list[str]:
        """Returns the promises that were broken."""
        service = self._server.serve("--buffers 16")
        clock.sleep(START_UP_S)
        self._schedule().run()
        for name, run in self._runs.items():
            self.seen.flows[name] = Outcome(run.result(LONGEST_WAIT_S), run.history)
        self.seen.mended_copies = self._copies(since=self._counted)
        self.seen.totals = service.stop()
        self.seen.sound_messages = sum(self.seen.flows[flow.name].summary["sent"]
                                       for flow in self.plan.flows
                                       if flow.start < COPIES_COUNTED_AT)
        return complaints(self.plan, self.seen)

    def _schedule(self) -> sched.scheduler:
        events = sched.scheduler(clock.now, clock.sleep)
        start, mend_at = clock.now(), self.plan.mend_at

        def at(time: float, action: Callable[..., None], *arguments: object) -> None:
            events.enterabs(start + time, 0, action, arguments)

        at(COPIES_COUNTED_AT, self._count_copies)
        for flow in self.plan.flows:
            at(flow.start, self._send, flow)
        for fault in self.case.faults:
            onset = TROUBLE_AT + fault.after
            changes = count(onset, self.case.flap_s) if fault.kind == "flap" else [onset]
            for turn, time in enumerate(takewhile(lambda time: time < mend_at, changes)):
                at(time, self._fabric.set, fault, turn % 2 == 0)
            at(mend_at, self._fabric.set, fault, False)
        at(mend_at + RETURNS_S - WARM_UP_S, self._note_counters)
        at(mend_at + RETURNS_S - WARM_UP_S, self._count_bytes)
        at(mend_at + RETURNS_S, self._count_bytes)
        return events

    def _send(self, flow: Flow) -> None:
        options = (f"--op {self.case.op} --size {flow.size} --window {flow.window} "
                   f"--duration {flow.end - flow.start:.2f}")
        if flow.paced:
            options += f" --pause {1000 / REQUESTS_PER_S} --quiet"
        if self.case.source is not None:
            options += f" --source {self._client.nids[self.case.source]}"
        self._runs[flow.name] = Run(self._client, self._server.nids[self.case.to], options)

    def _counters(self) -> list[int]:
        ends = [node.statistics() for node in (self._client, self._server)]
        return [sum(end[counter] for end in ends) for counter in ("resend_count", "duplicates")]

    def _copies(self, since: list[int]) -> int:
        """As the ends say that they sent them, or that they came, whichever is more."""
        return max(now - then for now, then in zip(self._counters(), since))

    def _count_copies(self) -> None:
        self.seen.sound_copies = self._copies(since=[0, 0])

    def _note_counters(self) -> None:
        self._counted = self._counters()

    def _count_bytes(self) -> None:
        """The second call leaves what has crossed since the first."""
        self.seen.carried = {cable: total - self.seen.carried.get(cable, 0)
                             for cable, total in self._fabric.carried().items()}
