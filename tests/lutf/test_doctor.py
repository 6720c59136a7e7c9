# SPDX-License-Identifier: GPL-2.0
"""`doctor` names the cable that is at fault, and no other."""

import pytest

from lab import sleep
from lab.paths.case import Case, Fault
from lab.paths.fabric import Fabric

TOPOLOGIES = {
    "two_nets": "nodes: {c: tcp1 tcp2, s: tcp1 tcp2}",
    "one_net": "nodes: {c: tcp1 tcp1, s: tcp1 tcp1}",
    "two_routers": """{nodes: {c: tcp1, r1: tcp1 tcp2, r2: tcp1 tcp2, s: tcp2 tcp2},
        routes: [c tcp2 r1 tcp1, c tcp2 r2 tcp1, s tcp1 r1 tcp2, s tcp1 r2 tcp2]}""",
}
CODES = {"cut": "dead", "deaf": "dead", "carrier": "link-down", "mtu": "swallows",
         "flap": "flapping", "slow": "slow"}


def findings(node, options=""):
    job = node.attempt(f"lnetctl doctor {options}")
    return job.status, (job.yaml() or {}).get("findings", [])


def start(lab, topology, options):
    case = Case.parse(TOPOLOGIES[topology])
    case.mbit = 100
    fabric = Fabric(lab, case)
    fabric.nodes["s"].serve()
    sleep(3)
    run = fabric.nodes["c"].start_traffic(fabric.nodes["s"], options)
    sleep(3)
    return fabric, run


@pytest.mark.parametrize("topology, cable, kind", [
    ("one_net", "c-0", "cut"), ("one_net", "s-1", "mtu"), ("one_net", "c-1", "flap"),
    ("two_nets", "s-0", "deaf"), ("two_nets", "c-0", "carrier"), ("two_nets", "c-1", "slow"),
    ("two_routers", "r1-1", "cut"), ("two_routers", "s-0", "cut")])
def test_a_node_at_one_end_names_the_cable(virtual_lab, topology, cable, kind):
    fabric, run = start(virtual_lab, topology, "--op put,put,get --size 16k --window 8 --pause 20")
    for turn in range(13 if kind == "flap" else 1):
        fabric.set(Fault(kind, cable), turn % 2 == 0)
        sleep(2 if kind == "flap" else 25)
    seen = {name: findings(node)[1] for name, node in fabric.nodes.items()}
    run.stop()

    owner, index = cable.split("-")
    nid = fabric.nodes[owner].nids[int(index)]
    assert any(one["code"] == CODES[kind] and nid in one["parts"]
               for found in seen.values() for one in found), seen
    for found in seen.values():
        for one in found:
            far_side = owner in fabric.case.routers and fabric.nodes[owner].nid in one["parts"]
            assert nid in one["parts"] or far_side or one.get("certain") is False, seen


@pytest.mark.parametrize("topology", ["one_net", "two_routers"])
def test_saturation_is_no_finding(virtual_lab, topology):
    fabric, run = start(virtual_lab, topology, "--op put,get --size 256k --window 32")
    for _ in range(3):
        assert [findings(node) for node in fabric.nodes.values()] == [(0, [])] * len(fabric.nodes)
        sleep(1)
    run.stop()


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
