# SPDX-License-Identifier: GPL-2.0
"""The remedies for congestion, alone and together; docs/benchmarks.md has the method.

    clients --+-- switch port, 8 Mbit/s -- near server
              +-- router, 8 Mbit/s ------- far server
"""

import argparse
import math
import re
import signal
import time
from pathlib import Path

from lab import Machine, Node, Run, open_lab, side_by_side, wait_for

LINK_BYTES = 1_000_000
SIZE = 4096
OUTSTANDING = 512
OVERLOAD = 10
RESERVED_TOS = 16
SETTLE_S, MEASURE_S = 3, 7
# Overtaking, windows, the reserved connection, and the load's own options. Connections stay open,
# so the cases that open another come last.
REMEDIES = {"none": (0, 0, 0, ""), "overtaking": (1, 0, 0, ""), "windows": (0, 1, 0, ""),
            "both": (1, 1, 0, ""), "reserved": (0, 0, 1, ""), "all": (1, 1, 1, ""),
            "all-expedited": (1, 1, 1, "--expedite")}
COLUMNS = ["Path", "Clients", "Remedy", "Ping p99, ms", "Request p90, ms", "Link used, %",
           "Fairness", "Connections", "Least health"]

Figures = dict[tuple[str, int, str], list[float]]


def bottleneck(port: str) -> str:
    """A deep first-in first-out queue, and a shorter way for one type of service.

    ARP goes that way too, or a host that happens to check its neighbour is cut off altogether.
    """
    return f"""qdisc add dev {port} root handle 1: tbf rate {LINK_BYTES}bps burst 10k limit 1m
        qdisc add dev {port} parent 1: handle 2: prio bands 2 priomap{" 1" * 16}
        filter add dev {port} parent 2: protocol ip u32 match ip tos {RESERVED_TOS} 0xfc flowid 2:1
        filter add dev {port} parent 2: protocol arp u32 match u32 0 0 flowid 2:1
        """.strip() + "\n"


def connect(clients: list[Node], near: Node, router: Node, far: Node) -> None:
    nodes = [*clients, near, router, far]
    near.guest.ip(f"link set {rail.port} mtu 9000" for node in nodes for rail in node.rails)

    def configure(node: Node) -> None:
        node.ip(f"link set {rail.interface} mtu 9000" for rail in node.rails)
        node.lnetctl("lnet configure --private")
        for rail in node.rails:
            node.lnetctl(f"net add --net {rail.net} --if {rail.interface} --skip-mr-route-setup "
                         f"--reserved-tos {RESERVED_TOS}")

    side_by_side(configure, nodes)
    router.lnetctl("set routing 1")
    router.lnetctl("set small_buffers 32")
    far.lnetctl(f"route add --net tcp --gateway {router.nids[1]}")
    side_by_side(lambda node: node.lnetctl(f"route add --net tcp1 --gateway {router.nid}"), clients)
    near.guest.run("tc -batch -", bottleneck(near.rails[0].port))
    router.run("tc -batch -", bottleneck(router.rails[1].interface))
    for server in near, far:
        server.serve("--portal 40,41 --buffers 1")


def use(remedy: str, clients: list[Node], others: list[Node]) -> None:
    overtaking, windows, reserved, _ = REMEDIES[remedy]
    settings = (f"global: {{overtaking: {overtaking}, receiver_windows: {windows}, "
                f"reserved_connection: {reserved}, window_portals: 40}}\n")
    side_by_side(lambda node: node.lnetctl("import -", settings), others + clients)
    nids = " ".join(node.nid for node in others)
    side_by_side(lambda node: node.lnetctl(f"discover {nids}"), clients)


def start_load(clients: list[Node], server: Node, options: str) -> list[Run]:
    """The first client is not paced, so that it can fill the link when it is left alone."""
    pause_ms = 1000 * len(clients) * SIZE / (OVERLOAD * LINK_BYTES)
    options += f" --size {SIZE} --window {OUTSTANDING // len(clients)} --no-check --no-report"
    runs = [client.start_traffic(server, f"{options} --pause {pause_ms if index else 0}")
            for index, client in enumerate(clients)]
    wait_for(lambda: all(run.seconds >= SETTLE_S for run in runs), timeout=300)
    return runs


def progress(run: Run) -> tuple[int, int]:
    second, completed = re.findall(r"(\d+)s: sent \d+, completed (\d+)", run.job.stderr)[-1]
    return int(second), int(completed)


def least_health(nodes: list[Node]) -> int:
    values: list[int] = []

    def read(node: Node) -> None:
        nis = {**node.local_nis(), **node.peer_nis()}
        values.extend(ni["health stats"]["health value"] for nid, ni in nis.items()
                      if nid != "0@lo")

    side_by_side(read, nodes)
    return min(values)


