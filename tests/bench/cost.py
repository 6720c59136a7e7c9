# SPDX-License-Identifier: GPL-2.0
"""Instructions for an acknowledged PUT, beside a bare socket and, with STOCK_LUSTRE, stock LNet."""

import argparse
from pathlib import Path

from lab import Lab, Machine, Node, open_lab, wait_for
from lab.cost import instructions, load_pump, put_cost, stacks, start_stack
from lab.image import CHECKOUT
from lab.routed import add_route

BARE_SOCKET = CHECKOUT / "build/user/bare-socket"
SMALL, MANY, BULK = "64 bytes, window 1", "64 bytes, window 64", "1 MiB, window 8"
CASES = ["loopback", SMALL, MANY, BULK, "a router alone, window 1"]
COLOURS = {"ours": "#0072b2", "stock": "#999999", "tuned stock": "#e69f00", "bare socket": "#000"}

Figures = dict[str, dict[str, int]]


def bare_socket(a: Node, b: Node, size: int, count: int) -> int:
    def exchange(times: int) -> None:
        answering = b.start(f"{BARE_SOCKET} {size} {times}")
        answering.wait_for_output("ready\n")
        a.run(f"{BARE_SOCKET} {size} {times} {b.rails[0].address}", timeout=900)
        answering.check()

    return instructions([a, b], exchange, count)


def measure(lab: Lab, stack: str, figures: Figures) -> None:
    stock = stack != "ours"
    a, b, far = nodes = lab.guests(a=Machine("tcp", icount=True, stock=stock),
                                   b=Machine("tcp tcp1", icount=True, stock=stock, memory_mb=2048),
                                   far=Machine("tcp1", stock=stock), configure=False)
    for node in nodes:
        start_stack(node, stack)
        load_pump(node)
    figures[stack] = dict(zip(CASES, [
        put_cost([a], a, "0@lo", 10000), put_cost([a, b], a, b.nid),
        put_cost([a, b], a, b.nid, 10000, window=64),
        put_cost([a, b], a, b.nid, 64, size=1 << 20, window=8)]))
    b.lnetctl("set routing 1")
    add_route(a, "tcp1", b)
    add_route(far, "tcp", b)
    wait_for(lambda: a.attempt(f"lnetctl ping {far.nid} --timeout 5").status == 0, timeout=400)
    figures[stack][CASES[-1]] = put_cost([b], a, far.nid, 1000)
    if not stock:
        figures["bare socket"] = {SMALL: bare_socket(a, b, 64, 2000),
                                  BULK: bare_socket(a, b, 1 << 20, 32)}


def plot(figures: Figures) -> str:
    """A group of bars for each case, as shares of its longest."""
    parts, y = [], 0
    for case in CASES:
        costs = {stack: figures[stack][case] for stack in COLOURS if case in figures.get(stack, {})}
        y += 24
        parts.append(f'<text x="10" y="{y}" font-weight="bold">{case}</text>')
        for stack, cost in costs.items():
            y += 16
            width = round(420 * cost / max(costs.values()))
            parts.append(f'<text x="10" y="{y}">{stack}</text><rect x="100" y="{y - 11}" '
                         f'width="{width}" height="13" fill="{COLOURS[stack]}"/>'
                         f'<text x="{106 + width}" y="{y}">{cost:,}</text>')
    return (f'<svg xmlns="http://www.w3.org/2000/svg" width="600" height="{y + 12}" '
            'font-family="sans-serif" font-size="12">\n'
            '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, help="where to write an SVG file")
    arguments = parser.parse_args()
    figures: Figures = {}
    for stack in stacks():
        with open_lab() as lab:
            measure(lab, stack, figures)
    print("| Instructions | " + " | ".join(figures) + " |\n" + "|---" * (len(figures) + 1) + "|")
    for case in CASES:
        cells = (f"{costs[case]:,}" if case in costs else "" for costs in figures.values())
        print(f"| {case} | " + " | ".join(cells) + " |")
    if arguments.plot:
        arguments.plot.write_text(plot(figures))


if __name__ == "__main__":
    main()
