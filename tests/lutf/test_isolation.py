# SPDX-License-Identifier: GPL-2.0
"""One peer's trouble, and one flow's, stays its own. test_paths.py has the generated crowds."""

import pytest

from lab import clock, wait_for
from lab.routed import add_route, counters, join

pytestmark = pytest.mark.clock
NIS = "/sys/kernel/debug/lnet/nis"


def test_a_silent_peer_gives_a_request_back_and_still_gets_it_once(virtual_lab):
    a, b = virtual_lab.nodes(a="tcp", b="tcp")
    server = b.serve()
    a.traffic(b, "--count 5")
    b.rails[0].cut()
    summary = a.traffic(b, "--op put-noack --size 1000 --count 3 --window 3 --no-report")
    assert summary["worst_s"] <= 1
    assert counters(a)["early_sends"] == 3

    clock.sleep(10)
    b.rails[0].mend()
    wait_for(lambda: counters(a)["msgs_alloc"] == 0)
    totals = server.stop()
    assert (totals["received"], totals["duplicated"], totals["corrupt"]) == (8, 0, 0)
    assert counters(a)["unreported_failures"] == 0


def test_a_request_that_was_given_back_and_never_arrives_is_counted(virtual_lab):
    a, b = virtual_lab.nodes(a="tcp", b="tcp")
    b.serve()
    a.traffic(b, "--count 5")
    b.rails[0].cut()
    a.traffic(b, "--op put-noack --size 1000 --count 1 --no-report")
    wait_for(lambda: counters(a)["unreported_failures"] == 1, timeout=400)


def test_a_run_reports_what_is_lost_after_it_was_given_back(virtual_lab):
    a, b = virtual_lab.nodes(a="tcp", b="tcp")
    b.serve()
    a.lnetctl("set transaction_timeout 10")
    a.traffic(b, "--count 5")
    b.rails[0].cut()
    summary = a.start_traffic(b, "--op put-noack --size 1000 --count 3 --window 3").result()
    assert counters(a)["early_sends"] == counters(a)["unreported_failures"] == 3
    assert (summary["completed"], summary["failed"]) == (0, 3)
    assert sum(summary["errors"].values()) == 3


def test_small_messages_pass_bulk_with_no_rule(virtual_lab):
    a, b = virtual_lab.nodes(a="tcp", b="tcp")
    b.serve()
    a.rails[0].shape("tbf rate 8mbit burst 32k latency 40ms")
    bulk = a.start_traffic(b, "--size 1M --window 32 --no-check")
    bulk.wait_for_progress()
    a.start_traffic(b, "--size 1000 --window 1 --pause 50 --count 50").check_prompt(0.5)


def test_a_lone_small_message_takes_no_credit_of_its_interface(virtual_lab):
    a, b = virtual_lab.nodes(a="tcp", b="tcp")
    b.serve()

    def most_taken(options):
        a.run(f"echo 0 > {NIS}")
        a.traffic(b, f"--count 20 {options}")
        *_, credits, _, fewest = a.run(f"grep ^{a.nid} {NIS}").split()
        return int(credits) - int(fewest)

    assert most_taken("--size 16k --window 1") > 0
    assert most_taken("--size 1k --window 1 --pause 50 --no-report") == 0


def test_a_slow_destination_does_not_stop_a_connection_to_a_router(virtual_lab):
    client, router, slow, fast = virtual_lab.nodes(client="tcp", router="tcp tcp1", slow="tcp1",
                                                   fast="tcp1")
    router.lnetctl("set large_buffers 4")
    join(client, [router], slow)
    fast.lnetctl(f"route add --net tcp --gateway {router.nids[1]}")
    virtual_lab.guest.run(f"tc qdisc add dev {slow.rails[0].port} root netem rate 2mbit limit 100")
    for node in slow, fast:
        node.serve()
    client.traffic(fast, "--size 64k --count 5")
    bulk = client.start_traffic(slow, "--size 256k --window 16 --duration 20")
    clock.sleep(1)
    client.start_traffic(fast, "--size 64k --window 1 --pause 50 --duration 15").check_prompt(0.5)
    bulk.check()
    assert counters(router)["forwards_postponed"]
    assert counters(router)["buffer_drops"] == counters(slow)["duplicates"] == 0


def test_what_waits_for_a_routers_buffer_is_not_sent_again(virtual_lab):
    *clients, router, server = virtual_lab.nodes(**{f"c{n}": "tcp" for n in range(16)},
                                                 router="tcp tcp1", server="tcp1")
    join(clients[0], [router], server)
    router.lnetctl("set small_buffers 8")
    router.rails[1].shape("netem rate 2mbit")
    server.serve()
    for client in clients[1:]:
        add_route(client, "tcp1", router)
    runs = []
    for client in clients:
        runs.append(client.start_traffic(server, "--size 4k --window 6 --duration 8 --quiet"))
        clock.sleep(0.05)
    sent = sum(run.check()["sent"] for run in runs)
    assert server.statistics()["duplicates"] <= sent / 100
