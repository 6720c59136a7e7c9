# SPDX-License-Identifier: GPL-2.0
"""Routers that die, drain, loop or fill up.

    client -- tcp -- router(s) -- tcp1 -- server(s)
"""

import pytest

from lab import side_by_side, sleep, takes, wait_for
from lab.routed import add_route, counters, join, wait_for_arrivals, wait_for_routes
from socklnd_tools import connections

pytestmark = pytest.mark.clock

EVERY_OP = "--op put,get,put-noack --pause 5"


@pytest.fixture
def two_routers(lab):
    client, one, two, server = lab.nodes(client="tcp", one="tcp tcp1", two="tcp tcp1",
                                         server="tcp1")
    join(client, [one, two], server)
    server.serve("--buffers 1")
    return client, one, two, server


@pytest.mark.real_clock_too
def test_a_routers_death_costs_no_message(two_routers):
    client, one, two, server = two_routers
    run = client.start_traffic(server, EVERY_OP)
    wait_for_arrivals(one.rails[0], 10)

    side_by_side(lambda rail: rail.cut(), one.rails)
    with takes(at_most=2):
        wait_for_routes(client, "down", "up")
        wait_for_arrivals(two.rails[0])
    side_by_side(lambda rail: rail.mend(), one.rails)
    with takes(at_most=15):
        wait_for_routes(client, "up", "up")
        wait_for_routes(server, "up", "up")

    two.lnetctl("lnet unconfigure")
    wait_for_routes(client, "up", "down")
    wait_for_arrivals(one.rails[0])
    run.stop().check_prompt(2)


@pytest.mark.real_clock_too
@pytest.mark.parametrize("op", ["put", "get"])
def test_a_copy_takes_over_from_one_that_stands_still_on_an_open_connection(two_routers, op):
    client, one, two, server = two_routers
    receiver, rail = (server, one.rails[1]) if op == "put" else (client, one.rails[0])
    client.lnetctl(f"udsp add --dst {server.nid} --rte {one.nids[0]}")
    server.lnetctl(f"udsp add --dst {client.nid} --rte {one.nids[1]}")
    client.traffic(server, f"--op {op} --size 1M --count 4")
    # Neither end of the cable gives up its connections.
    for node in one, receiver:
        node.lnetctl("set fast_failover 0")
    rail.shape("netem rate 4mbit")

    opened, before = connections(receiver), receiver.received()[0]
    run = client.start_traffic(server, f"--op {op} --size 1M --count 1")
    wait_for(lambda: receiver.received()[0] > before + 50_000)
    rail.cut()
    with takes(at_most=5):
        wait_for(lambda: receiver.statistics()["takeovers"] == 1)
    rail.mend()
    run.check()

    # The rest of the first copy is read past, and what follows it on that connection is whole.
    before = one.sent()[one.rails.index(rail)]
    wait_for(lambda: client.traffic(server, f"--op {op} --size 1M --count 2") and
             one.sent()[one.rails.index(rail)] > before + 4_000_000)
    assert opened <= connections(receiver)


def test_paths_by_absent_gateways_are_not_probed(two_routers):
    client, _, _, server = two_routers
    run = client.start_traffic(server, "--pause 200")
    subnet = client.rails[0].address.rpartition(".")[0]
    client.lnetctl(f"route add --net tcp1 --gateway {subnet}.[100-109]@tcp --priority 9")
    wait_for_routes(client, "up", "up", *["down"] * 10)
    sleep(5)

    probes = client.statistics()["path_probes"]
    sleep(10)
    assert client.statistics()["path_probes"] == probes
    run.stop().check()


def test_silent_losses_in_a_router_use_up_no_retries(lab):
    client, router, server = lab.nodes(client="tcp", router="tcp tcp1", server="tcp1")
    join(client, [router], server)
    server.serve("--buffers 1")
    client.traffic(server, "--count 1")
    client.lnetctl("set retry_count 1")
    router.lnetctl("fault drop add -s '*' -d '*' -m put -p 40 --count 3")
    client.traffic(server, "--count 1")
    assert client.statistics()["resend_count"] >= 3


def test_draining_a_router_costs_not_even_a_resend(two_routers):
    client, one, two, server = two_routers
    run = client.start_traffic(server, EVERY_OP)
    wait_for_arrivals(one.rails[0], 10)

    one.lnetctl("set routing 0")
    assert one.lnetctl("routing show")["routing"][1] == {"enable": 2}
    with takes(at_most=1):
        wait_for_routes(client, "down", "up")
        wait_for_routes(server, "down", "up")
    wait_for_arrivals(two.rails[0])
    one.lnetctl("set router_ping_timeout 1")
    one.lnetctl("set alive_router_check_interval 1")
    wait_for(lambda: one.lnetctl("routing show")["routing"][1] == {"enable": 0})
    run.stop().check_prompt(0.1)
    assert client.statistics()["resend_count"] == 0


