# SPDX-License-Identifier: GPL-2.0
"""Instructions to import, export and apply a two-NID peer among many, and its kernel memory.

The arguments are the numbers of peers to try.
"""

import sys

from lab import Machine, Node, open_lab
from lab.cost import busy_ns

MOST_BYTES = 2048


def peers(count: int) -> str:
    def nid(index: int, rail: int) -> str:
        return f"198.19.{index // 250 % 250}.{index % 250 + 1}@tcp{index // 62500 * 2 + rail}"

    return "peer:\n" + "".join(f"- primary nid: {nid(i, 1)}\n  peer ni:\n  - nid: {nid(i, 1)}\n"
                               f"  - nid: {nid(i, 2)}\n" for i in range(count))


def kernel_bytes(node: Node) -> int:
    rows = (row.split() for row in node.read("/proc/meminfo").splitlines())
    return 1024 * sum(int(row[1]) for row in rows if row[0] in ("Slab:", "Percpu:", "VmallocUsed:"))


def measure(node: Node, command: str, count: int) -> tuple[int, str]:
    """The instructions for each peer, and what the command printed on a terminal."""
    before = busy_ns(node)
    output = node.run(["script", "-qec", command, "/dev/null"], timeout=3600)
    return (busy_ns(node) - before) // count, output


for count in map(int, sys.argv[1:] or ["10000", "100000"]):
    with open_lab() as lab:
        node, = lab.guests(a=Machine("tcp", memory_mb=2048, icount=True))
        node.write("/run/peers.yaml", peers(count))
        before = kernel_bytes(node)
        importing, progress = measure(node, "lnetctl import /run/peers.yaml", count)
        bytes_each = (kernel_bytes(node) - before) // count
        exporting, _ = measure(node, "lnetctl export --backup /run/export.yaml", count)
        applying, changes = measure(node, "lnetctl apply /run/export.yaml", count)
        assert node.read("/run/export.yaml").count(" nid: 198.19.") == 3 * count and not changes
        updates = progress.count(f" of {count} changes")
        print(f"{count=} {importing=} {exporting=} {applying=} {bytes_each=} {updates=}",
              flush=True)
        assert bytes_each <= MOST_BYTES
