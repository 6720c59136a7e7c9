# SPDX-License-Identifier: GPL-2.0
"""How cost grows with peers, match entries and NIs; and an idle node's cost."""

from lab import Lab, Machine, Node, open_lab
from lab.cost import PUMP, busy_ns, load_pump, put_cost

MANY = 100_000
IDLE_PEERS = 10_000
IDLE_S = 130


def pair(lab: Lab) -> list[Node]:
    nodes = lab.guests(**{name: Machine("tcp", icount=True, memory_mb=2048) for name in "ab"})
    for node in nodes:
        load_pump(node)
    return nodes


def compare(what: str, few: int, many: int) -> None:
    print(f"| {what} | {few:,} | {many:,} | {many / few - 1:+.1%} |", flush=True)


def add_peers(node: Node, numbers: range) -> None:
    peers = "".join(f"- primary nid: 10.{i >> 16}.{i >> 8 & 255}.{i & 255}@tcp\n" for i in numbers)
    node.run("lnetctl import", f"peer:\n{peers}", timeout=1800)


def idle_share(node: Node) -> float:
    """Over two of the slowest timer's periods. Under icount, idle time passes as on the host."""
    before = busy_ns(node)
    node.run(f"sleep {IDLE_S}", timeout=10 * IDLE_S)
    return (busy_ns(node) - before) / (IDLE_S * 1e9)


def entries_and_peers(lab: Lab) -> None:
    a, b = nodes = pair(lab)
    b.write(PUMP, f"post {a.nid} 1")
    few = put_cost(nodes, a, b.nid, entries=1)
    b.write(PUMP, f"post {a.nid} {MANY - 1}", timeout=900)
    compare(f"1 and {MANY:,} match entries", few, put_cost(nodes, a, b.nid, entries=MANY))

    few = put_cost([a], a, b.nid)
    add_peers(a, range(IDLE_PEERS))
    idle = idle_share(a)
    add_peers(a, range(IDLE_PEERS, MANY))
    compare(f"1 and {MANY:,} peers, at the sender", few, put_cost([a], a, b.nid))
    print(f"An idle node with {IDLE_PEERS:,} peers is {idle:.4%} busy", flush=True)


def interfaces(lab: Lab) -> None:
    a, b = nodes = pair(lab)

    def cost_after_adding(numbers: range) -> int:
        a.ip(f"address add 198.18.0.{100 + i}/24 dev eth0 label eth0:{i}" for i in numbers)
        a.lnetctl("net add --net tcp --skip-mr-route-setup --if "
                  + ",".join(f"eth0:{i}" for i in numbers))
        b.lnetctl(f"discover --force {a.nid}")
        return put_cost(nodes, a, b.nid)

    compare("2 and 16 NIs", cost_after_adding(range(1)), cost_after_adding(range(1, 15)))


if __name__ == "__main__":
    print("| Instructions with | Few | Many | Change |\n|---|---|---|---|")
    for part in interfaces, entries_and_peers:
        with open_lab() as its_lab:
            part(its_lab)
