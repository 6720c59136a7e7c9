# SPDX-License-Identifier: GPL-2.0
"""Real Lustre: `stat` during a write that fills a slow link, and the write's pause at a cut rail.

Needs STOCK_LUSTRE, built with servers. Times are taken in the client.
"""

import os
import statistics

from lab import open_lab, wait_for
from lab.lustre import MOUNT, SLOW_S, FileSystem, machine
from lab.node import Node
from lab.routed import join

LINK = "tbf rate 32mbit burst 64k latency 50ms"
WRITES = 60
WRITE = f"dd if=/dev/zero of={MOUNT}/data bs=48M count=2 oflag=direct conv=notrunc"


def gaps(stamps: str) -> list[float]:
    times = [float(stamp) for stamp in stamps.split()]
    return [later - earlier for earlier, later in zip(times, times[1:])]


def stat_during(client: Node, command: str) -> str:
    """One stat after another. Each name is new, so each costs a request to the MDT."""
    name = f"{MOUNT}/{os.urandom(4).hex()}-$((++i))"
    seconds = gaps(client.run(f"""{command} & job=$!
        while [ -e /proc/$job ]; do [ ! -e {name} ]; echo $EPOCHREALTIME; done
        wait $job""", timeout=SLOW_S))
    return (f"{len(seconds)} calls, mean {statistics.mean(seconds):.3f} s, "
            f"longest {max(seconds):.3f} s")


def longest_write_seconds(client: Node, server: Node) -> tuple[float, float]:
    """The median and the longest of small direct writes, while one of the server's rails is cut."""
    rail = server.rails[1]
    before = rail.received()
    writes = client.start(f"for i in {{0..{WRITES}}}; do dd if=/dev/zero of={MOUNT}/data bs=64k "
                          "count=2 oflag=direct conv=notrunc; echo $EPOCHREALTIME; done")
    wait_for(lambda: rail.received() > before + (512 << 10), "data on the rail")
    rail.cut()
    seconds = gaps(writes.check(SLOW_S).stdout)
    return statistics.median(seconds), max(seconds)


def report_stat(fs: FileSystem) -> None:
    client = fs.client
    client.rails[0].shape(LINK)
    # More transfers than the server has credits, so that a queue forms in LNet.
    client.run("lctl set_param 'osc.*.max_rpcs_in_flight=32'")
    print(f"stat, idle: {stat_during(client, 'sleep 3')}", flush=True)
    print(f"stat, during a write: {stat_during(client, WRITE)}", flush=True)
    for node in client, fs.server:
        node.lnetctl("udsp add --portal mdt --expedite")
    print(f"stat, expedited: {stat_during(client, WRITE)}", flush=True)


def report_cut(name: str, fs: FileSystem) -> None:
    connections = fs.connections()
    usual, longest = longest_write_seconds(fs.client, fs.server)
    print(f"{name}: a write takes {usual:.2f} s, and {longest:.2f} s at a cut; "
          f"{fs.connections() - connections} reconnections", flush=True)


def main() -> None:
    if not os.environ.get("STOCK_LUSTRE"):
        print("lustre: skipped; set STOCK_LUSTRE")
        return
    with open_lab() as lab:
        fs = FileSystem(*lab.guests(server=machine("tcp"), client=machine("tcp")))
        report_stat(fs)
        fs.close()
    with open_lab() as lab:
        fs = FileSystem(*lab.guests(server=machine("tcp tcp"), client=machine("tcp")))
        report_cut("direct", fs)
        fs.close()
    with open_lab() as lab:
        server, router, client = lab.guests(server=machine("tcp2 tcp2"),
                                            router=machine("tcp1 tcp2"), client=machine("tcp1"))
        join(client, [router], server)
        fs = FileSystem(server, client)
        report_cut("routed", fs)
        fs.close()


if __name__ == "__main__":
    main()
