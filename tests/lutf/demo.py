# SPDX-License-Identifier: GPL-2.0
"""`make demo`: real commands on real kernels, and the traffic that follows them."""

import sys
import time
from collections.abc import Callable
from functools import cache

from lab import Job, Lab, Node, Run, open_lab, wait_for
from lab.routed import join

SCENES: dict[str, Callable[[Lab], None]] = {}


def scene(play: Callable[[Lab], None]) -> Callable[[Lab], None]:
    SCENES[play.__name__] = play
    return play


def say(text: str) -> None:
    print(f"\n## {text}", flush=True)


def echo(job: Job, shown: int = 0, until: Callable[[], object] = lambda: False) -> int:
    """Prints a job's live lines as they come, until it ends or `until` holds; counts them."""
    while True:
        last = not job.running or until()
        for line in job.stderr.split("\n")[shown:-1]:
            print(line, flush=True)
            shown += 1
        if last:
            return shown
        time.sleep(0.1)


def show(node: Node, command: str) -> None:
    job = node.start(command)
    print(job.label, flush=True)
    echo(job)
    print(job.check().stdout, end="", flush=True)


def summarise(run: Run, *keys: str) -> None:
    summary = run.check()
    for key in keys:
        print(f"    {key}: {summary[key]}")


@cache
def two_rails(lab: Lab) -> list[Node]:
    say("Two guests boot, joined by two Ethernet rails.")
    nodes = lab.guests(client="tcp tcp1", server="tcp tcp1", configure=False)
    for node in nodes:
        node.guest.unload()
        show(node, "modprobe lnet")
        show(node, "lnetctl lnet configure")
        for rail in node.rails:
            show(node, f"lnetctl net add --net {rail.net} --if {rail.interface}")
    client, server = nodes
    show(client, f"lnetctl discover {server.nid}")
    print(server.serve().job.label)
    return nodes


@scene
def steer(lab: Lab) -> None:
    client, server = two_rails(lab)

    def send() -> None:
        run = Run(client, server.nid, "--size 64k --duration 3.2")
        print(run.job.label, flush=True)
        echo(run.job)
        summarise(run, "completed", "failed", "rails")

    say("With no rule, the rails share the load.")
    send()
    say("A rule prefers tcp1, and the traffic moves there.")
    show(client, "lnetctl udsp add --src tcp1 --priority 0")
    show(client, "lnetctl udsp show")
    send()
    show(client, "lnetctl udsp del --idx 0")


@scene
def cut(lab: Lab) -> None:
    client, server = two_rails(lab)
    rail, nid = server.rails[1], client.nids[1]

    say("A cable is about to fail silently, with its carrier up.")
    monitor = client.start("lnetctl monitor")
    run = Run(client, server.nid, "--pause 2 --duration 0")
    print(run.job.label, flush=True)
    shown = echo(run.job, until=lambda: run.seconds >= 2)
    rail.cut()
    say(f"The cable of {rail.nid} is cut.")
    shown = echo(run.job, shown, lambda: run.seconds >= 6)
    rail.mend()
    say("It is mended.")
    shown = echo(run.job, shown, lambda: run.shares.get(nid, 0) > 0.4 or run.seconds >= 60)
    wait_for(lambda: run.shares.get(nid), "the rail to return", timeout=5)
    echo(run.stop().job, shown)
    summarise(run, "sent", "failed", "stall_s", "receiver")
    print(monitor.label, monitor.interrupt().stdout, sep="\n", end="")


@scene
def slow(lab: Lab) -> None:
    client, server = two_rails(lab)
    rail = client.rails[1]

    say("A cable is about to slow to a crawl. It still works, so no path fails.")
    run = Run(client, server.nid, "--size 64k --pause 10 --duration 0")
    print(run.job.label, flush=True)
    shown = echo(run.job, until=lambda: run.seconds >= 2)
    rail.shape("netem rate 2mbit")
    say(f"The cable of {rail.nid} now carries 2 Mbit/s, and the traffic leaves it.")
    shown = echo(run.job, shown, lambda: run.seconds >= 7)
    echo(run.stop().job, shown)
    summarise(run, "sent", "failed")

    say("One command names it.")
    doctor = client.attempt("lnetctl doctor")
    print(doctor.label, doctor.stdout, sep="\n", end="", flush=True)
    if not any(one["code"] == "slow" and rail.nid in one["parts"]
               for one in (doctor.yaml() or {}).get("findings", [])):
        sys.exit("It has not.")
    rail.mend()


@scene
def route(lab: Lab) -> None:
    say("A client reaches a server's two interfaces through either of two routers.")
    client, one, two, server = lab.nodes(client="tcp", one="tcp tcp1", two="tcp tcp1",
                                         server="tcp1 tcp1")
    join(client, [one, two], server)
    show(client, "lnetctl route show")
    print(server.serve().job.label)

    monitor = client.start("lnetctl monitor")
    run = Run(client, server.nid, "--pause 5 --duration 0")
    print(run.job.label, flush=True)
    shown = echo(run.job, until=lambda: run.seconds >= 2)
    server.rails[1].cut()
    say(f"The cable of {server.nids[1]}, which the client cannot see, is cut.")
    shown = echo(run.job, shown, lambda: run.seconds >= 5)
    for rail in one.rails:
        rail.cut()
    say(f"The router {one.nid} dies too.")
    shown = echo(run.job, shown, lambda: run.seconds >= 9)
    echo(run.stop().job, shown)
    summarise(run, "sent", "failed", "stall_s", "receiver")
    show(client, "lnetctl route show -v")
    print(monitor.label, monitor.interrupt().stdout, sep="\n", end="")


def main(names: list[str]) -> None:
    if unknown := set(names) - set(SCENES):
        sys.exit(f"There is no scene {', '.join(unknown)}; there are {', '.join(SCENES)}.")
    with open_lab() as lab:
        for name in names or SCENES:
            SCENES[name](lab)


if __name__ == "__main__":
    main(sys.argv[1:])
