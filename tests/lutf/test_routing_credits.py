# SPDX-License-Identifier: GPL-2.0
"""The buffer credits that a router gives each neighbour.

    client -- tcp -- router -- tcp1 -- server
"""

import pytest

from lab import wait_for
from lab.routed import join


def test_new_buffer_credits_reach_a_known_neighbour(lab):
    client, router, server = lab.nodes(client="tcp", router="tcp tcp1", server="tcp1")
    join(client, [router], server)
    server.serve()

    def credits():
        shown = router.peer_nis()[client.nid]
        return shown["available_rtr_credits"], shown["min_rtr_credits"]

    def lowest_under_load(limit):
        """The way onward is slow, so a window of 6 is all in the router at once."""
        wait_for(lambda: credits()[0] == limit, lambda: f"{limit} credits, not {credits()}")
        client.traffic(server, "--size 256k --window 6 --count 12 --no-report")
        wait_for(lambda: credits()[0] == limit, lambda: f"{limit} credits, not {credits()}")
        return credits()[1]

    router.rails[1].shape("tbf rate 20mbit burst 32k latency 1s")
    assert 0 <= lowest_under_load(8) < 8

    router.lnetctl("set peer_buffer_credits 1")
    assert lowest_under_load(1) < 0, "messages waited for the one credit"
    router.lnetctl("set peer_buffer_credits 100")
    assert 90 < lowest_under_load(100) < 100

    # The net's own value comes first.
    router.lnetctl("net del --net tcp")
    router.lnetctl("net add --net tcp --if eth0 --peer-buffer-credits 40 --skip-mr-route-setup")
    wait_for(lambda: client.attempt(f"lnetctl ping {server.nid} --timeout 2").status == 0)
    assert 30 < lowest_under_load(40) < 40


@pytest.mark.clock
def test_a_forwarded_message_keeps_no_credit_while_it_awaits_its_receipt(lab):
    client, router, server = lab.nodes(client="tcp", router="tcp tcp1", server="tcp1")
    join(client, [router], server)
    server.serve()
    client.traffic(server, "--size 100 --count 5 --window 1")
    before = router.peer_nis()[server.nid]["min_tx_credits"]

    server.rails[0].shape("netem delay 150ms")
    client.traffic(server, "--size 100 --count 30 --window 30 --pause 20 --no-report")
    assert router.peer_nis()[server.nid]["min_tx_credits"] >= before - 1
