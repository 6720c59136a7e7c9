# SPDX-License-Identifier: GPL-2.0
"""The time to import, export and apply many two-NID peers, and the kernel memory that they take.

The arguments are the numbers of peers to try.
"""

import sys
import time

from lab import Machine, Node, open_lab


def peers(count: int) -> str:
    def nid(index: int, rail: int) -> str:
        return f"198.19.{index // 250 % 250}.{index % 250 + 1}@tcp{index // 62500 * 2 + rail}"

    return "peer:\n" + "".join(f"- primary nid: {nid(i, 1)}\n  peer ni:\n  - nid: {nid(i, 1)}\n"
                               f"  - nid: {nid(i, 2)}\n" for i in range(count))


def kernel_bytes(node: Node) -> int:
    rows = (row.split() for row in node.read("/proc/meminfo").splitlines())
    return 1024 * sum(int(row[1]) for row in rows if row[0] in ("Slab:", "Percpu:", "VmallocUsed:"))


def seconds(node: Node, command: str) -> float:
    start = time.monotonic()
    node.run(command, timeout=1800)
    return round(time.monotonic() - start, 1)


for count in map(int, sys.argv[1:] or ["25000", "100000"]):
    with open_lab() as lab:
        node, = lab.guests(a=Machine("tcp", memory_mb=2048))
        node.write("/run/peers.yaml", peers(count))
        before = kernel_bytes(node)
        import_s = seconds(node, "lnetctl import /run/peers.yaml")
        bytes_each = (kernel_bytes(node) - before) // count
        export_s = seconds(node, "lnetctl export --backup /run/export.yaml")
        apply_s = seconds(node, "lnetctl apply /run/export.yaml")
        exported = int(node.run(["grep", "-c", "primary nid", "/run/export.yaml"]))
        print(f"{count=} {exported=} {import_s=} {export_s=} {apply_s=} {bytes_each=}", flush=True)
