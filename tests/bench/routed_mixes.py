# SPDX-License-Identifier: GPL-2.0
"""How a routed flow fares after its server's second interface is cut, among stock nodes and ours.

Needs STOCK_LUSTRE. 4 KiB acknowledged PUTs, 8 in flight.
"""

import time

from lab import Lab, Machine, Node, open_lab
from lab.cost import PUMP, load_pump
from lab.image import stock_tree
from lab.routed import join, wait_for_arrivals

# Client, router and server; and a setting for those of them that are ours.
MIXES = [("stock stock stock", ""), ("stock new stock", ""), ("stock new stock", "mr_forwarding 2"),
         ("new stock new", "ack_routed_puts 1"), ("new new stock", "")]
NETS = {"client": "tcp", "router": "tcp tcp1", "server": "tcp1 tcp1"}


def puts_per_s(server: Node, seconds: float = 3) -> int:
    before = sum(server.received())
    time.sleep(seconds)
    return round((sum(server.received()) - before) / 4096 / seconds)


def trial(lab: Lab, mix: str, setting: str) -> tuple[int, int]:
    client, router, server = nodes = lab.guests(**{
        name: Machine(nets, stock=kind == "stock", memory_mb=2048)
        for (name, nets), kind in zip(NETS.items(), mix.split())})
    for node in nodes:
        if setting and not node.guest.image.stock:
            node.lnetctl(f"set {setting}")
    join(client, [router], server)
    client.lnetctl(f"discover {server.nid}")
    load_pump(client)
    load_pump(server)
    client.start(f"echo put {server.nid} 4096 8 1000000 0 > {PUMP}")
    wait_for_arrivals(server.rails[1], 100)
    before = puts_per_s(server)
    server.rails[1].cut()
    time.sleep(2)
    after = puts_per_s(server)
    for node in nodes:
        lab.power_off(node)
    return before, after


if __name__ == "__main__" and stock_tree():
    print("| Nodes | Setting | PUTs/s before | 2 to 5 s after |\n|---|---|---|---|")
    for its_mix, its_setting in MIXES:
        with open_lab() as its_lab:
            rates = trial(its_lab, its_mix, its_setting)
        print(f"| {', '.join(its_mix.split())} | {its_setting} | {rates[0]} | {rates[1]} |",
              flush=True)
