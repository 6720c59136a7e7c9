# SPDX-License-Identifier: GPL-2.0
"""Real Lustre: `stat` beside saturating writes, a cut rail, a slow rail, and a server that dies.

Needs STOCK_LUSTRE, built with servers. Times are taken in the client.
"""

import argparse
import os
import statistics
from dataclasses import replace

from lab import Lab, open_lab, wait_for
from lab.lustre import MOUNT, SLOW_S, FileSystem, machine
from lab.node import Node
from lab.routed import join

LINK = "tbf rate 32mbit burst 64k latency 50ms"
SLOW_LINK = "tbf rate 3200kbit burst 64k latency 50ms"
STREAM_MIB = 128
WRITES = 60
WRITE = "dd if=/dev/zero count=1 oflag=direct conv=notrunc"
TEN_IN_TURN = f"for n in {{1..10}}; do {WRITE} of={MOUNT}/data bs=48M; done"
TEN_AT_ONCE = f"{{ for n in {{1..10}}; do {WRITE} of={MOUNT}/data$n bs=12M & done; wait; }}"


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
    client.run(f"touch {MOUNT}/data{{1..10}}")
    for name, writes in ("in turn", TEN_IN_TURN), ("at once", TEN_AT_ONCE):
        connections = fs.connections()
        print(f"stat, during ten writes {name}: {stat_during(client, writes)}; "
              f"{fs.connections() - connections} reconnections", flush=True)


def report_cut(name: str, fs: FileSystem) -> None:
    connections = fs.connections()
    usual, longest = longest_write_seconds(fs.client, fs.server)
    print(f"{name}: a write takes {usual:.2f} s, and {longest:.2f} s at a cut; "
          f"{fs.connections() - connections} reconnections", flush=True)


def stream_rates(client: Node) -> list[float]:
    """MiB/s of a direct write, and then of a direct read."""
    def rate(command: str) -> float:
        seconds, = gaps(client.run(f"echo $EPOCHREALTIME; {command} bs={STREAM_MIB}M count=1; "
                                   "echo $EPOCHREALTIME", timeout=SLOW_S))
        return STREAM_MIB / seconds

    return [rate(f"dd if=/dev/zero of={MOUNT}/data oflag=direct conv=notrunc"),
            rate(f"dd if={MOUNT}/data of=/dev/null iflag=direct")]


def stat(lab: Lab) -> None:
    fs = FileSystem(*lab.guests(server=machine("tcp"), client=machine("tcp")))
    report_stat(fs)
    fs.close()


def cut(lab: Lab) -> None:
    fs = FileSystem(*lab.guests(server=machine("tcp tcp"), client=machine("tcp")))
    report_cut("direct", fs)
    fs.close()


def routed_cut(lab: Lab) -> None:
    server, router, client = lab.guests(server=machine("tcp2 tcp2"), router=machine("tcp1 tcp2"),
                                        client=machine("tcp1"))
    join(client, [router], server)
    fs = FileSystem(server, client)
    report_cut("routed", fs)
    fs.close()


def slow_rail(lab: Lab) -> None:
    nodes = lab.guests(server=machine("tcp tcp1"), client=machine("tcp tcp1"))
    fs = FileSystem(*nodes)
    for node in nodes:
        node.rails[0].shape(LINK)
        node.rails[1].shape(SLOW_LINK)
    both = stream_rates(fs.client)
    for node in nodes:
        node.lnetctl("net del --net tcp1")
    for name, with_slow, alone in zip(("write", "read"), both, stream_rates(fs.client)):
        print(f"slow rail, {name}: {with_slow:.2f} MiB/s, which is {with_slow / alone:.2f} of the "
              "sound rail's alone", flush=True)
    fs.close()


def seconds_to_fail_over(lab: Lab, stock: bool) -> float:
    """From a request to a server with no power, until the client looks for the server's partner."""
    kind, number = replace(machine("tcp"), stock=stock), int(stock)
    server, client = lab.guests(**{f"server{number}": kind, f"client{number}": kind})
    partner = f"{client.rails[0].address.rpartition('.')[0]}.200"
    FileSystem(server, client, f"{partner}@tcp")
    client.run(f"for n in {{1..20}}; do [ ! -e {MOUNT}/$n ]; done")
    lab.power_off(server)
    seconds, = gaps(client.run(f"""ip neigh flush to {partner}; echo $EPOCHREALTIME
        [ -e {MOUNT}/late ] &>/dev/null &
        until ip neigh show to {partner} | grep -q .; do sleep 0.1; done
        echo $EPOCHREALTIME""", timeout=SLOW_S))
    lab.power_off(client)
    return seconds


def failover(lab: Lab) -> None:
    for name in "ours", "stock":
        print(f"failover, {name}: the partner is dialled after "
              f"{seconds_to_fail_over(lab, name == 'stock'):.1f} s", flush=True)


def main() -> None:
    scenes = {scene.__name__: scene for scene in (stat, cut, routed_cut, slow_rail, failover)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=scenes)
    only = parser.parse_args().only
    if not os.environ.get("STOCK_LUSTRE"):
        print("lustre: skipped; set STOCK_LUSTRE")
        return
    for name in [only] if only else scenes:
        with open_lab() as lab:
            scenes[name](lab)


if __name__ == "__main__":
    main()