def measure(clients: list[Node], hop: Node, server: Node, options: str) -> list[float]:
    runs = start_load(clients, server, options)
    before = [progress(run) for run in runs]
    pings = clients[0].start_traffic(server, "--portal 41 --size 64 --window 8 --pause 30 --quiet "
                                     f"--expedite --no-report --count {MEASURE_S * 1000 // 30}")
    time.sleep(MEASURE_S)
    rates = [(now[1] - then[1]) / (now[0] - then[0])
             for now, then in zip(map(progress, runs), before)]
    sockets = clients[0].run(f"ss -Htn state established dst {hop.rails[0].address}")
    ping = pings.stop().check(300)
    for run in runs:
        run.stop()
    slowest = max(run.check(300)["latency_us"]["p90"] for run in runs)
    return [ping["latency_us"]["p99"] / 1000, slowest / 1000, 100 * sum(rates) * SIZE / LINK_BYTES,
            sum(rates) ** 2 / (len(rates) * sum(rate ** 2 for rate in rates)),
            len(sockets.splitlines()), least_health(list({*clients, hop, server}))]


def takeover_s(clients: list[Node], server: Node) -> float:
    """From killing all but one client, to the start of a second in which it has 90% of the link."""
    last, *others = start_load(clients, server, "")
    for run in others:
        run.job.signal(signal.SIGKILL)
    killed = time.monotonic()
    samples = []
    while not samples or samples[-1][0] < 6:
        samples.append((time.monotonic() - killed, clients[0].statistics()["send_count"]))
        time.sleep(0.1)
    last.stop().check()
    for index, (start, sent) in enumerate(samples):
        end, sent_by_then = next((later for later in samples[index:] if later[0] >= start + 1),
                                 (math.inf, sent))
        if (sent_by_then - sent) * SIZE / (end - start) >= 0.9 * LINK_BYTES:
            return start
    return math.inf


def plot(figures: Figures) -> str:
    """Ping latency on a logarithmic axis: a row for each path and remedy, a dot for each crowd."""
    rows = sorted({(path, remedy) for path, _, remedy in figures},
                  key=lambda row: (row[0], list(REMEDIES).index(row[1])))
    colours = dict(zip(sorted({key[1] for key in figures}), ("#56b4e9", "#e69f00", "#000000")))
    height = 20 * len(rows) + 60

    def x(ms: float) -> int:
        return round(170 + 110 * math.log10(max(ms, 1)))

    parts = [f'<rect width="640" height="{height}" fill="white"/>',
             '<text x="10" y="16">Ping p99, ms</text>']
    for ms in 1, 10, 100, 1000, 10000:
        parts.append(f'<path d="M{x(ms)} 26V{height - 24}" stroke="#ccc"/>'
                     f'<text x="{x(ms)}" y="{height - 8}" text-anchor="middle">{ms}</text>')
    for index, (count, colour) in enumerate(colours.items()):
        parts.append(f'<text x="{170 + 110 * index}" y="16" fill="{colour}">● {count} '
                     f'client{"s" * (count > 1)}</text>')
    for index, (path, remedy) in enumerate(rows):
        parts.append(f'<text x="10" y="{44 + 20 * index}">{path}, {remedy}</text>')
    for (path, count, remedy), values in figures.items():
        parts.append(f'<circle cx="{x(values[0])}" cy="{40 + 20 * rows.index((path, remedy))}" '
                     f'r="5" fill="{colours[count]}" opacity="0.8"/>')
    return (f'<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{height}" '
            'font-family="sans-serif" font-size="12">\n' + "\n".join(parts) + "\n</svg>\n")


def row(key: tuple[str, int, str], values: list[float]) -> str:
    cells = [f"{value:.{digits}f}" for value, digits in zip(values, (0, 0, 0, 3, 0, 0))]
    return "| " + " | ".join([*map(str, key), *cells]) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, nargs="+", default=[1, 8, 64])
    parser.add_argument("--remedies", nargs="+", choices=REMEDIES, default=list(REMEDIES))
    parser.add_argument("--plot", type=Path, help="where to write an SVG file")
    arguments = parser.parse_args()
    figures: Figures = {}
    with open_lab(shared=Machine(memory_mb=2048)) as lab:
        lab.guest.set_parameter("lnet", "reserved_connection", 0)
        names = {f"c{index}": "tcp" for index in range(max(arguments.clients))}
        *clients, near, router, far = lab.nodes(configure=False, **names, near="tcp",
                                                router="tcp tcp1", far="tcp1")
        connect(clients, near, router, far)
        print("| " + " | ".join(COLUMNS) + " |\n" + "|---" * len(COLUMNS) + "|")
        for remedy in arguments.remedies:
            use(remedy, clients, [near, router, far])
            for path, hop, server in ("direct", near, near), ("routed", router, far):
                for count in arguments.clients:
                    key = path, count, remedy
                    figures[key] = measure(clients[:count], hop, server, REMEDIES[remedy][3])
                    print(row(key, figures[key]), flush=True)
                if remedy in ("both", "all"):
                    print(f"{path}, {remedy}: the last client has the link after "
                          f"{takeover_s(clients, server):.1f} s", flush=True)
    if arguments.plot:
        arguments.plot.write_text(plot(figures))


if __name__ == "__main__":
    main()
