# SPDX-License-Identifier: GPL-2.0
"""Lustre's I/O and metadata rates on our LNet and on stock's: medians of alternating runs.

Needs STOCK_LUSTRE, built with servers.
"""

import os
import time
from dataclasses import replace
from statistics import median

from lab import open_lab, side_by_side
from lab.lustre import MOUNT, SLOW_S, FileSystem, machine
from lab.node import Node

RUNS, MIB, FILES = 9, 64, 200
NAMES = " ".join(f"{MOUNT}/file-{number}" for number in range(FILES))
# What is timed, and how much it does.
STEPS = {"Write, MiB/s": (f"dd if=/dev/zero of={MOUNT}/data bs=1M count={MIB} conv=fsync", MIB),
         "Read, MiB/s": (f"dd if={MOUNT}/data of=/dev/null bs=1M", MIB),
         "Creates/s": (f"touch {NAMES}", FILES),
         "Removes/s": (f"rm {NAMES}", FILES)}


def rates(client: Node) -> list[float]:
    figures = []
    for command, amount in STEPS.values():
        client.run("lctl set_param 'ldlm.namespaces.*-osc-*.lru_size=clear'")
        began = time.monotonic()
        client.run(command, timeout=SLOW_S)
        figures.append(amount / (time.monotonic() - began))
    client.run(f"rm {MOUNT}/data")
    return figures


def main() -> None:
    if not os.environ.get("STOCK_LUSTRE"):
        print("lustre_rates: skipped; set STOCK_LUSTRE")
        return
    with open_lab() as lab:
        ours, stock = machine("tcp"), replace(machine("tcp"), stock=True)
        nodes = lab.guests(s0=ours, c0=ours, s1=stock, c1=stock)
        systems: list[FileSystem] = []
        side_by_side(lambda pair: systems.append(FileSystem(*pair)), [nodes[:2], nodes[2:]])

        def our_rates(exactly_once: int) -> list[float]:
            for node in nodes[:2]:
                node.lnetctl(f"set exactly_once {exactly_once}")
            return rates(nodes[1])

        runs = [[our_rates(1), our_rates(0), rates(nodes[3])] for _ in range(RUNS)]
        print("| Lustre | Ours | Ours, `exactly_once 0` | Stock |\n|---|---|---|---|")
        for step, name in enumerate(STEPS):
            cells = (f"{median(run[stack][step] for run in runs):.1f}" for stack in range(3))
            print(f"| {name} | " + " | ".join(cells) + " |", flush=True)
        side_by_side(FileSystem.close, systems)


if __name__ == "__main__":
    main()
