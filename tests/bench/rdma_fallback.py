# SPDX-License-Identifier: GPL-2.0
"""How long traffic stalls when a preferred RDMA fabric goes silent, and whether it ever leaves one
that is only slow, full or lossy. An argument gives the seconds for each of those."""

import statistics
import sys
import time

from lab import Node, open_lab, wait_for

CUTS = 5
LOADS = {"4 KiB PUTs": "--size 4k --pause 2", "1 MiB PUTs and GETs": "--size 1M --op put,get"}
HARDSHIPS = {"saturated": "", "20 Mbit/s": "tbf rate 20mbit burst 64k limit 1m",
             "1% loss": "netem loss 1%", "100 ms delay": "netem delay 100ms"}


def closed(node: Node) -> int:
    return int(node.local_nis(3)[node.nid]["lnd statistics"]["connections_closed"])


def cut_once(a: Node, b: Node, load: str) -> tuple[float, float]:
    """The longest stall, and the time from mending to the first second wholly on RDMA."""
    rdma, tcp = a.nids
    run = a.start_traffic(b, load)
    wait_for(lambda: run.shares.get(rdma) == 1)
    b.rails[0].cut()
    run.wait_for_progress(tcp)
    b.rails[0].mend()
    mended = time.monotonic()
    wait_for(lambda: run.shares.get(rdma) == 1)
    back = time.monotonic() - mended
    return run.stop().check()["stall_s"], back


def main() -> None:
    seconds = float(sys.argv[1]) if len(sys.argv) > 1 else 30
    with open_lab() as lab:
        a, b = lab.guests(a="o2ib tcp", b="o2ib tcp")
        for node in a, b:
            node.lnetctl("udsp add --src o2ib --priority 0")
        b.serve()
        for name, load in LOADS.items():
            stalls, returns = zip(*(cut_once(a, b, load) for _ in range(CUTS)))
            print(f"{name}: stall median {statistics.median(stalls):.2f} s, worst "
                  f"{max(stalls):.2f} s; back on RDMA within {max(returns):.1f} s", flush=True)

        for name, qdisc in HARDSHIPS.items():
            if qdisc:
                a.rails[0].shape(qdisc)
            before = closed(a)
            result = a.start_traffic(b, f"--size 64,256k --op put,get --duration {seconds}") \
                .result(timeout=seconds + 300)
            print(f"{name}: {result['completed']} messages, {result['failed']} failed, "
                  f"{closed(a) - before} connections closed, "
                  f"{result['rails'].get(a.nids[1], 0)} bytes by TCP", flush=True)
            a.rails[0].mend()


if __name__ == "__main__":
    main()
