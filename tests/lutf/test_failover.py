# SPDX-License-Identifier: GPL-2.0
"""A rail fails under traffic, and every message still arrives exactly once.

    a: eth0 -- tcp  -- eth0 :b
       eth1 -- tcp1 -- eth1

tests/bench/failover.py measures how long that takes on a real clock.
"""

import pytest

from lab import Rail, takes, wait_for

pytestmark = pytest.mark.clock

MIB = 1 << 20


@pytest.fixture
def pair(lab):
    a, b = lab.nodes(a="tcp tcp1", b="tcp tcp1")
    b.serve("--buffers 4")
    return a, b


def wait_for_messages(rail, count=40):
    """More than a window of 4 KiB messages leaves by the rail, so none of them is stuck."""
    enough = rail.sent() + count * 4096
    wait_for(lambda: rail.sent() > enough, f"traffic from {rail.nid}")


@pytest.mark.parametrize("options, failure", [
    pytest.param("--op put", Rail.cut, id="silent",
                 marks=[pytest.mark.smoke, pytest.mark.real_clock_too]),
    pytest.param("--op put-noack", Rail.cut, id="silent_without_ack"),
    pytest.param("--source {nid}", Rail.cut, id="silent_named_source"),
    pytest.param("--op put,get,put-noack", lambda rail: rail.set_carrier(False), id="carrier"),
    pytest.param("--op put,get,put-noack", Rail.cut_inbound, id="requests_lost"),
    pytest.param("--op put,get,put-noack", Rail.cut_outbound, id="responses_lost",
                 marks=pytest.mark.real_clock_too),
])
def test_a_failed_rail_costs_no_message(pair, options, failure):
    a, b = pair
    run = a.start_traffic(b, "--pause 5 " + options.format(nid=a.nid))
    wait_for_messages(a.rails[0])
    failure(b.rails[0])
    wait_for_messages(a.rails[1], 100)
    run.stop().check_prompt(1)
    assert a.peer_nis()[b.nids[1]]["health stats"]["health value"] == 1000


@pytest.mark.parametrize("op", ["get", "put"])
@pytest.mark.real_clock_too
def test_a_cut_in_the_middle_of_a_large_message(pair, op):
    a, b = pair
    a.lnetctl("udsp add --src tcp --priority 0")
    source, sink = (b, a) if op == "get" else (a, b)
    source.rails[0].shape("tbf rate 500kbit burst 128k limit 2m")
    run = a.start_traffic(b, f"--op {op} --size 1M --count 1")
    wait_for(lambda: sink.rails[0].received() > MIB / 8)
    b.rails[0].cut()
    assert sink.rails[0].received() < MIB
    assert run.check()["rails"] == {a.nids[1]: MIB}


def test_a_rail_that_flaps_twenty_times(pair):
    a, b = pair
    run = a.start_traffic(b, "--op put,get,put-noack --pause 5")
    for _ in range(20):
        wait_for_messages(a.rails[1], 10)
        b.rails[1].cut()
        wait_for_messages(a.rails[0])
        b.rails[1].mend()
    run.wait_for_progress(*a.nids)
    run.stop().check()


def test_a_preferred_network_is_left_and_returned_to(pair):
    a, b = pair
    a.lnetctl("udsp add --src tcp1 --priority 0")
    run = a.start_traffic(b, "--pause 5")
    wait_for(lambda: run.shares.get(a.nids[1]) == 1)
    b.rails[1].cut()
    with takes(at_most=3):
        wait_for(lambda: run.shares.get(a.nids[0]) == 1)
    b.rails[1].mend()
    with takes(at_most=15):
        wait_for(lambda: run.shares.get(a.nids[1]) == 1)
    run.stop().check_prompt(1)


def test_one_peers_dead_interface_does_not_cost_the_others_a_rail(lab, pair):
    a, b = pair
    c, = lab.nodes(c="tcp tcp1")
    c.serve("--buffers 1")
    run = a.start_traffic(b, "--pause 5")
    wait_for_messages(a.rails[1])
    b.rails[1].cut()
    wait_for_messages(a.rails[0], 100)
    rails = a.traffic(c, "--count 40 --window 1")["rails"]
    assert min(rails.get(nid, 0) for nid in a.nids) >= 10 * 4096
    run.stop().check_prompt(1)
