# SPDX-License-Identifier: GPL-2.0
"""Maintenance costs no message."""

import pytest

from lab import sleep
from lab.routed import join, routes

LOAD = "--op put,get --size 64k --pause 20"
# Connections that are open stay so, and peers look for a rail's return.
TRICKLE = 64 * 1024


def carried(rails, seconds=3):
    before = [rail.sent() + rail.received() for rail in rails]
    sleep(seconds)
    return [rail.sent() + rail.received() - then for rail, then in zip(rails, before)]


def drained(node):
    return (node.lnetctl("drain show") or {}).get("drained", [])


def test_each_rail_and_router_is_pulled_in_turn(virtual_lab):
    c, r1, r2, s = nodes = virtual_lab.nodes(c="tcp1 tcp1", r1="tcp1 tcp2",
                                             r2="tcp1 tcp1 tcp2 tcp2", s="tcp2 tcp2")
    join(c, [r1, r2], s)
    s.serve()
    run = c.start_traffic(s, f"{LOAD} --source {c.nid}")
    sleep(3)
    parts = [(node, f"--if {rail.interface}", [rail]) for node in nodes for rail in node.rails]
    for node, part, rails in parts + [(router, "--routing", router.rails) for router in (r1, r2)]:
        node.lnetctl(f"drain {part} --wait --timeout 10")
        assert max(carried(rails, 1)) < TRICKLE, (node.name, part)
        for rail in rails:
            rail.cut()
        sleep(3)
        for rail in rails:
            rail.mend()
        node.lnetctl(f"restore {part} --wait")
        sleep(2)
    assert all(route["state"] == "up" for node in (c, s) for route in routes(node))
    run.stop().check_prompt(0.15)


@pytest.mark.parametrize("who, part", [("c", "--net tcp"), ("s", "--nid {nid}"),
                                       ("c", "--nid {nid}")])
def test_traffic_leaves_what_is_drained_and_returns(virtual_lab, who, part):
    c, s = virtual_lab.nodes(c="tcp tcp1", s="tcp tcp1")
    node, part = {"c": c, "s": s}[who], part.format(nid=s.nid)
    s.serve()
    run = c.start_traffic(s, LOAD)
    sleep(2)
    node.lnetctl(f"drain {part} --wait")
    for _ in range(3):
        assert carried(s.rails, 15)[0] < TRICKLE
    assert [one["code"] for one in node.attempt("lnetctl doctor").yaml()["findings"]] == ["drained"]

    node.lnetctl("restore --all --wait")
    assert not drained(node) and min(carried(s.rails)) > 10 * TRICKLE
    run.stop().check_prompt(0.03)


def test_a_drain_outlasts_apply_and_is_not_exported(virtual_lab):
    r, peer = virtual_lab.nodes(r="tcp tcp1", peer="tcp tcp1")
    r.lnetctl("set routing 1")
    r.lnetctl(f"discover {peer.nid}")
    saved = r.run("lnetctl export --backup")
    r.lnetctl(f"drain --if eth1 --routing --nid {peer.nid}")
    drains = drained(r)
    assert len(drains) == 3 and r.run("lnetctl export --backup") == saved

    assert not r.lnetctl("apply -", saved)
    changes = r.lnetctl("apply -", saved.replace("peer_credits: 8", "peer_credits: 9"))["changes"]
    assert "del LNet NI tcp1(eth1)" in changes and drained(r) == drains


def test_a_drain_that_cannot_be_done_says_so(virtual_lab):
    c, s = virtual_lab.nodes(c="tcp", s="tcp")
    for options, cause in [("", "give --if"), ("--if eth0,eth7", "no NI on 'eth7'"),
                           ("--if eth0 --nid 198.18.0.77@tcp", "no peer has that NID"),
                           ("--routing", "not a router"), ("--if eth0 --timeout 1", "--wait")]:
        job = c.attempt(f"lnetctl drain {options}")
        assert job.status == 234 and cause in job.stderr and not drained(c), job

    s.serve()
    run = c.start_traffic(s, LOAD)
    job = s.attempt("lnetctl drain --if eth0 --wait --timeout 3")
    assert f"{c.nid} sends to it" in job.stderr and drained(s)
    run.stop().check()


@pytest.mark.parametrize("routed", [False, True])
def test_deleting_the_primary_rail_fails_no_message(virtual_lab, routed):
    c, r, s = virtual_lab.nodes(c="tcp1" if routed else "tcp", r="tcp tcp1", s="tcp tcp")
    if routed:
        join(c, [r], s)
    s.serve()
    run = c.start_traffic(s, LOAD)
    for _ in range(2):
        sleep(2)
        s.lnetctl("net del --net tcp --if eth0")
        sleep(5)
        s.lnetctl("net add --net tcp --if eth0")
    sleep(15)
    assert min(carried(s.rails)) > TRICKLE
    run.stop().check_prompt(2)
