# SPDX-License-Identifier: GPL-2.0
"""Routes between nodes, and what they carry."""

from collections.abc import Sequence
from typing import Any

from .errors import wait_for
from .node import Node
from .rail import Rail
from .topology import side_by_side


def add_route(node: Node, net: str, *routers: Node, options: str = "") -> None:
    """Names each router by its first NID on one of the node's nets."""
    nets = {rail.net for rail in node.rails}
    gateways = [next(rail.nid for rail in router.rails if rail.net in nets) for router in routers]
    node.lnetctl(f"route add --net {net} --gateway {','.join(gateways)} {options}")


def routes(node: Node) -> list[Any]:
    return list((node.lnetctl("route show -v") or {}).get("route") or [])


def wait_for_routes(node: Node, *states: str) -> list[Any]:
    """Returns the routes, in the order they were added, once they have these states."""
    def settled() -> list[Any]:
        shown = routes(node)
        return shown if tuple(route["state"] for route in shown) == states else []

    return wait_for(settled, lambda: f"routes that are {states}, not {routes(node)}")


def join(client: Node, routers: Sequence[Node], server: Node) -> None:
    """Routes both ways through routers that are side by side, and has the ends discover them."""
    side_by_side(lambda router: router.lnetctl("set routing 1"), routers)

    def reach(ends: tuple[Node, Node]) -> None:
        add_route(ends[0], ends[1].rails[0].net, *routers)
        wait_for(lambda: all(route["type"] == "single-hop" and route["state"] == "up"
                             for route in routes(ends[0])))

    side_by_side(reach, [(client, server), (server, client)])


def join_in_series(client: Node, near: Node, far: Node, server: Node) -> None:
    side_by_side(lambda router: router.lnetctl("set routing 1"), (near, far))
    front, back = client.rails[0].net, server.rails[0].net
    side_by_side(lambda hop: add_route(*hop), [(client, back, near), (near, back, far),
                                               (server, front, far), (far, front, near)])


def counters(node: Node) -> Any:
    return node.lnetctl("stats show -v")["statistics"]


def health(node: Node, nid: str) -> int:
    return int(node.peer_nis()[nid]["health stats"]["health value"])


def wait_for_arrivals(rail: Rail, count: int = 40) -> None:
    """More than a window of 4 KiB messages arrives by the rail, so none of them is stuck."""
    enough = rail.received() + count * 4096
    wait_for(lambda: rail.received() > enough, f"traffic to {rail.nid}")
