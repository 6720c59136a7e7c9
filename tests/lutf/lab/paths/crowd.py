# SPDX-License-Identifier: GPL-2.0
"""Dead, slow and greedy peers round a server or behind its router, and a bystander among them."""

import random
from dataclasses import asdict, dataclass

import yaml

from .. import clock
from ..node import Node
from ..topology import Lab
from ..traffic import Run
from .fabric import LINK
from .trial import LONGEST_WAIT_S

CALM_S, TROUBLE_S = 3, 12
SLOWEST_S = 1
# As in a switch, the buffer is counted in bytes, and drops what does not fit.
CABLE = "tbf rate 100mbit burst 32k limit 1m"
SLOW_CABLE = "tbf rate 1mbit burst 32k limit 1m"


@dataclass
class Crowd:
    routed: bool = False
    dead: int = 0  # The server sends to these, and they lose power
    slow: int = 0  # It sends to these, whose cables carry 1 Mbit/s
    greedy: int = 0  # These send to it, more than its cable carries
    op: str = "put"  # Of the greedy
    kib: int = 256
    window: int = 8
    credits: int = 256  # Of every NI
    bystander_kib: int = 4

    def text(self) -> str:
        return str(yaml.safe_dump({"crowd": asdict(self)}, default_flow_style=None,
                                  sort_keys=False, width=999))

    @staticmethod
    def parse(text: str) -> "Crowd | None":
        """None if the text is of something else."""
        try:
            given = dict(yaml.safe_load(text))
            return Crowd(**given["crowd"]) if "crowd" in given else None
        except (TypeError, yaml.YAMLError) as mistake:
            raise ValueError(f"that is not a case: {mistake}") from None


def generate_crowd(seed: int) -> Crowd:
    draw = random.Random(seed)
    kinds = draw.sample(["dead", "slow", "greedy"], draw.randint(1, 3))
    dead, slow, greedy = (draw.randint(2, 24 // len(kinds)) if kind in kinds else 0
                          for kind in ("dead", "slow", "greedy"))
    return Crowd(draw.random() < 0.5, dead, slow, greedy, draw.choice(["put", "get"]),
                 draw.choice([4, 64, 256, 1024]), draw.choice([8, 32]), draw.choice([32, 256]),
                 draw.choice([1, 4, 4, 32]))


class CrowdTrial:
    def __init__(self, lab: Lab, crowd: Crowd) -> None:
        self.crowd = crowd
        self.figures = ""
        names = [f"{kind}{index}" for kind in ("dead", "slow", "greedy")
                 for index in range(getattr(crowd, kind))]
        nets = {"router": "tcp tcp1", "server": "tcp1"} if crowd.routed else {"server": "tcp"}
        nets |= dict.fromkeys(["bystander", *names], "tcp")
        self.nodes = {node.name: node
                      for node in lab.nodes(ipv6=False, configure=False, link=LINK, **nets)}
        for node in self.nodes.values():
            self._configure(node)
        self.server = self.nodes["server"]
        shaped = {self.server: CABLE, **dict.fromkeys(self._all("slow"), SLOW_CABLE)}
        lab.guest.run("tc -batch -", "".join(f"qdisc add dev {node.rails[0].port} root {qdisc}\n"
                                             for node, qdisc in shaped.items()))
        self.server.rails[0].shape(CABLE)

    def _all(self, kind: str) -> list[Node]:
        return [node for name, node in self.nodes.items() if name.startswith(kind)]

    def _configure(self, node: Node) -> None:
        lines = ["lnet configure --private"]
        lines += [f"net add --net {rail.net} --if {rail.interface} --credits {self.crowd.credits} "
                  "--skip-mr-route-setup" for rail in node.rails]
        if node.name == "router":
            lines.append("set routing 1")
        elif self.crowd.routed:
            near, far = sorted(self.nodes["router"].rails,
                               key=lambda rail: rail.net != node.rails[0].net)
            lines.append(f"route add --net {far.net} --gateway {near.nid}")
        node.run("lnetctl", "\n".join(lines))

    def run(self) -> list[str]:
        """Returns the promises that were broken."""
        crowd, server, bystander = self.crowd, self.server, self.nodes["bystander"]
        served = [*self._all("dead"), *self._all("slow")]
        services = [server.serve("--buffers 16"), bystander.serve("--buffers 2")]
        for node in served:
            node.serve("--buffers 1")
        clock.sleep(2)

        lasting = f"--duration {CALM_S + TROUBLE_S} --quiet"
        prompt = f"--size {crowd.bystander_kib}k --window 1 --pause 20 {lasting}"
        bulk = f"--size {crowd.kib}k --window {crowd.window} --no-check --no-report {lasting}"
        watched = {"to the bystander": Run(server, bystander.nid, prompt),
                   "from the bystander": Run(bystander, server.nid, prompt)}
        for node in served:
            Run(server, node.nid, bulk)
        for node in self._all("greedy"):
            Run(node, server.nid, f"--op {crowd.op} {bulk}")
        clock.sleep(CALM_S)
        for node in self._all("dead"):
            node.rails[0].cut()

        broken = []
        for name, run in watched.items():
            summary = run.result(LONGEST_WAIT_S)
            self.figures += (f"# {name}: {summary['sent']} sent, "
                             f"slowest {summary['worst_s']:.3f} s (at most {SLOWEST_S})\n")
            if summary["failed"] or not summary["sent"]:
                broken.append(f"failed: {name}: {summary['failed']} of {summary['sent']}")
            if summary["worst_s"] > SLOWEST_S:
                broken.append(f"late: {name}: the slowest took {summary['worst_s']:.3f} s")
        for service in services:
            if doubled := service.stop()["duplicated"]:
                broken.append(f"doubled: {doubled} messages")
        return broken
