# SPDX-License-Identifier: GPL-2.0
"""A case's nodes and cables, in the lab, and its faults."""

from collections import defaultdict
from collections.abc import Iterable

from ..node import Node
from ..shell import Shell
from ..topology import Lab
from .case import SLOWDOWN, Case, Fault
from .plan import MTU

# Without segmentation offload, a qdisc and an MTU see the packets that a wire would.
LINK = f"mtu {MTU} gso_max_segs 1"

End = tuple[Shell, str]  # An interface, and where it is


class Fabric:
    """Starting a process is much of a seed's cost, so commands go in batches."""

    def __init__(self, lab: Lab, case: Case) -> None:
        self.case = case
        self._switches = lab.guest
        made = lab.nodes(ipv6=False, configure=False, link=LINK, **case.nodes)
        self.nodes = {node.name: node for node in made}
        # The second end is always a switch's port.
        self._ends: dict[str, tuple[End, End]] = {
            rail.port: ((node, rail.interface), (lab.guest, rail.port))
            for node in made for rail in node.rails}
        for index, trunk in enumerate(case.trunks):
            one, other = trunk.split()
            near, far = lab.trunk(one, other, LINK)
            self._ends[f"trunk{index}"] = (lab.guest, near), (lab.guest, far)
        self._shape(self._ends)
        # Routers first, so that the ends find them up.
        for name in sorted(self.nodes, key=lambda name: name not in case.routers):
            self._configure(self.nodes[name])

    def _configure(self, node: Node) -> None:
        lines = ["lnet configure --private"]
        lines += [f"net add --net {rail.net} --if {rail.interface} --skip-mr-route-setup"
                  for rail in node.rails]
        if node.name in self.case.routers:
            lines.append("set routing 1")
        for route in self.case.routes:
            if route.node == node.name:
                nid = next(r.nid for r in self.nodes[route.gateway].rails if r.net == route.via)
                lines.append(f"route add --net {route.net} --gateway {nid}")
        node.run("lnetctl", "\n".join(lines))

    def _shape(self, cables: Iterable[str], ends: Iterable[int] = (0, 1), loss: int = 0,
               delay_us: int = 50, slowdown: int = 1) -> None:
        """Changes what leaves by those ends. Queues are long enough to lose nothing."""
        batches: dict[Shell, str] = defaultdict(str)
        for cable in cables:
            kbit = 1000 * self.case.speed(cable) // slowdown
            for shell, interface in (self._ends[cable][end] for end in ends):
                batches[shell] += (f"qdisc replace dev {interface} root netem limit 10000 "
                                   f"delay {delay_us}us loss {loss}% rate {kbit}kbit\n")
        for shell, batch in batches.items():
            shell.run("tc -batch -", batch)

    def carried(self) -> dict[str, int]:
        """The bytes that have crossed each cable."""
        ports = self._switches.interfaces()
        return {cable: sum(ports[port]) for cable, (_, (_, port)) in self._ends.items()}

    def set(self, fault: Fault, on: bool) -> None:
        """Causes a fault, or mends it."""
        cables = self.case.cables_of(fault)
        ports = [self._ends[cable][1][1] for cable in cables]
        match fault.kind:
            case "cut" | "flap" | "dies":
                self._switches.run("bridge -batch -", "".join(
                    f"link set dev {port} state {0 if on else 3}\n" for port in ports))
            case "carrier":
                self._switches.ip([f"link set {ports[0]} {'down' if on else 'up'}"])
            case "mtu":
                self._switches.ip([f"link set {ports[0]} mtu {1500 if on else MTU}"])
            case "halts" if on:
                self.nodes[fault.part].lnetctl("lnet unconfigure")
            case "halts":
                self._configure(self.nodes[fault.part])
            case _ if not on:
                self._shape(cables)
            case "mute":
                self._shape(cables, [0], loss=100)
            case "deaf":
                self._shape(cables, [1], loss=100)
            case "loss":
                self._shape(cables, loss=10)
            case "slow":
                self._shape(cables, slowdown=SLOWDOWN)
            case "delay":
                self._shape(cables, delay_us=100_000)
