# SPDX-License-Identifier: GPL-2.0
"""Counting a guest's instructions, under a load that runs on stock LNet too."""

import re
import shutil
from collections.abc import Callable, Sequence
from statistics import median

from .image import CHECKOUT, output_of, stock_tree
from .node import Node

PUMP = "/sys/kernel/debug/lnet_pump"


def busy_ns(node: Node) -> int:
    """With icount, a nanosecond that is not idle is an instruction."""
    timers = node.read("/proc/timer_list")
    now, idle, iowait = (int(re.findall(rf"{name}\s*(\d+) nsecs", timers)[0])
                         for name in ("now at", r"\.idle_sleeptime\s*:", r"\.iowait_sleeptime\s*:"))
    return now - idle - iowait


def instructions(nodes: Sequence[Node], repeat: Callable[[int], object], count: int) -> int:
    """Of all the nodes, for one of `repeat`'s operations, less its own. A median of three."""
    def spend(times: int) -> int:
        before = sum(map(busy_ns, nodes))
        repeat(times)
        return sum(map(busy_ns, nodes)) - before

    repeat(count // 4)
    return round(median((spend(count + 1) - spend(1)) / count for _ in range(3)))


def load_pump(node: Node) -> None:
    """Builds tests/bench/pump for the node's LNet, ours or stock's, and loads it."""
    image = node.guest.image
    folder = image.stage / "pump"
    if not folder.exists():
        shutil.copytree(CHECKOUT / "tests/bench/pump", folder)
        (folder / "Kbuild").write_text("obj-m := lnet_pump.o\nlnet_pump-y := pump.o hog.o\n"
                                       f"ccflags-y := -std=gnu11 -I{CHECKOUT}/include\n")
        exporter = image.stock or CHECKOUT / "build" / image.kernel.release
        output_of("env", "-u", "MAKEFLAGS", CHECKOUT / "tests/lutf/lab/kernel/with",
                  image.kernel.name, "make", "-sC", image.kernel.root / "build", f"M={folder}",
                  f"MO={folder}", f"KBUILD_EXTRA_SYMBOLS={exporter}/Module.symvers",
                  "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules")
    node.run(f"insmod {folder}/lnet_pump.ko")


def put(node: Node, nid: str, count: int, size: int = 64, window: int = 1,
        entries: int = 0) -> tuple[float, float]:
    """Nanoseconds a PUT: in all, and inside LNet's calls. Every one must be acknowledged."""
    node.write(PUMP, f"put {nid} {size} {window} {count} {entries}", timeout=900)
    elapsed, in_calls = map(int, node.read(PUMP).split())
    return elapsed / count, in_calls / count


def put_cost(nodes: Sequence[Node], sender: Node, nid: str, count: int = 2000, **how: int) -> int:
    return instructions(nodes, lambda times: put(sender, nid, times, **how), count)


def stacks() -> list[str]:
    return ["ours", "stock", "tuned stock"] if stock_tree() else ["ours"]


def start_stack(node: Node, stack: str) -> None:
    """By default stock has few credits, logs much, and copies everything in a virtual machine."""
    tuned = stack == "tuned stock"
    if tuned:
        node.run("rmmod ksocklnd; modprobe ksocklnd peer_credits=128 credits=1024")
        node.write("/sys/module/libcfs/parameters/libcfs_debug", "0")
    node.configure()
    if tuned:
        node.write("/sys/module/ksocklnd/parameters/zc_min_payload", "16384")
