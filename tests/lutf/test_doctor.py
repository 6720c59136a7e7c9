# SPDX-License-Identifier: GPL-2.0
"""`doctor` names the cable that is at fault, and no other."""

from dataclasses import replace

import pytest

from lab import sleep
from lab.paths.case import BREAKS, DEGRADES, Case, Fault
from lab.paths.diagnosis import DoctorTrial
from lab.paths.fabric import Fabric
from lab.paths.generate import generate

TWO_ROUTERS = "c tcp2 r1 tcp1, c tcp2 r2 tcp1, s tcp1 r1 tcp2, s tcp1 r2 tcp2"
IN_SERIES = [f"{node} {net} {gateway} {via}" for nodes, net, gateways, via in [
    ("c", "tcp3", "r1 r2", "tcp1"), ("r1 r2", "tcp3", "r3 r4", "tcp2"),
    ("s", "tcp1", "r3 r4", "tcp3"), ("r3 r4", "tcp1", "r1 r2", "tcp2")]
    for node in nodes.split() for gateway in gateways.split()]
# Each with the parts that have a spare.
TOPOLOGIES = {
    "two_nets": ("nodes: {c: tcp1 tcp2, s: tcp1 tcp2}", "c-0 s-0 s-1"),
    "one_net": ("nodes: {c: tcp1 tcp1, s: tcp1 tcp1}", "c-0 s-0 s-1"),
    "two_switches": ("nodes: {c: tcp1/a tcp1/b, s: tcp1/a tcp1/b}\ntrunks: [tcp1/a tcp1/b]",
                     "trunk0"),
    "two_routers": ("nodes: {c: tcp1, r1: tcp1 tcp2, r2: tcp1 tcp2, s: tcp2 tcp2}\n"
                    f"routes: [{TWO_ROUTERS}]", "r1 r1-0 r1-1 s-0"),
    "two_planes": ("nodes: {c: tcp1 tcp2, r1: tcp1 tcp3, r2: tcp2 tcp4, s: tcp3 tcp4}\n"
                   "routes: [c tcp3 r1 tcp1, c tcp4 r2 tcp2, s tcp1 r1 tcp3, s tcp2 r2 tcp4]",
                   "r1 c-0 r1-0 r1-1 s-0"),
    "in_series": ("nodes: {c: tcp1, r1: tcp1 tcp2, r2: tcp1 tcp2, r3: tcp2 tcp3, r4: tcp2 tcp3, "
                  f"s: tcp3}}\nroutes: {IN_SERIES}", "r3 r1-1 r3-0 r3-1"),
}
KINDS = [kind for kind in BREAKS + DEGRADES if kind != "mute"]
FAULTS = [(name, kind, part) for name, (_, parts) in TOPOLOGIES.items() for part in parts.split()
          for kind in (KINDS if "-" in part or "trunk" in part else ["dies"])]


def case_of(topology, **more):
    return replace(Case.parse(TOPOLOGIES[topology][0]), mbit=16, op="put,get", **more)


def check(lab, case):
    trial = DoctorTrial(lab, case)
    broken = trial.run()
    assert not broken, "\n".join([*broken, trial.figures, case.text()])


def findings(node, options=""):
    job = node.attempt(f"lnetctl doctor {options}")
    return job.status, (job.yaml() or {}).get("findings", [])


@pytest.mark.parametrize("topology, kind, part", FAULTS)
def test_a_node_at_one_end_names_the_fault(virtual_lab, topology, kind, part):
    check(virtual_lab, case_of(topology, faults=[Fault(kind, part)]))


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_nothing_is_found_on_a_sound_network_even_at_saturation(virtual_lab, topology):
    check(virtual_lab, case_of(topology, loaded=True))


@pytest.mark.parametrize("seed", range(1, 9))
def test_generated_faults_are_named(virtual_lab, seed):
    check(virtual_lab, generate(seed))


def test_a_firewall_that_drops_echoes_is_no_finding(virtual_lab):
    fabric = Fabric(virtual_lab, case_of("one_net"))
    c, s = fabric.nodes.values()
    s.write("/proc/sys/net/ipv4/icmp_echo_ignore_all", "1")
    s.serve()
    c.traffic(s)
    assert findings(c) == (0, [])
    fabric.set(Fault("cut", "s-1"), True)
    assert [(one["code"], s.nids[1] in one["parts"]) for one in findings(c)[1]] == [("dead", True)]


def test_echoes_work_over_ipv6(virtual_lab):
    c, s = virtual_lab.nodes(c="tcp", s="tcp", ipv6=True)
    c.lnetctl(f"ping {s.nid}")
    assert [row["verdict"] for row in c.lnetctl("doctor -v")["tried"]] == ["sound"]
    s.rails[0].shape("netem loss 20%")
    assert [one["code"] for one in findings(c)[1]] == ["lossy"]


def test_a_dead_server_is_named_and_can_be_muted(virtual_lab):
    c, dead, live = virtual_lab.nodes(c="tcp", dead="tcp", live="tcp")
    for server in dead, live:
        server.serve()
    runs = [c.start_traffic(server, "--size 4k --pause 100") for server in (dead, live)]
    sleep(2)
    dead.rails[0].cut()
    sleep(20)

    status, (finding,) = findings(c)
    assert (status, finding["code"], finding["parts"]) == (1, "dead", [dead.nid])
    assert findings(c, "--fail-on error")[0] == 0
    assert findings(c, f"--mute dead={live.nid}")[0] == 1
    assert findings(c, f"--mute dead={dead.nid}") == findings(c, "--mute dead") == (0, [])
    assert "did you mean 'dead'" in c.attempt("lnetctl doctor --mute deed").stderr

    c.lnetctl("fault drop add --source '*' --dest '*' --rate 1000000")
    status, found = findings(c, "--fail-on error")
    assert (status, found[0]["code"]) == (1, "fault-rule")
    dead.rails[0].mend()
    for run in runs:
        run.stop()
