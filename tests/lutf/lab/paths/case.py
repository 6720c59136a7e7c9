# SPDX-License-Identifier: GPL-2.0
"""A topology, its traffic and its faults, as plain data that can be printed and read back."""

from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import yaml

CLIENT, SERVER = "c", "s"

# What befalls a cable: nothing useful crosses it, or it still works, badly.
BREAKS = ("cut", "deaf", "mute", "carrier", "flap", "mtu")
DEGRADES = ("loss", "slow", "delay")
# What befalls a router: all its cables go silent, or its LNet is unconfigured.
STOPS = ("dies", "halts")
SLOWDOWN = 10


class Route(NamedTuple):
    node: str
    net: str
    gateway: str
    via: str  # The net of the NID that names the gateway


class Fault(NamedTuple):
    kind: str
    part: str  # A cable or a router
    after: float = 0  # Seconds from the start of the trouble


def net_of(switch: str) -> str:
    return switch.partition("/")[0]


@dataclass
class Case:
    """CLIENT sends to SERVER, and the other nodes route. Cables are named NODE-RAIL or trunkN."""

    nodes: dict[str, str]  # As for lab.nodes()
    trunks: list[str] = field(default_factory=list)  # "SWITCH SWITCH"; they form no loop
    routes: list[Route] = field(default_factory=list)
    mbit: int = 8  # Each way, of every cable that `speeds` leaves out
    speeds: dict[str, int] = field(default_factory=dict)
    op: str = "put"
    bulk_kib: int = 32
    to: int = 0  # The server's rail whose NID is given
    source: int | None = None  # The client's rail, if one is named
    loaded: bool = False  # Whether bulk is flowing as the trouble starts
    faults: list[Fault] = field(default_factory=list)
    flap_s: float = 2
    linger_s: int = 0  # How much longer than need be the trouble lasts

    def __post_init__(self) -> None:
        if not {CLIENT, SERVER} <= self.nodes.keys():
            raise ValueError(f"a case needs the nodes {CLIENT} and {SERVER}")
        for cable in self.speeds.keys() - self.cables:
            raise ValueError(f"there is no cable {cable}")
        for kind, part, _ in self.faults:
            if kind not in BREAKS + DEGRADES + STOPS:
                raise ValueError(f"there is no fault {kind}")
            if part not in (self.routers if kind in STOPS else self.cables):
                raise ValueError(f"there is no {'router' if kind in STOPS else 'cable'} {part}")
        for route in self.routes:
            if not all(node in self.nodes and self.rails(node, route.via)
                       for node in (route.node, route.gateway)):
                raise ValueError(f"{route.node} and {route.gateway} are not both on {route.via}")

    @property
    def routers(self) -> list[str]:
        return [node for node in self.nodes if node not in (CLIENT, SERVER)]

    @property
    def cables(self) -> list[str]:
        return [*(cable for node in self.nodes for cable in self.rails(node)),
                *(f"trunk{index}" for index in range(len(self.trunks)))]

    def rails(self, node: str, net: str = "") -> dict[str, str]:
        """The switch of each of a node's cables, or of those on one net."""
        return {f"{node}-{index}": switch for index, switch in enumerate(self.nodes[node].split())
                if net in ("", net_of(switch))}

    def speed(self, cable: str) -> int:
        return self.speeds.get(cable, self.mbit)

    def cables_of(self, fault: Fault) -> list[str]:
        return list(self.rails(fault.part)) if fault.kind in STOPS else [fault.part]

    def text(self) -> str:
        """YAML, without what is at its default."""
        plain = asdict(Case({CLIENT: "", SERVER: ""}))
        shown = {key: value for key, value in asdict(self).items() if value != plain[key]}
        for key in shown.keys() & {"routes", "faults"}:
            shown[key] = [" ".join(map(str, row)) for row in shown[key]]
        return str(yaml.safe_dump(shown, default_flow_style=None, sort_keys=False, width=999))

    @staticmethod
    def parse(text: str) -> "Case":
        try:
            given: dict[str, Any] = dict(yaml.safe_load(text))
            given["routes"] = [Route(*row.split()) for row in given.get("routes", [])]
            given["faults"] = [Fault(kind, part, float(after))
                               for kind, part, after in map(str.split, given.get("faults", []))]
            return Case(**given)
        except (TypeError, AttributeError, yaml.YAMLError) as mistake:
            raise ValueError(f"that is not a case: {mistake}") from None
