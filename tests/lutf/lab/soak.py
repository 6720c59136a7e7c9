# SPDX-License-Identifier: GPL-2.0
"""Checked traffic through seeded, random trouble; docs/reliability.md says what is demanded.

    c0, c1 == tcp == r0, r1 == tcp1 == s0, s1        clients and servers have two rails
"""

import argparse
import random
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from .errors import LabError, wait_for
from .node import Node
from .rail import Rail
from .routed import add_route, health, routes
from .topology import Lab, open_lab, side_by_side
from .traffic import Run

FLOW = "--op put,get,put-noack --size 0,64,1000,4097,40k --offset 0,7 --window 4 --pause 100"
SERVER = "--buffers 4"
FAILSLAB = "/sys/kernel/debug/failslab"
RULES = ["--src {nid} --priority 0", "--dst {other} --priority 0", "--src {nid} --dst {other}",
         "--portal 40 --expedite"]

Trouble = Callable[[], AbstractContextManager[None]]


def check_undamaged(run: Run) -> Any:
    """For when what is missing cannot be told: a restarted server forgets its counts, say."""
    summary = run.result()
    if summary["corrupt"] or summary["receiver"]["corrupt"] or summary["receiver"]["duplicated"]:
        raise LabError(repr(run.job))
    return summary


