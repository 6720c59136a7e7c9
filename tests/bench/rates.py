# SPDX-License-Identifier: GPL-2.0
"""Round trip, message rate and bandwidth by the clock: medians of runs that alternate among stacks.

The arguments are the nets to try.
"""

import sys
from statistics import median

from lab import Lab, Machine, Node, open_lab
from lab.cost import load_pump, put, stacks, start_stack

RUNS = 5
SECONDS = 2
CASES = {"Round trip, µs": (64, 1, lambda ns: ns / 1e3),
         "64-byte PUTs/s, window 64": (64, 64, lambda ns: 1e9 / ns),
         "MiB/s, window 8": (1 << 20, 8, lambda ns: 1e9 / ns)}


def pair(lab: Lab, stack: str, net: str) -> list[Node]:
    machine = Machine(net, stock=stack != "ours")
    nodes = lab.guests(configure=False, **{f"{stack[0]}{end}": machine for end in "ab"})
    for node in nodes:
        start_stack(node, stack)
        load_pump(node)
    return nodes


def nanoseconds(a: Node, b: Node, size: int, window: int) -> float:
    trial = put(a, b.nid, 2 * window + 8, size, window)[0]
    return put(a, b.nid, max(round(SECONDS * 1e9 / trial), 4 * window), size, window)[0]


def main(net: str) -> None:
    with open_lab() as lab:
        pairs = {stack: pair(lab, stack, net) for stack in stacks()}
        print(f"| {net} | " + " | ".join(pairs) + " |\n" + "|---" * (len(pairs) + 1) + "|")
        for name, (size, window, figure) in CASES.items():
            runs = [[nanoseconds(*nodes, size, window) for nodes in pairs.values()]
                    for _ in range(RUNS)]
            cells = (f"{figure(median(column)):,.1f}" for column in zip(*runs))
            print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    for wanted in sys.argv[1:] or ["tcp", "o2ib"]:
        main(wanted)