def test_a_routing_loop_ends_and_stops_no_other_flow(lab):
    lab.guest.set_parameter("lnet", "router_nacks", 0)
    client, one, two, three, server = lab.nodes(client="tcp", one="tcp tcp1 tcp2 tcp4",
                                                two="tcp2 tcp3", three="tcp3 tcp4", server="tcp1")
    join(client, [one], server)
    side_by_side(lambda router: router.lnetctl("set routing 1"), (two, three))
    side_by_side(lambda hop: add_route(hop[0], "tcp9", hop[1]),
                 [(client, one), (one, two), (two, three), (three, one)])
    one.lnetctl("set tiny_buffers 4")
    server.serve("--buffers 1")

    run = client.start_traffic(server, EVERY_OP)

    def loop_drops():
        """On a slow machine, a ping can time out before it has set off."""
        assert client.attempt("lnetctl ping 10.9.9.[1-4]@tcp9 --timeout 2").status == 255
        return sum(counters(router)["loop_drops"] for router in (one, two, three))

    wait_for(lambda: loop_drops() >= 4)
    wait_for_arrivals(server.rails[0], 10)
    run.stop().check()

    def at_rest():
        forwarded = two.statistics()["route_count"]
        return two.statistics()["route_count"] == forwarded > 4 * 10

    wait_for(at_rest)


@pytest.mark.real_clock_too
@pytest.mark.parametrize("nacks, counter", [(0, "buffer_drops"), (1, "forwards_postponed")])
def test_a_slow_destination_and_a_full_pool_stop_no_other_flow(lab, nacks, counter):
    lab.guest.set_parameter("ksocklnd", "sock_timeout", 140)
    client, router, slow, server = lab.nodes(client="tcp", router="tcp tcp1", slow="tcp1",
                                             server="tcp1")
    join(client, [router], server)
    add_route(slow, "tcp", router)
    router.lnetctl(f"set router_nacks {nacks}")
    _, slow_service = (node.serve("--buffers 4") for node in (server, slow))
    client.traffic(slow, "--count 1")
    slow.rails[0].cut()

    def large_pool():
        return router.lnetctl("routing show")["routing"][0]["cpt[0]"]["large"]

    # Three times the client's credits.
    stuck = client.start_traffic(slow, "--size 16k --window 24 --count 24 --no-report")
    wait_for(lambda: large_pool()["credits"] <= 1024 - 24)
    client.traffic(server, "--size 16k --count 50")

    # Now more than the destination's share. If the router cannot say so, the connection pauses.
    router.lnetctl("set large_buffers 40")
    excess = client.start_traffic(slow, "--size 16k --count 8 --no-report")
    wait_for(lambda: counters(router)[counter])
    client.traffic(server, "--size 16k --count 50")

    slow.rails[0].mend()
    stuck.check()
    excess.check()
    totals = slow_service.stop()
    assert (totals["received"], totals["duplicated"], totals["corrupt"]) == (1 + 24 + 8, 0, 0)

    router.lnetctl("set large_buffers 1")
    client.traffic(server, "--op put,get --size 16k --window 32 --count 64")
    assert large_pool()["mincredits"] < 0


def test_a_router_far_along_a_chain_gets_answers_from_a_net_with_no_route_to_it(lab):
    client, one, two, three = lab.nodes(client="tcp", one="tcp tcp1", two="tcp1 tcp2",
                                        three="tcp2 tcp3")
    side_by_side(lambda router: router.lnetctl("set routing 1"), (one, two, three))
    for hop in [(client, "tcp3", one), (one, "tcp3", two), (two, "tcp", one), (three, "tcp", two)]:
        add_route(*hop)
    wait_for(lambda: three.attempt(f"lnetctl ping {client.nid} --timeout 1").status == 0)

    client.lnetctl(f"route add --net tcp2 --gateway {one.nid}")
    refused = counters(one)["drop_count"]
    assert client.attempt(f"lnetctl ping {three.nid} --timeout 1").status, "only answers go back"
    assert counters(one)["drop_count"] > refused


def test_packets_that_outlive_their_connection_carry_no_later_message(lab):
    """They wait in a queue of the router's, where they still refer to its buffer's pages."""
    client, router, server, other = lab.nodes(client="tcp", router="tcp tcp1 tcp2", server="tcp1",
                                              other="tcp2")
    join(client, [router], server)
    join(client, [router], other)
    service = server.serve()
    other.serve()
    client.traffic(other, "--size 16k --count 1")
    client.traffic(server, "--size 16k --count 50 --window 1")

    router.rails[1].shape("netem delay 2s")
    held = client.start_traffic(server, "--size 16k --count 1 --no-report")
    sleep(0.1)
    router.lnetctl("net del --net tcp1")
    client.traffic(other, "--size 16k --count 5 --window 1")
    sleep(3)
    held.stop()
    totals = service.stop()
    assert (totals["received"], totals["corrupt"]) == (51, 0)
