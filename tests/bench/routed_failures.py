# SPDX-License-Identifier: GPL-2.0
"""What a routed flow suffers from a dead far interface under each remedy, and from a lost router.

Namespaces of one guest; 4 KiB PUTs, 8 in flight, at most one in 2 ms. The argument is the number
of failures of each kind.
"""

import statistics
import sys
import time
from collections.abc import Callable

from lab import Lab, Node, open_lab, side_by_side
from lab.routed import join, wait_for_arrivals

AFTERMATH_S = 5
NONE = {"ack_routed_puts": 0, "mr_forwarding": 0, "router_nacks": 0, "router_adverts": 0}
REMEDIES = {"none": {}, "acks": {"ack_routed_puts": 1}, "partial": {"mr_forwarding": 1},
            "full": {"mr_forwarding": 2}, "nacks": {"router_nacks": 1},
            "adverts": {"router_adverts": 1},
            "default": {"mr_forwarding": 1, "router_nacks": 1, "router_adverts": 1}}

Failure = Callable[[Node, Node], object]


def trial(lab: Lab, routers: int, failure: Failure) -> dict[str, float]:
    client, server, *gateways = nodes = lab.nodes(
        client="tcp", server="tcp1 tcp1",
        **{f"router{number}": "tcp tcp1" for number in range(routers)})
    join(client, gateways, server)
    service = server.serve()
    run = client.start_traffic(server, "--pause 2 --no-report")
    wait_for_arrivals(server.rails[1], 100)
    failure(gateways[0], server)
    time.sleep(1)
    before = sum(server.received())
    time.sleep(AFTERMATH_S - 1)
    rate = (sum(server.received()) - before) / 4096 / (AFTERMATH_S - 1)
    summary = run.stop().result(timeout=400)
    arrived = service.stop()
    lab.remove(*nodes)
    return {"stall_s": summary["stall_s"], "worst_s": summary["worst_s"], "later_per_s": rate,
            "failed": summary["failed"], "missing": summary["sent"] - arrived["received"],
            "twice": arrived["duplicated"]}


def report(name: str, results: list[dict[str, float]]) -> None:
    columns = {key: [result[key] for result in results] for key in results[0]}
    print(name, *(f"{key}={statistics.median(values):.3g}/{max(values):.3g}"
                  for key, values in columns.items()), flush=True)


def cut_far(router: Node, server: Node) -> None:
    server.rails[1].cut()


def cut_router(router: Node, server: Node) -> None:
    side_by_side(lambda rail: rail.cut(), router.rails)


def drain(router: Node, server: Node) -> None:
    router.lnetctl("set routing 0")


def main(rounds: int) -> None:
    with open_lab() as lab:
        print(f"median/highest of {rounds}")
        for name, switches in REMEDIES.items():
            for parameter, value in (NONE | switches).items():
                lab.guest.set_parameter("lnet", parameter, value)
            # With no remedy, a trial lasts until its messages time out.
            report(name, [trial(lab, 1, cut_far) for _ in range(rounds if switches else 1)])
        for failure in cut_router, drain:
            report(failure.__name__, [trial(lab, 2, failure) for _ in range(rounds)])


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
