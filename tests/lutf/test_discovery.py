# SPDX-License-Identifier: GPL-2.0
"""Peers learn each other's NIDs, and keep to what the administrator said."""

import pytest

from lab import Machine, wait_for

RAILS = "tcp tcp1"


def peer_of(node, nid):
    return node.lnetctl(f"peer show --nid {nid}")["peer"][0]


def discover(node, nid):
    found = node.lnetctl(f"discover {nid}")["discover"][0]
    return found["primary nid"], [ni["nid"] for ni in found.get("peer_ni") or found["peer ni"]]


def knows(node, other, nids=None):
    """Whether `other` is the node's only peer, by its primary NID and with just those NIDs."""
    peers = {primary: set(its_nids) for primary, its_nids in node.peers().items()}
    return peers == {other.nid: set(nids or other.nids)}


def assert_changes_are_pushed(changing, watching):
    rail = changing.rails[1]
    changing.lnetctl(f"net del --net {rail.net}")
    wait_for(lambda: knows(watching, changing, [changing.nid]))
    changing.lnetctl(f"net add --net {rail.net} --if {rail.interface} --skip-mr-route-setup")
    wait_for(lambda: knows(watching, changing))


@pytest.mark.smoke
@pytest.mark.parametrize("ipv6", [False, True], ids=["ipv4", "ipv6"])
def test_two_rails_are_discovered_from_either_side(lab, ipv6):
    a, b = lab.nodes(a=RAILS, b=RAILS, ipv6=ipv6)
    assert discover(a, b.nids[1]) == (b.nid, b.nids)
    wait_for(lambda: knows(b, a))
    assert peer_of(b, a.nid)["Multi-Rail"]

    a.lnetctl(f"peer del --prim_nid {b.nid}")
    b.lnetctl(f"peer del --prim_nid {a.nid}")
    a.serve("--buffers 1")
    assert set(b.traffic(a, "--count 20")["peer_rails"]) == set(a.nids)
    assert knows(b, a)
    wait_for(lambda: knows(a, b))

    assert_changes_are_pushed(a, b)
    # A rail that has just come back, or is slow to connect, is passed over for a while.
    wait_for(lambda: set(b.traffic(a, "--count 20")["peer_rails"]) == set(a.nids), timeout=60)


def test_nids_met_one_by_one_merge_into_one_peer(lab):
    a, b = lab.nodes(a=RAILS, b=RAILS)
    b.serve("--buffers 1")
    a.lnetctl(f"ping {b.nids[1]} {b.nids[0]}")
    assert a.peers() == {nid: [nid] for nid in b.nids}

    for run in [a.start_traffic(nid, "--count 50") for nid in b.nids]:
        run.check()
    assert knows(a, b)
    wait_for(lambda: knows(b, a))


def test_a_configured_peer_keeps_its_nids(lab):
    a, b = lab.nodes(a="tcp tcp1 tcp2", b="tcp tcp1 tcp2")
    b.serve("--buffers 1")
    a.lnetctl(f"peer add --prim_nid {b.nids[1]} --nid {b.nids[0]}")
    discover(a, b.nid)
    assert a.peers() == {b.nids[1]: [b.nids[1], b.nids[0]]}
    assert set(a.traffic(b, "--count 30")["peer_rails"]) == set(b.nids[:2])


def test_a_peer_that_is_not_multi_rail_sees_one_source(lab):
    a, b = lab.nodes(a="tcp tcp", b="tcp tcp")
    b.serve("--buffers 1")
    a.lnetctl(f"peer add --prim_nid {b.nid} --non_mr")
    summary = a.traffic(b, "--count 30")
    assert len(summary["rails"]) == 1 and list(summary["peer_rails"]) == [b.nid]
    assert a.peers()[b.nid] == [b.nid] and not peer_of(a, b.nid)["Multi-Rail"]


def test_a_locked_primary_outlasts_discovery_and_deletion(lab):
    a, b = lab.nodes(a=RAILS, b=RAILS)
    locked = b.nids[1]
    a.lnetctl(f"peer add --prim_nid {locked} --nid {b.nid} --lock_prim")
    discover(a, locked)
    assert a.peers() == {locked: [locked, b.nid]}
    a.lnetctl(f"peer del --prim_nid {locked}")
    assert a.peers() == {locked: [locked]}
    a.lnetctl(f"peer del --prim_nid {locked} --force")
    assert discover(a, locked) == (b.nid, b.nids)


@pytest.mark.parametrize("where", ["sender", "receiver"])
def test_with_discovery_off_only_the_named_nid_is_used(lab, where):
    a, b = lab.nodes(a=RAILS, b=RAILS)
    reticent = a if where == "sender" else b
    reticent.lnetctl("set discovery 0")
    b.serve("--buffers 1")
    assert list(a.traffic(b, "--count 20")["peer_rails"]) == [b.nid]
    assert knows(a, b, [b.nid]) and knows(b, a, [a.nid])

    reticent.lnetctl("set discovery 1")
    assert discover(a, b.nid) == (b.nid, b.nids)


@pytest.mark.stock
@pytest.mark.parametrize("ipv6", [False, True], ids=["ipv4", "ipv6"])
def test_discovery_with_stock_works_both_ways(lab, ipv6):
    ours, stock = lab.guests(ours=RAILS, stock=Machine(RAILS, stock=True), ipv6=ipv6)
    for near, far in (ours, stock), (stock, ours):
        # Stock refuses sends for a while after it has dialled an NI that was away.
        wait_for(lambda: near.attempt(f"lnetctl ping {far.nids[1]}").status == 0, timeout=15)
        assert discover(near, far.nids[1]) == (far.nid, far.nids)
        wait_for(lambda: knows(far, near))
        assert_changes_are_pushed(near, far)
        near.lnetctl(f"peer del --prim_nid {far.nid}")
        far.lnetctl(f"peer del --prim_nid {near.nid}")
