# SPDX-License-Identifier: GPL-2.0
"""A sender's instructions for a routed PUT, with 1 live route and with 500.

One router has 501 addresses. The sender has discovery off, so each is a gateway of its own, with
connections of its own. In every case the ACKs return from the first, which is no gateway.
"""

from statistics import median

from lab import Machine, Node, open_lab, wait_for
from lab.cost import load_pump, put, put_cost
from lab.routed import add_route, routes

ROUTES = 500
MESSAGES = 1500
ADDRESSES = [f"198.19.{number // 250}.{number % 250 + 1}" for number in range(ROUTES)]


def report(case: str, client: Node, server: Node) -> None:
    whole = put_cost([client], client, server.nid, MESSAGES)
    send = median(put(client, server.nid, MESSAGES)[1] for _ in range(3))
    print(f"| {case} | {send:,.0f} | {whole:,} |", flush=True)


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
        client.lnetctl(f"route add --net tcp1 --gateway {ADDRESSES[0]}@tcp")
        add_route(server, "tcp", router)
        load_pump(client)
        load_pump(server)
        print("| Live routes | The send | The whole node |\n|---|---|---|")
        report("1", client, server)

        others = "--net tcp1 --gateway " + ",".join(f"{address}@tcp" for address in ADDRESSES[1:])
        client.lnetctl(f"route add {others} --priority 1")
        wait_for(lambda: sum(route["state"] == "up" and route["type"] == "single-hop"
                             for route in routes(client)) == ROUTES, timeout=600, longest_pause=5)
        report(f"{ROUTES}, of which one is the best", client, server)
        client.lnetctl(f"route set {others} --priority 0")
        report(f"{ROUTES} equal ones", client, server)


if __name__ == "__main__":
    main()
