# SPDX-License-Identifier: GPL-2.0
"""Packets and instructions for each of Lustre's RPCs, on our LNet and on stock's.

Needs STOCK_LUSTRE, built with servers. The arguments are the nets of each node, "tcp" by default.
"""

import os
import re
import sys
from dataclasses import replace

from lab import open_lab
from lab.cost import busy_ns
from lab.lustre import MOUNT, SLOW_S, FileSystem, machine
from lab.node import Node

COUNT = 300
NAMES = " ".join(f"{MOUNT}/file-{number}" for number in range(COUNT))
DIRECT = f"bs=4k count={COUNT}"
STEPS = {"Create": f"touch {NAMES}", "Stat": f"stat {NAMES}", "Remove": f"rm {NAMES}",
         "Direct write, 4 KiB": f"dd if=/dev/zero of={MOUNT}/data {DIRECT} oflag=direct",
         "Direct read, 4 KiB": f"dd if={MOUNT}/data of=/dev/null {DIRECT} iflag=direct"}


def totals(server: Node, client: Node) -> tuple[int, int, int]:
    """RPCs, packets and instructions so far."""
    stats = client.run("lctl get_param -n 'mdc.*.stats' 'osc.*.stats'")
    return (sum(map(int, re.findall(r"req_waittime +(\d+)", stats))),
            sum(map(int, client.run("cat /sys/class/net/eth*/statistics/?x_packets").split())),
            busy_ns(server) + busy_ns(client))


def measure(nets: str, stock: bool) -> list[str]:
    with open_lab() as lab:
        kind = replace(machine(nets), stock=stock, icount=True)
        server, client = lab.guests(s=kind, c=kind)
        system = FileSystem(server, client)
        cells = []
        for command in STEPS.values():
            client.run("lctl set_param 'ldlm.namespaces.*.lru_size=clear'", timeout=SLOW_S)
            before = totals(server, client)
            client.run(command, timeout=SLOW_S)
            rpcs, packets, spent = (now - then for now, then in zip(totals(server, client), before))
            cells.append(f"{packets / rpcs:.1f} | {spent / rpcs:,.0f}")
        system.close()
        return cells


def main(nets: str) -> None:
    if not os.environ.get("STOCK_LUSTRE"):
        print("rpc_cost: skipped; set STOCK_LUSTRE")
        return
    rows = zip(STEPS, measure(nets, stock=False), measure(nets, stock=True))
    print("| For each RPC | Packets | Instructions | Stock's packets | Stock's instructions |\n"
          + "|---" * 5 + "|")
    for row in rows:
        print("| " + " | ".join(row) + " |")


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]) or "tcp")
