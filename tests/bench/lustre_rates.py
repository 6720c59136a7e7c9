# SPDX-License-Identifier: GPL-2.0
"""Lustre's I/O and metadata rates on our LNet and on stock's: medians of alternating runs.

Needs STOCK_LUSTRE, built with servers. The arguments are the nets of each node, "tcp" by default.
"""

import os
import sys
import time
from dataclasses import replace
from statistics import median

from lab import open_lab, side_by_side
from lab.lustre import MOUNT, SLOW_S, FileSystem, machine
from lab.node import Node

# A median of five runs can be off by a third.
RUNS, MIB, FILES = 21, 64, 160
STREAMS = {"Write, MiB/s": f"dd if=/dev/zero of={MOUNT}/data bs=1M count={MIB} conv=fsync",
           "Read, MiB/s": f"dd if={MOUNT}/data of=/dev/null bs=1M"}
# What each process does, in a directory of its own.
OPERATIONS = {"Creates/s": "touch {names}", "Stats/s": "stat {names} >/dev/null",
              "Removes/s": "rm {names}",
              "Direct writes/s": "dd if=/dev/zero of=data bs=4k count={count} oflag=direct",
              "Direct reads/s": "dd if=data of=/dev/null bs=4k count={count} iflag=direct"}


def seconds(client: Node, command: str) -> float:
    client.run("lctl set_param 'ldlm.namespaces.*.lru_size=clear'", timeout=SLOW_S)
    began = time.monotonic()
    client.run(command, timeout=SLOW_S)
    return time.monotonic() - began


def rates(client: Node) -> dict[str, float]:
    figures = {name: MIB / seconds(client, command) for name, command in STREAMS.items()}
    client.run(f"rm {MOUNT}/data")
    for processes in 1, 8:
        count, each = FILES // processes, range(processes)
        for name, template in OPERATIONS.items():
            command = template.format(names=" ".join(map(str, range(count))), count=count)
            script = "".join(f"(cd {MOUNT}/{i} && {command}) & job{i}=$!\n" for i in each)
            script += " && ".join(f"wait $job{i}" for i in each)
            figures[f"{name}, {processes} at once"] = FILES / seconds(client, script)
    return figures


def main(nets: str) -> None:
    if not os.environ.get("STOCK_LUSTRE"):
        print("lustre_rates: skipped; set STOCK_LUSTRE")
        return
    with open_lab() as lab:
        ours, stock = machine(nets), replace(machine(nets), stock=True)
        nodes = lab.guests(s0=ours, c0=ours, s1=stock, c1=stock)
        systems: list[FileSystem] = []
        side_by_side(lambda pair: systems.append(FileSystem(*pair)), [nodes[:2], nodes[2:]])
        for client in nodes[1::2]:
            client.run(["mkdir", *(f"{MOUNT}/{i}" for i in range(8))], timeout=SLOW_S)
        runs = [[rates(client) for client in nodes[1::2]] for _ in range(RUNS)]
        print("| Lustre | Ours | Stock | Ratio |\n|---|---|---|---|")
        for name in runs[0][0]:
            own, theirs = (median(run[stack][name] for run in runs) for stack in range(2))
            print(f"| {name} | {own:.0f} | {theirs:.0f} | {own / theirs:.2f} |", flush=True)
        side_by_side(FileSystem.close, systems)


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]) or "tcp")
