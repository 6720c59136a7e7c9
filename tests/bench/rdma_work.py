# SPDX-License-Identifier: GPL-2.0
"""What the RDMA device is asked to do for each MiB, on both nodes together, counted in Soft-RoCE.

With STOCK_LUSTRE, stock LNet is counted too.
"""

from collections import Counter

from lab import Machine, Node, open_lab
from lab.cost import load_pump, put, stacks, start_stack

TRACING = "/sys/kernel/debug/tracing"
MIB, WINDOW = 64, 8
# The function of rdma_rxe that each passes through once.
COUNTED = {"Work requests": "do_complete", "Completions": "rxe_cq_post",
           "Registrations": "rxe_reg_fast_mr", "Regions made": "rxe_alloc_mr",
           "Regions destroyed": "rxe_dereg_mr"}


def calls(nodes: list[Node]) -> Counter[str]:
    total: Counter[str] = Counter()
    for node in nodes:
        for name, hits, _ in map(str.split, node.read(f"{TRACING}/kprobe_profile").splitlines()):
            total[name] += int(hits)
    return total


def measure(stack: str) -> Counter[str]:
    with open_lab() as lab:
        machine = Machine("o2ib", stock=stack == "stock")
        a, b = nodes = lab.guests(a=machine, b=machine, configure=False)
        for node in nodes:
            start_stack(node, stack)
            load_pump(node)
            node.write(f"{TRACING}/kprobe_events",
                       "".join(f"p:{name} rdma_rxe:{name}\n" for name in COUNTED.values()))
            node.write(f"{TRACING}/tracing_on", "0")
            node.write(f"{TRACING}/events/kprobes/enable", "1")
        put(a, b.nid, WINDOW, 1 << 20, 1)
        before = calls(nodes)
        put(a, b.nid, MIB, 1 << 20, WINDOW)
        return calls(nodes) - before


if __name__ == "__main__":
    counts = {stack: measure(stack) for stack in stacks()[:2]}
    print("| For each MiB | " + " | ".join(counts) + " |\n" + "|---" * (len(counts) + 1) + "|")
    for title, function in COUNTED.items():
        print(f"| {title} | " + " | ".join(f"{one[function] / MIB:.2f}" for one in counts.values())
              + " |")