class Soak:
    """Each trouble is a context manager, which mends it on leaving."""

    def __init__(self, lab: Lab, seed: int) -> None:
        self.lab = lab
        self.random = random.Random(seed)
        self.nodes = lab.nodes(c0="tcp tcp", c1="tcp tcp", s0="tcp1 tcp1", s1="tcp1 tcp1",
                               r0="tcp tcp1", r1="tcp tcp1")
        self.ends, self.routers = self.nodes[:4], self.nodes[4:]
        c0, c1, s0, s1 = self.ends
        self.flows = [(c0, s0), (c1, s1), (s1, c0), (c0, c1)]
        if lab.session.kernel.debug:
            self.aim_failslab()
        side_by_side(self.prepare, self.nodes)
        self.servers = {end: end.serve(SERVER) for end in self.ends}

    def prepare(self, node: Node) -> None:
        """Shorter timers, so that what hostile trouble strands ends soon."""
        node.lnetctl("import -", "global: {transaction_timeout: 40, router_ping_timeout: 10, "
                                 "max_recovery_ping_interval: 2, window_portals: 40}")
        if node in self.routers:
            node.lnetctl("set routing 1")
        else:
            add_route(node, self.far_net(node), *self.routers)

    def far_net(self, end: Node) -> str:
        return "tcp1" if end.rails[0].net == "tcp" else "tcp"

    def any_rail(self) -> Rail:
        return self.random.choice([rail for node in self.nodes for rail in node.rails])

    def dwell(self) -> None:
        time.sleep(self.random.uniform(0.2, 3))

    @contextmanager
    def cut(self) -> Iterator[None]:
        rail = self.any_rail()
        self.random.choice([rail.cut, rail.cut_outbound])()
        yield
        rail.mend()

    @contextmanager
    def flap(self) -> Iterator[None]:
        rail = self.any_rail()
        for up in False, True, False:
            rail.set_carrier(up)
            time.sleep(self.random.uniform(0, 0.5))
        yield
        rail.set_carrier(True)

    @contextmanager
    def router_restart(self) -> Iterator[None]:
        router = self.random.choice(self.routers)
        router.lnetctl("lnet unconfigure")
        yield
        router.configure()
        self.prepare(router)

    @contextmanager
    def server_restart(self) -> Iterator[None]:
        """Of the one end that only receives."""
        server = self.flows[0][1]
        self.servers[server].stop()
        wait_for(lambda: server.attempt("lnetctl lnet unconfigure").status == 0)
        yield
        server.configure()
        self.prepare(server)
        self.servers[server] = server.serve(SERVER)

    @contextmanager
    def rule(self) -> Iterator[None]:
        node, other = self.random.choice(self.flows)
        node.lnetctl("udsp add " + self.random.choice(RULES).format(
            nid=self.random.choice(node.nids), other=self.random.choice(other.nids)))
        yield
        node.lnetctl("udsp del --all")

    @contextmanager
    def route_deleted(self) -> Iterator[None]:
        end = self.random.choice(self.ends)
        route = f"--net {self.far_net(end)} --gateway {self.random.choice(routes(end))['gateway']}"
        end.lnetctl(f"route del {route}")
        yield
        end.lnetctl(f"route add {route}")

    @contextmanager
    def ni_deleted(self) -> Iterator[None]:
        end = self.random.choice(self.ends)
        ni = f"--net {end.rails[1].net} --if eth1"
        end.lnetctl(f"net del {ni}")
        yield
        end.lnetctl(f"net add {ni} --skip-mr-route-setup")

    @contextmanager
    def peer_deleted(self) -> Iterator[None]:
        node, other = self.random.sample(self.random.choice(self.flows), 2)
        node.attempt(f"lnetctl peer del --prim_nid {other.nid}")
        yield

    @contextmanager
    def discovery_off(self) -> Iterator[None]:
        end = self.random.choice(self.ends)
        end.lnetctl("set discovery 0")
        yield
        end.lnetctl("set discovery 1")

    def aim_failslab(self) -> None:
        guest = self.lab.guest
        for knob, value in {"task-filter": "Y", "ignore-gfp-wait": "N", "verbose": "0",
                            "times": "-1"}.items():
            guest.write(f"{FAILSLAB}/{knob}", value)

    @contextmanager
    def failed_allocations(self) -> Iterator[None]:
        """Of workers alone: the lab's commands must go on, and kthreadd would log its failure."""
        self.lab.guest.run("for p in $(pgrep kworker); do echo 1 > /proc/$p/make-it-fail || true; "
                           "done")
        self.lab.guest.write(f"{FAILSLAB}/probability", "5")
        self.dwell()
        self.lab.guest.write(f"{FAILSLAB}/probability", "0")
        yield

    def survivable(self) -> list[Trouble]:
        return [self.cut, self.flap, self.router_restart, self.rule, self.route_deleted,
                self.ni_deleted]

    def hostile(self) -> list[Trouble]:
        starving = [self.failed_allocations] if self.lab.session.kernel.debug else []
        return [*self.survivable(), self.peer_deleted, self.discovery_off, *starving]

    def unrest(self, node: Node) -> list[str]:
        """What still differs from an idle and healthy node."""
        found = [f"route {route}" for route in routes(node) if route["state"] != "up"]
        if node.statistics()["msgs_alloc"]:
            found.append("messages")
        nis = {**node.local_nis(), **node.peer_nis()}
        found += [f"{nid}: {ni}" for nid, ni in nis.items()
                  if ni.get("available_tx_credits") != ni.get("max_ni_tx_credits")]
        found += [f"the health of {nid}" for nid in node.nids
                  if nis[nid]["health stats"]["health value"] < 1000]
        if node in self.routers:
            pools = node.lnetctl("routing show")["routing"][0]["cpt[0]"]
            found += [f"{name} buffers" for name, pool in pools.items()
                      if pool["credits"] != pool["nbuffers"]]
        return found

    def recover(self) -> None:
        """Until each end knows all the rails of the other, and every credit and buffer is back."""
        def reconnect(flow: tuple[Node, Node]) -> None:
            for node, other in flow, flow[::-1]:
                wait_for(lambda: node.attempt(f"lnetctl discover --force {other.nid}").status == 0
                         and all(node.attempt(f"lnetctl ping {nid}").status == 0
                                 and health(node, nid) == 1000 for nid in other.nids),
                         f"{node.name} to reach all of {other.name}", timeout=300)

        side_by_side(reconnect, self.flows)
        side_by_side(lambda node: wait_for(lambda: not self.unrest(node),
                                           lambda: f"{node.name}: {self.unrest(node)}", 300),
                     self.nodes)

    def episode(self, troubles: list[Trouble], check: Callable[[Run], Any]) -> int:
        """Returns how many messages it sent."""
        print(time.strftime("%T"), " + ".join(each.__name__ for each in troubles), flush=True)
        runs = [node.start_traffic(other, FLOW) for node, other in self.flows]
        side_by_side(Run.wait_for_progress, runs)
        with ExitStack() as mending:
            for trouble in troubles:
                mending.enter_context(trouble())
                self.dwell()
        side_by_side(lambda run: run.wait_for_progress(timeout=300), runs)
        sent = 0
        for run in [run.stop() for run in runs]:
            summary = check(run)
            if summary["completed"] + summary["failed"] != summary["sent"]:
                raise LabError(f"not one final event for each message: {run.job}")
            sent += summary["sent"]
        self.recover()
        self.lab.guest.check_console()
        return sent

    def plan(self) -> Iterator[tuple[list[Trouble], Callable[[Run], Any]]]:
        """One trouble leaves every flow a path, and several together may not."""
        while True:
            for _ in range(3):
                yield [self.random.choice(self.survivable())], Run.check
                troubles = self.random.sample(self.hostile(), 3)
                # To a peer that is not discovered again, nothing confirms a PUT without an ACK.
                unconfirmed = self.peer_deleted in troubles and self.discovery_off in troubles
                if unconfirmed:
                    yield troubles, check_undamaged
                else:
                    yield troubles, Run.check_accounted_for
            yield [self.server_restart], check_undamaged

    def run(self, seconds: float) -> int:
        """Returns how many messages were sent."""
        self.recover()
        deadline, sent = time.monotonic() + seconds, 0
        for episodes, (troubles, check) in enumerate(self.plan(), start=1):
            try:
                sent += self.episode(troubles, check)
            except LabError:
                for node in self.nodes:
                    print(node.name, node.attempt("lnetctl --json stats show -v").stdout)
                raise
            if time.monotonic() > deadline:
                print(f"{episodes} episodes, {sent} messages")
                break
        return sent


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=1800)
    arguments = parser.parse_args()
    with open_lab() as its_lab:
        Soak(its_lab, arguments.seed).run(arguments.seconds)
