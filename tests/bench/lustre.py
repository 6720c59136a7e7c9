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

LINK = "tbf rate 16mbit burst 64k latency 50ms"
STATS = 12
WRITES = 60


def gaps(stamps: str) -> list[float]:
    times = [float(stamp) for stamp in stamps.split()]
    return [later - earlier for earlier, later in zip(times, times[1:])]


def stat_seconds(client: Node) -> float:
    """Each name is new, so each costs a request to the MDT."""
    names = f"{MOUNT}/{os.urandom(4).hex()}-{{0..{STATS}}}"
    stamps = client.run(f"for f in {names}; do [ ! -e $f ]; echo $EPOCHREALTIME; done",
                        timeout=SLOW_S)
    return statistics.median(gaps(stamps))


def stat_seconds_during_write(client: Node) -> float:
    before = sum(client.sent())
    write = client.start(f"while [ ! -e /run/enough ]; do dd if=/dev/zero of={MOUNT}/data bs=16M "
                         "count=1 oflag=direct conv=notrunc; done; rm /run/enough")
    wait_for(lambda: sum(client.sent()) > before + (2 << 20), "the write to fill the link")
    seconds = stat_seconds(client)
    client.write("/run/enough", "")
    write.check(SLOW_S)
    return seconds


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
        server, client = lab.guests(server=machine("tcp tcp"), client=machine("tcp"))
        fs = FileSystem(server, client)
        client.rails[0].shape(LINK)
        print(f"stat, idle: {stat_seconds(client):.3f} s", flush=True)
        print(f"stat, during a write: {stat_seconds_during_write(client):.3f} s", flush=True)
        for node in client, server:
            node.lnetctl("udsp add --portal mdt --expedite")
        print(f"stat, expedited: {stat_seconds_during_write(client):.3f} s", flush=True)
        client.rails[0].mend()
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
