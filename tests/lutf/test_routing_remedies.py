# SPDX-License-Identifier: GPL-2.0
"""One of a server's interfaces dies behind a router.

    client -- tcp -- router -- tcp1 -- eth0 :server
                                    -- eth1
"""

from pathlib import Path

import pytest

from lab import takes, wait_for
from lab.routed import counters, health, join, join_in_series, wait_for_arrivals, wait_for_routes

pytestmark = pytest.mark.clock

LATE_GATEWAY = str(Path(__file__).with_name("late_gateway.py"))
NONE = {"ack_routed_puts": 0, "mr_forwarding": 0, "router_nacks": 0, "router_adverts": 0}


def only(lab, **remedies):
    for name, value in (NONE | remedies).items():
        lab.guest.set_parameter("lnet", name, value)


def routed(lab):
    client, router, server = lab.nodes(client="tcp", router="tcp tcp1", server="tcp1 tcp1")
    join(client, [router], server)
    server.serve("--buffers 1")
    return client, router, server


def arrivals(client, server):
    """How many of 40 messages of 4 KiB arrive at each of the server's interfaces."""
    before = server.received()
    client.traffic(server, "--count 40 --window 1 --no-report")
    return [(now - then) // 4096 for now, then in zip(server.received(), before)]


@pytest.mark.parametrize("remedy, value, counter, by_client", [
    ("ack_routed_puts", 1, "missing_acks_charged", True),
    pytest.param("mr_forwarding", 1, "forwards_rescued", False,
                 marks=[pytest.mark.smoke, pytest.mark.real_clock_too]),
    ("mr_forwarding", 2, "forwards_rescued", False),
    pytest.param("router_nacks", 1, "nacks_received", True, marks=pytest.mark.real_clock_too),
    ("router_adverts", 1, "adverts_accepted", True),
])
def test_a_remedy_alone_steers_traffic_off_and_back(lab, remedy, value, counter, by_client):
    only(lab, **{remedy: value})
    client, router, server = routed(lab)
    alive, doomed = server.rails
    run = client.start_traffic(server, "--op put,put-noack,put --pause 5")
    wait_for_arrivals(doomed, 10)

    doomed.cut()
    wait_for(lambda: counters(client if by_client else router)[counter])
    assert (health(client, doomed.nid) < 1000) == by_client
    assert health(client, router.nid) == 1000
    wait_for_arrivals(alive, 100)

    doomed.mend()
    with takes(at_most=15):
        wait_for_arrivals(doomed)
    run.stop().check_prompt(2)


def test_the_router_honours_or_overrules_the_senders_choice(lab):
    client, router, server = routed(lab)
    client.lnetctl(f"udsp add --dst {server.nids[0]} --priority 0")
    wait_for(lambda: arrivals(client, server)[1] < 2)

    router.lnetctl("set mr_forwarding 2")
    wait_for(lambda: min(arrivals(client, server)) >= 10)
    assert counters(router)["forwards_balanced"] >= 10

    router.lnetctl("set mr_forwarding 1")
    router.lnetctl(f"udsp add --origin {client.nid} --dst {server.nids[1]}")
    wait_for(lambda: arrivals(client, server)[0] < 2)
    assert counters(router)["forwards_by_rule"] >= 40
    router.lnetctl("set origin_rules 0")
    wait_for(lambda: arrivals(client, server)[1] < 2)

    router.lnetctl("set mr_forwarding 2")
    client.lnetctl("set discovery 0")
    client.lnetctl(f"discover --force {router.nid}")
    wait_for(lambda: arrivals(client, server)[1] < 2)


@pytest.mark.real_clock_too
def test_advertisements_cross_two_routers_to_an_idle_client(lab):
    only(lab, router_adverts=1, mr_forwarding=2)
    client, idle, near, far, server = lab.nodes(client="tcp", idle="tcp", near="tcp tcp2",
                                                far="tcp2 tcp1", server="tcp1 tcp1")
    join_in_series(client, near, far, server)
    idle.lnetctl(f"route add --net tcp1 --gateway {near.nid}")
    server.serve("--buffers 1")
    idle.traffic(server, "--op put,get --size 0,1M --count 4")
    wait_for(lambda: far.lnetctl(f"peer show --nid {idle.nid}")["peer"][0]["Multi-Rail"])
    wait_for(lambda: near.peers().get(server.nid) == server.nids)
    idle.traffic(server, "--count 1")

    doomed = server.rails[1]
    run = client.start_traffic(server, "--pause 5")
    wait_for_arrivals(doomed, 10)
    doomed.cut()
    with takes(at_most=2):
        wait_for(lambda: health(idle, doomed.nid) < 1000)
    accepted = counters(idle)["adverts_accepted"]
    assert accepted > 0
    wait_for_arrivals(server.rails[0])

    doomed.mend()
    wait_for(lambda: counters(idle)["adverts_accepted"] > accepted)
    wait_for(lambda: health(idle, doomed.nid) == 1000)
    run.stop().check()


def test_a_server_alerts_the_routers_that_have_not_noticed(lab):
    only(lab, router_adverts=1)
    client, busy, quiet, server = lab.nodes(client="tcp", busy="tcp tcp1", quiet="tcp tcp1",
                                            server="tcp1 tcp1")
    join(client, [busy, quiet], server)
    client.lnetctl(f"route set --net tcp1 --gateway {quiet.nid} --priority 1")
    server.lnetctl(f"route set --net tcp --gateway {quiet.nid} --priority 1")
    server.serve("--buffers 1")
    doomed = server.rails[1]
    run = client.start_traffic(server, "--pause 5")
    wait_for_arrivals(doomed, 10)
    # Without a connection it would dial, and a slow dial costs no health.
    for nid in server.nids:
        quiet.lnetctl(f"ping {nid} --source {quiet.nids[1]}")

    doomed.cut()
    with takes(at_most=3):
        wait_for(lambda: health(quiet, doomed.nid) < 1000)
    assert counters(server)["adverts_sent"] > 0
    run.stop().check()


def test_a_negative_ack_for_the_original_says_nothing_of_its_copy(lab):
    client, gateway = lab.nodes(client="tcp", gateway="tcp", configure=False)
    client.configure()
    far = "198.18.1.200"
    script = gateway.start(["/usr/bin/python3", "-BES", LATE_GATEWAY, gateway.rails[0].address,
                            client.rails[0].address, far])
    script.wait_for_output("connected")
    client.lnetctl(f"route add --net tcp1 --gateway {gateway.nid}")
    wait_for_routes(client, "up")

    sent = client.traffic(f"{far}@tcp1", "--op put-noack --size 64 --count 1 --no-report")
    assert script.check().stdout.splitlines()[-1] == "the original, a copy, nothing, a copy"
    assert sent["completed"] == 1 and counters(client)["nacks_received"] == 3
