# SPDX-License-Identifier: GPL-2.0
"""An address moves from one node to another, and messages still reach the node they are for.

    c, the sender ---- tcp ----- a ---- b
          '----------- tcp1 ----' . . . '     a's address on tcp1 moves to b
"""

import pytest

from lab import Machine, side_by_side, wait_for


def move_address(a, b, *neighbours):
    """As in a failover. Nobody tells a's LNet."""
    old, new = a.rails[-1], b.rails[-1]
    a.run(f"ip address flush dev {old.interface}")
    b.run(f"""ip address flush dev {new.interface}
        ip address add {old.address}/24 dev {new.interface}
        lnetctl net add --net {new.net} --if {new.interface}""")
    for node in neighbours:
        node.run("ip neighbour flush all")
    return old.nid


def start(lab, standby="tcp tcp1", settings=""):
    c, a, b = lab.nodes(c="tcp tcp1", a="tcp tcp1", b=standby)
    b.lnetctl("net del --net tcp1")
    if settings:
        side_by_side(lambda node: node.run("lnetctl", settings), (a, b, c))
    return c, a, b


@pytest.mark.parametrize("standby", ["tcp tcp1", "tcp1"], ids=["second", "only"])
@pytest.mark.parametrize("settings", ["", "set exactly_once 0"], ids=["confirmed", "plain"])
@pytest.mark.clock
def test_messages_for_a_node_never_reach_the_one_that_took_its_address(lab, standby, settings):
    c, a, b = start(lab, standby, settings)
    owner, taker = a.serve("--buffers 2"), b.serve("--buffers 2")
    assert set(c.traffic(a, "--count 20")["peer_rails"]) == set(a.nids)

    moved = move_address(a, b, c)
    run = c.start_traffic(a, "--op put,get --pause 20")
    wait_for(lambda: moved not in c.peers()[a.nid])
    run.wait_for_progress()
    run.stop().check_accounted_for()
    assert taker.stop()["received"] == 0 and owner.stop()["received"] > 20

    b.serve("--buffers 2")
    c.traffic(moved, "--count 10")
    assert moved not in c.peers()[a.nid], "a goes on listing it, as down"


@pytest.mark.parametrize("settings", ["", "set exactly_once 0"], ids=["confirmed", "plain"])
def test_a_move_is_noticed_although_the_old_owner_says_nothing(lab, settings):
    c, a, b = start(lab, settings=settings)
    a.serve("--buffers 2")
    taker = b.serve("--buffers 2")
    c.lnetctl("udsp add --src tcp --priority 0")
    c.traffic(a, "--count 5")

    a.rails[1].cut()
    new = b.rails[1]
    b.run(f"""ip address flush dev {new.interface}
        ip address add {a.rails[1].address}/24 dev {new.interface}
        lnetctl net add --net tcp1 --if {new.interface}""")
    c.run("ip neighbour flush all; lnetctl udsp del --all")
    c.start_traffic(a, "--count 40 --pause 10").check_accounted_for()
    assert taker.stop()["received"] == 0
    wait_for(lambda: c.peers()[a.nid] == [a.nid])


def test_a_configured_peer_keeps_a_moved_nid_but_does_not_use_it(lab):
    c, a, b = start(lab)
    c.lnetctl(f"peer add --prim_nid {a.nid} --nid {a.nids[1]}")
    a.serve("--buffers 2")
    taker = b.serve("--buffers 2")
    c.traffic(a, "--count 20")

    moved = move_address(a, b, c)
    b.lnetctl(f"ping {c.nids[1]} --source {moved}")
    assert list(c.traffic(a, "--count 40 --pause 20")["peer_rails"]) == [a.nid]
    assert taker.stop()["received"] == 0 and c.peers()[a.nid] == a.nids

    b.run(f"lnetctl net del --net tcp1; ip address flush dev {b.rails[1].interface}")
    a.run(f"ip address add {a.rails[1].address}/24 dev {a.rails[1].interface}")
    c.run("ip neighbour flush all")
    run = c.start_traffic(a, "--pause 20")
    run.wait_for_progress(*c.nids)
    run.stop().check()


@pytest.mark.clock
def test_a_restarted_peer_gets_the_first_message_after_refusing_it(lab):
    a, b = lab.nodes(a="tcp", b="tcp")
    server = b.serve("--buffers 1")
    a.traffic(b, "--count 1")
    server.stop()
    b.lnetctl("lnet unconfigure")
    b.configure()
    b.serve("--buffers 1")
    wait_for(lambda: a.attempt(f"lnetctl ping {b.nid}").status == 0)

    assert a.traffic(b, "--count 4 --op put,get")["receiver"]["received"] == 4
    assert b.statistics()["misdirected"] > 0


@pytest.mark.clock
def test_a_message_that_waits_for_discovery_can_be_given_up(lab):
    a, b = lab.nodes(a="tcp", b="tcp")
    a.lnetctl("set transaction_timeout 100000")
    b.lnetctl("fault drop add -s *@tcp -d *@tcp -r 1")
    summary = a.start_traffic(b, "--count 3 --timeout 1").result()
    assert (summary["sent"], summary["failed"]) == (3, 3)


@pytest.mark.stock
def test_a_stock_peers_moved_address_is_not_used_for_it(lab):
    stock = Machine("tcp tcp1", stock=True)
    c, a, b = lab.guests(c="tcp tcp1", a=stock, b=stock)
    b.lnetctl("net del --net tcp1")
    c.lnetctl(f"discover {a.nid}")

    def pings_answered_by():
        replies = c.lnetctl("ping " + " ".join([a.nid] * 8))["ping"]
        return {ni["nid"] for reply in replies for ni in reply["peer_ni"]}

    assert pings_answered_by() == set(a.nids)
    moved = move_address(a, b, c)
    b.lnetctl(f"ping {c.nids[1]} --source {moved}")

    def noticed():
        assert b.nid not in pings_answered_by()
        return moved not in c.peers()[a.nid]

    wait_for(noticed)
    assert b.nid not in pings_answered_by()
