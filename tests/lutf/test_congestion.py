# SPDX-License-Identifier: GPL-2.0
"""Overtaking, windows, and services that hold slots."""

import pytest

from lab import side_by_side, takes, wait_for
from lab.routed import add_route, join

pytestmark = pytest.mark.clock

SLOW = "tbf rate 8mbit burst 32k latency 40ms"
FOR_AN_HOUR = "--service-time 3600000"


def use_windows(*nodes):
    for node in nodes:
        node.lnetctl("set window_portals 40")


def requests(client, server):
    return client.lnetctl(f"peer show -v --nid {server.nid}")["peer"][0].get("requests", {})


def waits_for(client, server, portal):
    return client.lnetctl(f"explain {server.nid} --portal {portal}")["explain"]["waits for"]


def assert_healthy(*nodes):
    for node in nodes:
        nis = {**node.local_nis(), **node.peer_nis()}
        assert {ni["health stats"]["health value"] for nid, ni in nis.items()
                if nid != "0@lo"} == {1000}


def completed_during(runs, yardstick, count):
    """What each run completes while one of them completes at least `count`."""
    for run in runs:
        run.wait_for_progress()
    before = [run.completed for run in runs]
    goal = yardstick.completed + count
    wait_for(lambda: yardstick.completed >= goal)
    return [run.completed - earlier for run, earlier in zip(runs, before)]


def test_expedited_messages_pass_a_queue_of_bulk(lab):
    a, b = lab.nodes(a="tcp", b="tcp")
    b.serve("--portal 40,41,42")
    a.lnetctl("udsp add --portal 42 --expedite")
    a.lnetctl(f"discover {b.nid}")
    a.rails[0].shape(SLOW)
    bulk = a.start_traffic(b, "--size 64k --window 1000 --no-check")
    wait_for(lambda: waits_for(a, b, 40) == "peer credit")
    assert waits_for(a, b, 42) == "nothing"

    with takes(at_most=5):  # The queue is over a minute long.
        a.lnetctl(f"ping {b.nid} --timeout 60")
    a.traffic(b, "--portal 41 --size 64 --op put,get --count 4 --expedite")
    a.traffic(b, "--portal 42 --size 64 --op put,get --count 4")
    assert bulk.completed < 900, "they waited for the bulk"
    assert_healthy(a, b)


@pytest.mark.real_clock_too
def test_a_reserved_connection_opens_on_demand_once_both_agree(lab):
    a, b, plain = lab.nodes(a="tcp", b="tcp", plain="tcp")
    b.serve()
    b.lnetctl("set reserved_connection 0")
    a.lnetctl("net del --net tcp")
    a.lnetctl("net add --net tcp --if eth0 --reserved-tos 16 --skip-mr-route-setup")

    def reserved_sends(node, options, sender=a):
        sender.traffic(b, f"--count 20 --size 64,64k --op put,get --no-report {options}")
        return node.local_nis(3)[node.nid]["lnd statistics"]["reserved_sends"]

    assert reserved_sends(a, "--expedite") == 0
    b.lnetctl("set reserved_connection 1")
    assert reserved_sends(a, "") == 0
    wait_for(lambda: reserved_sends(a, "--expedite") >= 20)
    assert reserved_sends(b, "--expedite") >= 20, "responses inherit the class"
    assert reserved_sends(plain, "--expedite", plain) == 0, "it has no type of service for one"


def test_a_budget_is_shared_among_the_active_senders(lab):
    a, b, server = lab.nodes(a="tcp", b="tcp", server="tcp")
    use_windows(a, b)
    server.serve("--budget 12 --service-time 10")
    first = a.start_traffic(server, "--size 64 --window 20")
    first.wait_for_progress()
    wait_for(lambda: requests(a, server)["window"] == 12)
    second = b.start_traffic(server, "--size 64 --window 20")
    wait_for(lambda: requests(a, server)["window"] == 6)
    shown = requests(a, server)
    assert shown["round trip us"] > shown["queueing delay us"] > 0
    second.stop().check()
    wait_for(lambda: requests(a, server)["window"] == 12)
    first.stop().check()
    wait_for(lambda: requests(a, server)["window"] == 4, "the window to lapse")
    assert_healthy(a, b, server)


