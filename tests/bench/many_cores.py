# SPDX-License-Identifier: GPL-2.0
"""Which locks a node's peers share, and on which CPUs it receives, with 16 CPUs on 4 nodes."""

import re
from collections import Counter

from lab import Guest, Machine, Node, open_lab
from lab.routed import join

CPUS, NODES, PEERS, COUNT = 16, 4, 8, 30
TRACING = "/sys/kernel/debug/tracing"


def trace(guest: Guest, event: str, flows: list[tuple[Node, Node]], options: str) -> str:
    guest.write(f"{TRACING}/trace", "\n")
    guest.write(f"{TRACING}/events/kprobes/{event}/enable", "1")
    for run in [sender.start_traffic(to, f"{options} --no-report") for sender, to in flows]:
        run.check(600)
    guest.write(f"{TRACING}/events/kprobes/{event}/enable", "0")
    return guest.run(f"cat {TRACING}/trace", timeout=600)


def busy_locks(guest: Guest, flow: tuple[Node, Node]) -> dict[str, str]:
    """Those that are taken for every other message at least, each with a function that takes it."""
    options = f"--size 16k --window 2 --count {COUNT}"
    flow[0].traffic(flow[1], options)
    taken = re.findall(r"lock=(\w+) by=([\w.]+)\+\S+ \[(?:lnet|ksocklnd)\]",
                       trace(guest, "lock", [flow], options))
    counts = Counter(lock for lock, _ in taken)
    return {lock: function for lock, function in taken if counts[lock] >= COUNT / 2}


def show_locks(guest: Guest, role: str, flows: list[tuple[Node, Node]]) -> None:
    each = [busy_locks(guest, flow) for flow in flows]
    names = {lock: function for locks in each for lock, function in locks.items()}
    users = Counter(lock for locks in each for lock in locks)
    shared: dict[str, list[int]] = {}
    for lock, count in users.most_common():
        if count > 1:
            shared.setdefault(names[lock], []).append(count)
    print(f"A {role}: {len(users)} locks. Those that several of its {len(flows)} flows take, "
          f"and how many do: {shared}", flush=True)


def show_cpus(guest: Guest, what: str, flows: list[tuple[Node, Node]]) -> None:
    text = trace(guest, "read", flows, "--size 256k --window 8 --count 64 --no-check")
    reads = Counter(map(int, re.findall(r"\[(\d+)\].* read:", text)))
    print(f"Reads of bulk from {what}, by CPU: {[reads[cpu] for cpu in range(CPUS)]}", flush=True)


def show_rdma_cpus() -> None:
    with open_lab() as lab:
        big = Machine("o2ib", cpus=CPUS, numa=NODES, memory_mb=4096)
        hub, peer = lab.guests(hub=big, peer="o2ib", configure=False)
        for node in hub, peer:
            node.run("lnetctl lnet configure; lnetctl net add --net o2ib --if eth0 "
                     "--conns-per-peer 4")
        hub.serve("--buffers 16")
        hub.guest.write(f"{TRACING}/kprobe_events", "p:read o2ib_receive_open\n")
        show_cpus(hub.guest, "one peer over RDMA", [(peer, hub)])


def show_tcp() -> None:
    with open_lab(shared=Machine(cpus=CPUS, numa=NODES, memory_mb=4096)) as lab:
        guest = lab.guest
        guest.set_parameter("ksocklnd", "conns_per_peer", 4)
        hub, *others = lab.nodes(hub="tcp tcp1", **{f"n{i}": "tcp" for i in range(PEERS)},
                                 **{f"f{i}": "tcp1" for i in range(PEERS)})
        near, far = others[:PEERS], others[PEERS:]
        for node in hub, *others:
            node.lnetctl("set window_portals 40")
            node.serve("--buffers 16")
        for client, server in zip(near, far):
            join(client, [hub], server)
        guest.write(f"{TRACING}/kprobe_events", "p:lock _raw_spin_lock lock=%di by=$stack0:symbol\n"
                                                "p:read socklnd_socket_read_iter\n")
        show_locks(guest, "sender", [(hub, peer) for peer in near])
        show_locks(guest, "receiver", [(peer, hub) for peer in near])
        show_locks(guest, "router", list(zip(near, far)))
        show_cpus(guest, "one peer", [(near[0], hub)])
        show_cpus(guest, f"{PEERS} peers", [(peer, hub) for peer in near])


if __name__ == "__main__":
    show_tcp()
    show_rdma_cpus()
