# SPDX-License-Identifier: GPL-2.0
"""A sender's instructions for a routed PUT, with 1 live route and with 500.

One router has 500 addresses. The sender has discovery off, so each is a gateway of its own, with
connections of its own. The ACKs all return from the first.
"""

import re
from statistics import median

from lab import Machine, Node, open_lab, wait_for
from lab.routed import add_route, routes

ROUTES = 500
MESSAGES = 1500
ADDRESSES = [f"198.19.{number // 250}.{number % 250 + 1}" for number in range(ROUTES - 1)]


def busy_ns(node: Node) -> int:
    """With icount, a nanosecond that is not idle is an instruction."""
    timers = node.read("/proc/timer_list")
    now, idle, iowait = (int(re.findall(rf"{name}\s*(\d+) nsecs", timers)[0])
                         for name in ("now at", r"\.idle_sleeptime\s*:", r"\.iowait_sleeptime\s*:"))
    return now - idle - iowait


def instructions(client: Node, server: Node) -> str:
    """For an acknowledged 64-byte PUT, less the cost of starting a run."""
    def spend(count: int) -> int:
        before = busy_ns(client)
        options = f"--size 64 --window 1 --count {count} --no-check --quiet"
        client.start_traffic(server, options).check(timeout=600)
        return busy_ns(client) - before

    spend(ROUTES)
    costs = [round((spend(MESSAGES + 10) - spend(10)) / MESSAGES) for _ in range(3)]
    return f"{median(costs)}, the median of {costs}"


def main() -> None:
    with open_lab() as lab:
        client, router, server = lab.guests(client=Machine("tcp", icount=True),
                                            router=Machine("tcp tcp1", memory_mb=2048),
                                            server="tcp1")
        for node in client, router, server:
            node.lnetctl("set discovery 0")
            node.lnetctl("set max_interfaces 600")
            node.lnetctl("set alive_router_check_interval 3600")
        client.ip(["route add 198.19.0.0/16 dev eth0"])
        router.ip(f"address add {address}/16 dev eth0 label eth0:{number}"
                  for number, address in enumerate(ADDRESSES))
        aliases = ",".join(f"eth0:{number}" for number in range(len(ADDRESSES)))
        router.lnetctl(f"net add --net tcp --if {aliases} --skip-mr-route-setup", timeout=600)
        router.lnetctl(f"udsp add --src {router.nid} --priority 0")
        router.lnetctl("set routing 1")
        add_route(client, "tcp1", router)
        add_route(server, "tcp", router)
        server.serve()
        print("1 route:", instructions(client, server), flush=True)

        others = "--net tcp1 --gateway " + ",".join(f"{address}@tcp" for address in ADDRESSES)
        client.lnetctl(f"route add {others} --priority 1")
        wait_for(lambda: sum(route["state"] == "up" and route["type"] == "single-hop"
                             for route in routes(client)) == ROUTES, timeout=600, longest_pause=5)
        print(f"{ROUTES} routes, one the best:", instructions(client, server), flush=True)
        client.lnetctl(f"route set {others} --priority 0")
        print(f"{ROUTES} routes in turn:", instructions(client, server), flush=True)


if __name__ == "__main__":
    main()
