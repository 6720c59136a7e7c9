# SPDX-License-Identifier: GPL-2.0
"""Whether `doctor` names a case's faults, and nothing else."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from .. import clock
from ..errors import LabError
from ..topology import Lab
from ..traffic import Run
from .case import CLIENT, SERVER, STOPS, Case, Fault, net_of
from .fabric import Fabric
from .oracle import capacity, hops, preferred, sound_paths, whole_paths
from .trial import START_UP_S

NAMED_WITHIN_S = 30
ASKED_AFTER_S = 14
SPARES_TRIED_S = 32  # A path is slow or delayed only beside its past, and a spare has none before.
CODES = {"cut": "dead", "deaf": "dead", "mute": "dead", "dies": "dead", "halts": "dead route-down",
         "carrier": "link-down dead", "flap": "flapping", "mtu": "swallows", "loss": "lossy",
         "slow": "slow", "delay": "delayed"}
ARP_RETRY_S = 1
MESSAGE_KIB = 16
LOAD = 0.1  # Of the slowest cable, during the trouble

Hop = tuple[str, ...]  # Its cables, from the node that looks
Findings = dict[str, list[Any]]  # By node


def hops_in_use(case: Case) -> dict[str, set[Hop]]:
    used: dict[str, set[Hop]] = {node: set() for node in case.nodes}
    steps = {step for path in preferred(whole_paths(case))
             for step in zip(pairwise(path.nodes), path.nets)}
    for (near, far), net in steps:
        for links in hops(case, near, far, net):
            cables = tuple(cable for cable, _ in links)
            used[near].add(cables)
            used[far].add(cables[::-1])
    return used


class Examiner:
    """Holds findings against the faults. `nids` has that of each node's cable."""

    def __init__(self, case: Case, nids: dict[str, str]) -> None:
        self.case = case
        self.nids = nids
        self.hops = hops_in_use(case)
        self.faulty = {cable for fault in case.faults for cable in case.cables_of(fault)}

    def shows(self, fault: Fault, hop: Hop) -> bool:
        """A cable that is slowed must have been the slowest, or little has changed."""
        own = set(self.case.cables_of(fault))
        return bool(own & set(hop)) and not (self.faulty - own) & set(hop) and (
            fault.kind != "slow" or self.case.speed(fault.part) <= min(map(self.case.speed, hop)))

    def names(self, node: str, finding: Any, fault: Fault) -> bool:
        crossing = [hop for hop in self.hops[node] if self.shows(fault, hop)]
        ends = {cable for hop in crossing for cable in (hop[0], hop[-1])}
        own = ends & set(self.case.cables_of(fault))
        named = {cable for cable in self.nids if self.nids[cable] in finding["parts"]}
        cleared = {cable for hop in self.hops[node] if self.faulty.isdisjoint(hop) for cable in hop}
        codes = CODES[fault.kind].split()
        if fault.kind == "flap" and 2 * self.case.flap_s == ARP_RETRY_S:
            codes.append("dead")  # Every attempt may then meet the cut.
        # A trunk has no NID, so the rails beside it stand for it.
        return finding["code"] in codes and bool(named & (own or ends)) and \
            not (own and fault.kind not in STOPS and named & cleared)

    def namers(self, found: Findings, fault: Fault) -> list[str]:
        return [node for node in found if any(self.names(node, one, fault) for one in found[node])]

    def suspects(self) -> set[str]:
        nets = {net_of(trunk.split()[0]) for index, trunk in enumerate(self.case.trunks)
                if f"trunk{index}" in self.faulty}
        return {nid for cable, nid in self.nids.items()
                if cable in self.faulty or nid.partition("@")[2] in nets}

    def complaints(self, found: Findings) -> Iterator[str]:
        for fault in self.case.faults if sound_paths(self.case) else ():
            if not self.namers(found, fault) and \
                    any(self.shows(fault, hop) for its in self.hops.values() for hop in its):
                yield f"missed {fault.kind}: no node names {fault.part}"
        for node, findings in found.items():
            for one in findings:
                if one.get("certain", True) and self.suspects().isdisjoint(one["parts"]):
                    yield f"blamed: {node} is certain that {one['problem']}"