@pytest.mark.real_clock_too
def test_only_requests_wait_for_a_window_and_slots_expire(lab):
    client, server = lab.nodes(client="tcp", server="tcp")
    use_windows(client)
    server.lnetctl("set slot_timeout 3600")
    service = server.serve(f"--budget 1 {FOR_AN_HOUR}")
    server.serve("--portal 41")
    client.lnetctl(f"discover {server.nid}")
    stuck = client.start_traffic(server, "--size 64 --count 10 --window 10 --no-report")
    wait_for(lambda: requests(client, server)["waiting"] == 6)
    assert requests(client, server)["in flight"] == 4
    assert [waits_for(client, server, portal) for portal in (40, 41)] == ["window", "nothing"]

    client.traffic(server, "--portal 41 --size 64,1M --op put,get --count 8")
    client.traffic(server, "--op get --count 8")
    with takes(at_least=0.2, at_most=0.3):
        given_up = client.start_traffic(server, "--size 64 --count 2 --timeout 0.2 --no-report")
        assert given_up.result()["failed"] == 2
    assert requests(client, server)["waiting"] == 6 and stuck.completed == 0

    stuck.job.signal(9)
    wait_for(lambda: requests(client, server)["in flight"] == 0)
    assert service.stop()["received"] == 8 + 1, "the GETs, and the PUT that had the slot"
    server.lnetctl("set slot_timeout 1")
    server.serve(f"--portal 42 --budget 1 {FOR_AN_HOUR}")
    client.traffic(server, "--portal 42 --size 64 --count 2")
    assert server.statistics()["slots_expired"] == 2
    assert_healthy(client, server)


def test_ignoring_the_window_or_expediting_everything_gains_nothing(lab):
    honest, deaf, pushy, server = lab.nodes(honest="tcp", deaf="tcp", pushy="tcp", server="tcp")
    use_windows(honest, pushy)
    deaf.lnetctl("set receiver_windows 0")
    # Slow, so that the service stays the bottleneck however long the round trip.
    server.serve("--budget 6 --service-time 150")
    runs = [node.start_traffic(server, f"--size 64 --window 24 {options}")
            for node, options in ((honest, ""), (deaf, ""), (pushy, "--expedite"))]
    done = completed_during(runs, runs[0], 40)
    assert done[0] > 0.25 * sum(done), done
    assert server.statistics()["window_excesses"] > 0
    for run in runs:
        run.stop()
    for run in runs:
        run.check()
    assert_healthy(honest, server)


def test_a_full_pool_starves_none_of_many_expedited_senders(lab):
    *clients, router, server = lab.nodes(a="tcp", b="tcp", c="tcp", d="tcp", router="tcp tcp1",
                                         server="tcp1")
    join(clients[0], [router], server)
    side_by_side(lambda client: add_route(client, "tcp1", router), clients[1:])
    router.lnetctl("set small_buffers 4")
    router.rails[1].shape("tbf rate 1mbit burst 8k latency 40ms")
    server.serve("--buffers 1")
    runs = [client.start_traffic(server, "--window 16 --no-check --expedite") for client in clients]
    wait_for(lambda: sum(run.completed for run in runs) > 40)
    before = [run.completed for run in runs]
    wait_for(lambda: sum(run.completed for run in runs) > sum(before) + 160)
    done = [run.completed - earlier for run, earlier in zip(runs, before)]
    assert min(done) > 0.1 * sum(done), done


def test_a_router_serves_senders_that_keep_no_window_in_turn(lab):
    modest, greedy, router, server = lab.nodes(modest="tcp", greedy="tcp", router="tcp tcp1",
                                               server="tcp1")
    join(modest, [router], server)
    add_route(greedy, "tcp1", router)
    router.rails[1].shape("tbf rate 2mbit burst 8k latency 40ms")
    server.serve("--buffers 1")
    runs = [node.start_traffic(server, f"--window {window} --no-check")
            for node, window in ((modest, 16), (greedy, 96))]
    done = completed_during(runs, runs[1], 150)
    assert done[0] > 0.3 * sum(done), f"in order of arrival it would have a seventh of {done}"
    assert_healthy(modest, router)


@pytest.mark.real_clock_too
def test_two_nodes_that_serve_each_other_do_not_deadlock(lab):
    nodes = lab.nodes(a="tcp", b="tcp")
    use_windows(*nodes)
    for node in nodes:
        node.lnetctl("set slot_timeout 3600")
        node.serve("--budget 1 --service-time 1 --buffers 2")
    runs = [node.start_traffic(other, f"--count 90 --window 32 --size 64,64k --op {ops}")
            for node, other in (nodes, nodes[::-1]) for ops in ("put", "put-noack,get")]
    for run in runs:
        run.check()
    assert all(node.statistics()["window_waits"] > 0 for node in nodes)
    assert_healthy(*nodes)


def test_the_portals_are_a_setting_like_any_other(lab):
    a, = lab.nodes(a="tcp")

    def portals():
        return str(a.lnetctl("global show -v")["global"]["window_portals"])

    assert portals() == "6-7,12-13,23-24,26,28-32"
    assert "window_portals" not in a.run("lnetctl export --backup")
    assert a.attempt("lnetctl set window_portals 64").status != 0
    a.lnetctl("set window_portals 6,62-63")
    exported = a.run("lnetctl export --backup")
    a.lnetctl("set window_portals none")
    assert portals() == "none"
    a.run("lnetctl apply -", exported)
    assert portals() == "6,62-63"
