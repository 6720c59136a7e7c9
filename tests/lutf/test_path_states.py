# SPDX-License-Identifier: GPL-2.0
"""Paths are measured, shared by speed, left when they fail and taken up again.

    a: eth0 -- tcp  -- eth0 :b
       eth1 -- tcp1 -- eth1
"""

import pytest

from lab import clock, takes, wait_for

MBIT = 1e6 / 8


@pytest.fixture
def pair(virtual_lab):
    a, b = virtual_lab.nodes(a="tcp tcp1", b="tcp tcp1", link="gso_max_segs 1")
    b.serve("--buffers 16")
    return a, b


def paths(node, peer):
    """By the NID that each starts from."""
    shown, = node.lnetctl(f"path show {peer.nid}")["path"]
    return {path["from"]: path for path in shown["paths"]}


def states(node, peer):
    return [paths(node, peer)[nid]["state"] for nid in node.nids]


@pytest.mark.parametrize("options", ["--op put", "--op get", "--source {slow}"])
def test_unequal_rails_add_up(pair, options):
    a, b = pair
    for node in pair:
        node.rails[0].shape("netem rate 40mbit")
        node.rails[1].shape("netem rate 10mbit")
    run = a.start_traffic(b, "--size 256k --window 16 --no-check --duration 10.5 "
                          + options.format(slow=a.nids[1]))
    run.check()
    assert (run.history[10] - run.history[2]) * 256 * 1024 / 8 > 0.85 * 50 * MBIT

    sender, receiver = (b, a) if "get" in options else (a, b)
    fast, slow = (paths(sender, receiver)[nid] for nid in sender.nids)
    assert fast["share"] == pytest.approx(0.8, abs=0.1) and fast["loss"] == slow["loss"] == 0
    assert fast["rate MiB/s"] > 2 * slow["rate MiB/s"]


def test_a_small_request_outruns_a_cut_and_each_change_is_reported(pair):
    a, b = pair
    monitor = a.start("lnetctl monitor")
    monitor.wait_for_output("ready")
    run = a.start_traffic(b, "--size 4k --pause 20")
    run.wait_for_progress(*a.nids)

    b.rails[1].cut()
    wait_for(lambda: states(a, b) == ["good", "dead"])
    assert a.lnetctl(f"explain {b.nid}")["explain"]["path"]["decided by"] == "path state"
    clock.sleep(300)
    b.rails[1].mend()
    with takes(at_most=15):
        run.wait_for_progress(*a.nids)
    run.stop().check_prompt(0.15)

    assert [(event["from"], event["nid"], event["state"]) for event in monitor.interrupt().yaml()
            if event["event"] == "path"] == \
        [(a.nids[1], b.nids[1], state) for state in ("suspect", "dead", "degraded", "good")]


def test_what_is_cheap_to_repeat_does_not_wait_for_its_path_to_die(pair):
    a, b = pair
    a.traffic(b, "--size 16k --count 2000")  # This earns repeats.
    run = a.start_traffic(b, "--size 16k --pause 20")
    run.wait_for_progress(*a.nids)
    b.rails[1].cut()
    wait_for(lambda: states(a, b) == ["good", "dead"])
    run.stop().check_prompt(0.15)


def test_the_reply_to_a_repeated_get_avoids_the_cut_that_the_get_met(pair):
    """The server would prefer the rail that is cut, and has had no reason to doubt it."""
    a, b = pair
    b.rails[1].shape("netem rate 100mbit")
    options = f"--op get --size 1M --source {a.nid}"
    a.traffic(b, f"{options} --count 200")
    clock.sleep(1)
    a.lnetctl("udsp add --src tcp --priority 0")  # So every GET meets the cut.
    b.rails[0].cut()
    a.traffic(b, f"{options} --count 4 --window 4")
    assert a.statistics()["resend_count"] and not b.statistics()["resend_count"]


def test_a_port_that_swallows_full_packets_is_left(pair):
    a, b = pair
    run = a.start_traffic(b, "--op put,get --size 16k --pause 20")
    run.wait_for_progress(*a.nids)
    b.rails[1].switch.run(f"ip link set {b.rails[1].port} mtu 1000")
    clock.sleep(30)
    assert states(a, b) == ["good", "dead"]
    run.stop().check_prompt(2)