class DoctorTrial:
    def __init__(self, lab: Lab, case: Case) -> None:
        self.case = case
        self.figures = ""
        self._fabric = Fabric(lab, case)

    def run(self) -> list[str]:
        """Returns the promises that were broken."""
        nodes, case = self._fabric.nodes, self.case
        nodes[SERVER].serve("--buffers 16")
        clock.sleep(START_UP_S)
        broken = self._saturate() if case.loaded else []

        messages_per_s = LOAD * min(map(case.speed, case.cables)) * 1e6 / 8 / (MESSAGE_KIB * 1024)
        run = self._send(f"--window 8 --pause {1000 / messages_per_s:.1f}", MESSAGE_KIB)
        needs_past = any(fault.kind in ("slow", "delay") for fault in case.faults)
        clock.sleep(SPARES_TRIED_S if needs_past else 5)
        found, took_s = self._ask_in_trouble()
        run.stop()

        if took_s > NAMED_WITHIN_S:
            broken.append(f"late: the last answer came after {took_s:.0f} s")
        if not case.faults:
            return broken + self._unfounded(found)
        nids = {rail.port: rail.nid for node in nodes.values() for rail in node.rails}
        return broken + list(Examiner(case, nids).complaints(found))

    def _send(self, options: str, kib: int) -> Run:
        client, server = self._fabric.nodes[CLIENT], self._fabric.nodes[SERVER]
        if self.case.source is not None:
            options += f" --source {client.nids[self.case.source]}"
        return client.start_traffic(server.nids[self.case.to],
                                    f"--op {self.case.op} --size {kib}k --quiet {options}")

    def _ask(self, meanwhile: list[tuple[float, Fault, bool]]) -> Findings:
        """Asks every node. Faults are set as `meanwhile` says."""
        jobs = {name: node.start("lnetctl doctor -v") for name, node in self._fabric.nodes.items()}
        for time, fault, on in meanwhile:
            if not any(job.running for job in jobs.values()):
                break
            clock.sleep(max(time - clock.now(), 0))
            self._fabric.set(fault, on)
        for job in jobs.values():
            if job.wait().status not in (0, 1) and "LNet" not in job.stderr:
                raise LabError(repr(job))
        reports = {name: job.yaml() or {} for name, job in jobs.items()}
        self.figures += "".join(f"# {name}: {' '.join(map(str, row.values()))}\n"
                                for name, report in reports.items()
                                for rows in report.values() for row in rows)
        return {name: report.get("findings", []) for name, report in reports.items()}

    def _ask_in_trouble(self) -> tuple[Findings, float]:
        start = clock.now()
        asked_at = start + ASKED_AFTER_S
        flaps = int(NAMED_WITHIN_S / self.case.flap_s)
        changes = sorted((start + fault.after + turn * self.case.flap_s, fault, turn % 2 == 0)
                         for fault in self.case.faults
                         for turn in range(flaps if fault.kind == "flap" else 1))
        for time, fault, on in changes:
            if time < asked_at:
                clock.sleep(max(time - clock.now(), 0))
                self._fabric.set(fault, on)
        clock.sleep(max(asked_at - clock.now(), 0))
        found = self._ask([change for change in changes if change[0] >= asked_at])
        return found, clock.now() - start

    def _saturate(self) -> list[str]:
        mbit = capacity(self.case, preferred(whole_paths(self.case)))
        messages = max(16, int(mbit * 1e6 / 8 * 0.2 / (self.case.bulk_kib * 1024)))
        run = self._send(f"--window {messages}", self.case.bulk_kib)
        clock.sleep(2)
        found = self._ask([])
        run.stop().result()
        return self._unfounded(found)

    @staticmethod
    def _unfounded(found: Findings) -> list[str]:
        return [f"unfounded: {node} finds that {one['problem']} ({one.get('evidence')})"
                for node, findings in found.items() for one in findings]
