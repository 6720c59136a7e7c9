# SPDX-License-Identifier: GPL-2.0
"""One member of a bond or an ECMP group dies: it loses the connections that are hashed to it."""

import pytest

from lab import clock
from socklnd_tools import counters, lose_ports


@pytest.fixture
def pair(virtual_lab):
    a, b = virtual_lab.nodes(a="tcp", b="tcp", link="mtu 9000 gso_max_segs 1")
    b.serve("--buffers 16")
    a.rails[0].shape("netem rate 40mbit")
    return a, b


def abandoned(nodes):
    return sum(counters(node)["paths_abandoned"] for node in nodes)


@pytest.mark.parametrize("losing_end", [0, 1], ids=["back", "forth"])
@pytest.mark.parametrize("mask, value", [(1, 0), (1, 1), (2, 0), (2, 2)])
def test_traffic_leaves_a_dead_member(pair, losing_end, mask, value):
    a, b = pair
    run = a.start_traffic(b, "--op put,get --size 64,16k --window 8 --pause 5")
    run.wait_for_progress()
    lose_ports(pair[losing_end], mask, value)
    clock.sleep(1)
    assert abandoned(pair)
    clock.sleep(10)
    run.stop().check_prompt(1.5)
    assert abandoned(pair) <= 2, "the new connections avoid it"
    assert a.peer_nis()[b.nid]["health stats"]["health value"] == 1000


def test_without_exactly_once_messages_move_at_once_and_connections_close_later(virtual_lab):
    """As towards stock. The first port is the control connection's."""
    a, b = virtual_lab.nodes(a="tcp", b="tcp")
    b.serve()
    a.lnetctl("set exactly_once 0")
    a.traffic(b, "--size 16k --count 4")
    for node in a, b:
        lose_ports(node, 0xffff, 1023)
    run = a.start_traffic(b, "--op put-noack --size 64 --pause 10 --no-report")
    clock.sleep(1)
    received = b.statistics()["recv_count"]
    clock.sleep(1)
    assert b.statistics()["recv_count"] - received > 90
    assert abandoned([a, b]) == 0
    clock.sleep(4)
    assert abandoned([a, b])
    run.stop().result()


@pytest.mark.parametrize("trouble", ["loss", "queue", "pause", "mtu"])
def test_trouble_that_all_connections_share_costs_none(pair, trouble):
    a, b = pair
    run = a.start_traffic(b, "--op put,get --size 64,16k --window 8 --pause 5")
    run.wait_for_progress()
    port = f"link set {a.rails[0].port} mtu"
    if trouble == "mtu":
        a.guest.ip([f"{port} 1500"])
    else:
        a.rails[0].shape({"loss": "netem loss 10%", "queue": "netem delay 2s",
                          "pause": "netem loss 100%"}[trouble])
    clock.sleep(10)
    a.guest.ip([f"{port} 9000"])
    a.rails[0].mend()
    clock.sleep(5)
    run.stop().check()
    assert abandoned(pair) == 0