def test_a_spares_death_is_noticed_and_an_idle_peer_has_no_paths(pair):
    a, b = pair
    a.lnetctl("udsp add --src tcp --priority 0")
    run = a.start_traffic(b, "--pause 500")
    run.wait_for_progress(a.nid)
    b.rails[1].cut()
    with takes(at_most=60):
        wait_for(lambda: states(a, b) == ["good", "dead"])
    run.stop().check_prompt(0.01)

    clock.sleep(200)
    probes = a.statistics()["path_probes"]
    clock.sleep(600)
    assert a.statistics()["path_probes"] == probes
    assert not a.lnetctl("path show")


def test_without_exactly_once_a_pause_moves_traffic_and_costs_nothing(virtual_lab):
    a, b = virtual_lab.nodes(a="tcp tcp1", b="tcp tcp1")
    b.lnetctl("set exactly_once 0")
    b.serve("--buffers 1")
    run = a.start_traffic(b, "--pause 20 --window 64")
    run.wait_for_progress(*a.nids)

    b.rails[1].cut()
    clock.sleep(2)
    assert states(a, b) == ["good", "suspect"] and run.shares[a.nid] > 0.8
    b.rails[1].mend()
    run.wait_for_progress(*a.nids)
    run.stop().check()
    assert a.statistics()["failovers"] == a.statistics()["resend_count"] == 0
    assert a.peer_nis()[b.nids[1]]["health stats"]["health value"] == 1000


def test_traffic_changes_plane_when_a_cable_beyond_the_router_is_cut(virtual_lab):
    a, one, two, b = virtual_lab.nodes(a="tcp tcp1", one="tcp tcp2", two="tcp1 tcp3", b="tcp2 tcp3")
    for plane, router in enumerate((one, two)):
        router.lnetctl("set routing 1")
        a.lnetctl(f"route add --net {b.rails[plane].net} --gateway {router.nids[0]}")
        b.lnetctl(f"route add --net {a.rails[plane].net} --gateway {router.nids[1]}")
    b.serve("--buffers 1")
    run = a.start_traffic(b, "--op put,get --size 4k --pause 20")
    run.wait_for_progress(*a.nids)

    one.rails[1].cut()
    wait_for(lambda: states(a, b) == ["dead", "good"])
    assert paths(a, b)[a.nid]["via"] == one.nid
    one.rails[1].mend()
    with takes(at_most=15):
        run.wait_for_progress(*a.nids)
    run.stop().check_prompt(0.15)


def test_acks_avoid_a_dead_router_in_the_middle_of_a_chain(virtual_lab):
    a, one, two, last, b = virtual_lab.nodes(a="tcp", one="tcp tcp1", two="tcp tcp1",
                                             last="tcp1 tcp2", b="tcp2")
    for router in one, two, last:
        router.lnetctl("set routing 1")
    b.lnetctl(f"route add --net tcp --gateway {last.nids[1]}")
    for router in one, two:
        router.lnetctl(f"route add --net tcp2 --gateway {last.nid}")
        last.lnetctl(f"route add --net tcp --gateway {router.nids[1]}")
        a.lnetctl(f"route add --net tcp2 --gateway {router.nid}")
    b.serve("--buffers 1")
    clock.sleep(8)
    run = a.start_traffic(b, "--size 4k --pause 20")
    run.wait_for_progress()

    one.rails[0].cut()
    clock.sleep(5)
    assert {path["via"]: path["state"] for path in last.lnetctl(f"path show {a.nid}")["path"][0][
        "paths"]} == {one.nids[1]: "dead", two.nids[1]: "good"}
    run.stop().check_prompt(2)


def test_checks_of_many_gateways_keep_to_the_pace_and_starve_no_path(pair):
    a, b = pair
    run = a.start_traffic(b, "--size 4k --pause 20")
    run.wait_for_progress(*a.nids)
    a.ip([f"route add 198.19.0.0/16 dev {a.rails[0].interface}"])

    def pings():
        return a.statistics()["send_count"] + a.statistics()["drop_count"] - run.completed

    a.lnetctl("import -", "global: {router_ping_timeout: 1}")
    began, before = clock.now(), pings()
    a.lnetctl("route add --net tcp9 --gateway 198.19.[0-7].[1-125]@tcp")
    b.rails[1].cut()
    clock.sleep(4)
    assert states(a, b) == ["good", "dead"]
    assert 400 < pings() - before < 200 * (clock.now() - began)
    run.stop().check_prompt(0.15)
