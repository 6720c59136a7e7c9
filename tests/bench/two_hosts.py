#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Measures rates and failover between two hosts whose LNet is running, and prints a report.

It needs only Python and a root login without a password. See docs/hardware.md.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

# For `lnetctl traffic run`, and for `lst add_test`, whose "ping" is a small request and its reply.
CASES = {"Small, 1 at a time": ("--size 64 --window 1", "--concurrency 1 ping"),
         "Small, 64 at a time": ("--size 64 --window 64", "--concurrency 64 ping"),
         "Write 1 MiB, 16 at a time": ("--size 1M --window 16 --no-check",
                                       "--concurrency 16 brw write size=1M"),
         "Read 1 MiB, 16 at a time": ("--op get --size 1M --window 16 --no-check",
                                      "--concurrency 16 brw read size=1M")}
FACTS = {"Kernel": "uname -r", "CPUs": "nproc",
         "NUMA nodes": "ls -d /sys/devices/system/node/node[0-9]* | wc -l",
         "LNet": "cat /sys/module/lnet/version",
         "RDMA devices": "ls /sys/class/infiniband"}


class Refused(Exception):
    pass


class Host:
    def __init__(self, shell: str, name: str) -> None:
        self.name = name
        self._login = [*shlex.split(shell), name]
        self.nids = [nid for nid in re.findall(r"nid: (\S+)", self.run("lnetctl net show"))
                     if nid != "0@lo"]
        if not self.nids:
            raise Refused(f"{name} has no net")

    def attempt(self, command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([*self._login, command], stdin=subprocess.DEVNULL, text=True,
                              capture_output=True, check=False)

    def run(self, command: str) -> str:
        done = self.attempt(command)
        if done.returncode:
            raise Refused(f"{self.name}: {done.stderr.strip() or command + ' failed'}")
        return done.stdout

    def can(self, command: str) -> bool:
        return not self.attempt(command).returncode


@contextmanager
def serving(server: Host, longest_s: int) -> Iterator[None]:
    """It also ends by itself, should this program be killed."""
    pid = server.run(f"""log=$(mktemp)
        setsid lnetctl traffic serve --buffers 64 --duration {longest_s} </dev/null >$log 2>&1 &
        until grep -q ready $log; do
            kill -0 $! 2>/dev/null || {{ cat $log >&2; rm $log; exit 1; }}
            sleep 0.2
        done
        rm $log; echo $!""").strip()
    try:
        yield
    finally:
        server.attempt(f"kill {pid}")


def traffic(client: Host, server: Host, options: str, meanwhile: str = "true") -> Any:
    done = client.attempt(f"""lnetctl --json traffic run --quiet --to {server.nids[0]} {options} &
        run=$!; ({meanwhile}) >&2 || {{ kill $run; exit 2; }}; wait $run""")
    if done.returncode > 1 or not done.stdout.strip():
        raise Refused(f"{client.name}: {done.stderr.strip()}")
    return json.loads(done.stdout)["traffic"]


@contextmanager
def selftest_loaded(host: Host) -> Iterator[None]:
    was_loaded = host.can("test -d /sys/module/lnet_selftest")
    host.run("modprobe lnet_selftest")
    try:
        yield
    finally:
        if not was_loaded:
            host.attempt("rmmod lnet_selftest")


def selftest(client: Host, server: Host, test: str, seconds: int) -> str:
    shown = client.run(f"""set -e; export LST_SESSION=$$
        lst new_session --timeout {seconds + 600} two_hosts; trap 'lst end_session' EXIT
        lst add_group near {client.nids[0]}; lst add_group far {server.nids[0]}
        lst add_batch all; lst add_test --batch all --from near --to far {test}
        lst run all; lst stat --mbs --delay {seconds} --count 1 far; lst stop all""")
    figures = re.findall(r"\[[RW]\] Avg: *([\d.]+) *(\S+)", shown)
    unit = "MB/s" if "brw" in test else "RPC/s"
    rates = [float(value) for value, its in figures if its == unit]
    if not rates:
        raise Refused(f"lst printed no rate:\n{shown}")
    return f"{max(rates):,.0f} {unit}"


def rate_of(summary: Any, bulk: bool) -> str:
    text = f"{summary['MB_per_s']:,.0f} MB/s" if bulk else \
        f"{summary['messages_per_s']:,.0f} PUTs/s, median {summary['latency_us']['p50']} µs"
    return text + (f"; **{summary['failed']} failed**" if summary["failed"] else "")


def table(*rows: list[str]) -> None:
    for row in rows[0], ["---"] * len(rows[0]), *rows[1:]:
        print("| " + " | ".join(row) + " |")
    print(flush=True)


def failover(client: Host, server: Host, cut: str, mend: str, seconds: int) -> None:
    """One remote shell does both, so that a lost login does not leave the rail cut."""
    outage = f"""trap '' HUP PIPE; sleep {seconds}; ({cut}) && sleep {seconds}; status=$?
                 ({mend}) && exit $status"""
    rows = [["Across an outage", "Longest stall, s", "Slowest, s", "Failed", "Doubled"]]
    for name, options in ("4 KiB", "--size 4k"), ("1 MiB", "--size 1M"):
        summary = traffic(client, server, f"{options} --duration {5 * seconds}", outage)
        rows.append([name, *map(str, (summary["stall_s"], summary["worst_s"], summary["failed"],
                                      summary.get("receiver", {}).get("duplicated", "unknown")))])
    table(*rows)


def report(given: argparse.Namespace) -> None:
    client, server = hosts = [Host(given.shell, name) for name in (given.client, given.server)]
    ours = all(host.can("lnetctl traffic run --help | grep -q -e --no-check") for host in hosts)
    has_lst = all(host.can("command -v lst && modprobe -n lnet_selftest") for host in hosts)
    if not ours and (given.cut or not has_lst):
        raise Refused("both hosts must run this LNet, or for rates alone have lst")

    table(["", "Client", "Server"], ["NIDs", *(" ".join(host.nids) for host in hosts)],
          *([name, *(" ".join(host.attempt(command).stdout.split()) or "none" for host in hosts)]
            for name, command in FACTS.items()))
    with ExitStack() as stack:
        if ours:
            stack.enter_context(serving(server, 30 * given.seconds + 600))
        for host in hosts if has_lst else []:
            stack.enter_context(selftest_loaded(host))
        table(["Rate", "lnetctl traffic", "lnet_selftest"], *(
            [name,
             rate_of(traffic(client, server, f"{options} --duration {given.seconds}"),
                     "1M" in options) if ours else "not installed",
             selftest(client, server, test, given.seconds) if has_lst else "not installed"]
            for name, (options, test) in CASES.items()))
        if given.cut:
            failover(client, server, given.cut, given.mend, given.seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("client", nargs="?")
    parser.add_argument("server", nargs="?")
    parser.add_argument("--shell", default="ssh -o BatchMode=yes", help="how to log in")
    parser.add_argument("--seconds", type=int, default=10, help="for each figure, and the outage")
    parser.add_argument("--cut", help="a command for the client that cuts one of its rails")
    parser.add_argument("--mend", help="and one that mends it")
    given = parser.parse_args()
    if not given.client:
        print("two_hosts: skipped; name a client and a server")
        return
    if not given.server or given.seconds < 1 or bool(given.cut) != bool(given.mend):
        parser.error("give two hosts, at least one second, and --cut together with --mend")
    try:
        report(given)
    except (Refused, OSError) as trouble:
        sys.exit(f"two_hosts: {trouble}")


if __name__ == "__main__":
    main()
