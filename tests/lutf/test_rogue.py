# SPDX-License-Identifier: GPL-2.0
"""A peer that misbehaves hurts nobody else, and what it can make a node keep is bounded.

    x, the rogue ---- tcp ---- a, the node ---- tcp1
    b, a good peer ----'
"""

import os
from pathlib import Path

import pytest

from lab import side_by_side, wait_for
from socklnd_tools import counters

ROGUE = str(Path(__file__).with_name("rogue_peer.py"))


@pytest.fixture
def nodes(lab):
    a, b, x = lab.nodes(a="tcp tcp1", b="tcp", x="tcp", configure=False)
    side_by_side(lambda node: node.configure(), [a, b])

    def rogue(*words):
        return x.start(["/usr/bin/python3", "-BES", ROGUE, words[0], x.rails[0].address,
                        a.rails[0].address, *map(str, words[1:])])

    return a, b, x, rogue


def wait_until_idle(node):
    wait_for(lambda: not node.statistics()["msgs_alloc"])
    assert all(ni["available_tx_credits"] == ni["max_ni_tx_credits"]
               for ni in node.peer_nis().values())


@pytest.mark.parametrize("seed", range(1, 1 + int(os.environ.get("ROGUE_SEEDS", 1))))
def test_nonsense_from_one_peer_costs_another_nothing(nodes, seed):
    a, b, x, rogue = nodes
    a.lnetctl("set routing 1")
    a.lnetctl(f"peer add --prim_nid {b.nid}")
    a.serve("--buffers 2")
    target = a.serve("--portal 41 --buffers 4")
    honest = b.start_traffic(a, "--op put,get --size 64,5000 --pause 50")
    script = rogue("nonsense", seed, 600)
    script.wait_for_output("connected")
    asking = a.start_traffic(x, "--op put,get --size 64,500 --pause 50 --timeout 2 --no-report")
    script.check(timeout=600)

    honest.stop().check()
    asked = asking.stop().result()
    assert asked["completed"] + asked["failed"] == asked["sent"] > 0
    assert target.stop()["received"] > 0, "the nonsense reached descriptors"
    assert counters(a)["protocol_errors"] > 0
    a.attempt(f"lnetctl peer del --prim_nid {x.nid}")
    wait_until_idle(a)


def test_a_peer_cannot_take_a_configured_peers_nids(nodes):
    a, b, x, rogue = nodes
    a.lnetctl(f"peer add --prim_nid {b.nid}")
    server = a.serve("--portal 41 --buffers 1")
    b.traffic(a, "--portal 41 --count 1")

    for victim in b, a:
        assert rogue("impersonate", victim.rails[0].address).check().stdout == "closed\n"
    assert counters(a)["rejected_wrong_nid"] == 2
    rogue("usurp", b.rails[0].address).check()
    assert a.peers()[b.nid] == [b.nid] and a.peers()[x.nid] == [x.nid]
    assert a.peer_nis()[b.nid]["health stats"]["health value"] == 1000
    assert a.statistics()["claims_refused"] == 7
    b.traffic(a, "--portal 41 --count 1")
    assert server.stop()["received"] == 2
    assert counters(b)["dialled"] == counters(b)["connections"], "it never had to reconnect"

    # As for a peer behind NAT.
    a.lnetctl("set verify_peers 0")
    assert rogue("impersonate", b.rails[0].address).check().stdout == "accepted\n"


@pytest.mark.parametrize("role", ["peer", "gateway"])
def test_a_nid_that_has_spoken_from_its_own_address_cannot_be_taken(nodes, role):
    a, b, x, rogue = nodes
    if role == "gateway":
        b.lnetctl("set routing 1")
        a.lnetctl(f"route add --net tcp5 --gateway {b.nid}")
    a.lnetctl(f"discover {b.nid}")

    assert rogue("impersonate", b.rails[0].address).check().stdout == "closed\n"
    rogue("annex", b.rails[0].address).check()
    assert a.peers()[b.nid] == [b.nid] and a.peers()[x.nid] == [x.nid]
    b.serve("--buffers 1")
    a.traffic(b, "--count 4")
    assert counters(b)["dialled"] + counters(b)["accepted"] == counters(b)["connections"]


def test_a_client_behind_nat_is_served_and_may_call_again(nodes):
    a, _, _, rogue = nodes
    rogue("behind_nat", "198.18.0.77").check()
    assert list(a.peers()) == ["198.18.0.77@tcp"]


def test_records_of_arrivals_may_outgrow_128_mib_on_a_large_node(nodes):
    a, _, _, rogue = nodes
    rogue("senders", 600).check(timeout=600)
    assert a.statistics()["limit_refusals"] == 0
    rogue("senders", 1200).check(timeout=600)
    assert a.statistics()["limit_refusals"] > 0, "an eighth of this guest's memory is the limit"


def test_peers_and_their_nids_are_bounded_and_idle_ones_age_out(nodes):
    a, b, x, rogue = nodes
    rogue("pushes", 100).check()
    assert [len(nids) for nids in a.peers().values()] == [51]

    server = a.serve("--buffers 1")
    b.traffic(a, "--count 1 --op put-noack --no-report")
    server.stop()
    a.lnetctl("peer add --prim_nid 198.18.0.99@tcp")
    a.lnetctl("route add --net tcp5 --gateway 198.18.0.98@tcp")
    a.lnetctl("set max_peers 20")
    rogue("crowd", 30).check()
    peers, seen = a.peers(), a.statistics()
    assert len(peers) == 20 and seen["limit_refusals"] == 14
    assert 80 <= sum(map(len, peers.values())) < 100 and seen["nid_refusals"] > 0

    a.lnetctl("set peer_idle_timeout 1")
    relied_on = {b.nid, "198.18.0.99@tcp", "198.18.0.98@tcp"}
    wait_for(lambda: a.peers().keys() == relied_on, lambda: f"fewer peers than {a.peers()}")
    assert a.statistics()["peers_aged_out"] == 17


def test_unread_answers_and_parked_messages_are_bounded(lab, nodes):
    a, b, x, rogue = nodes
    lab.guest.set_parameter("ksocklnd", "tx_buffer_size", 4096)
    a.lnetctl("set max_messages 200")
    deaf = rogue("deaf", 3000)
    wait_for(lambda: a.statistics()["recv_count"] >= 3000)
    seen = a.statistics()
    assert seen["answer_refusals"] > 1000 and seen["msgs_max"] < 400
    b.lnetctl(f"ping {a.nid} --timeout 60")

    # A service with one buffer takes the first PUT, and none may wait for the next.
    a.lnetctl("set max_messages 100")
    a.serve("--buffers 1 --service-time 1000")
    failed = b.start_traffic(a, "--size 64k --count 4 --no-report").result()["failed"]
    assert a.statistics()["parking_refusals"] == failed > 0

    deaf.interrupt()
    wait_until_idle(a)
