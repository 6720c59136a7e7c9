# SPDX-License-Identifier: GPL-2.0
"""The TCP driver against stock's."""

import pytest

from lab import Machine, wait_for
from socklnd_tools import connections, counters, lose_ports

pytestmark = pytest.mark.stock


@pytest.mark.parametrize("ipv6", [False, True], ids=["ipv4", "ipv6"])
def test_either_side_dials_and_reconnects(lab, ipv6):
    ours, stock = lab.guests(ours="tcp", stock=Machine("tcp", stock=True), ipv6=ipv6)

    def reaches(node, to):
        return node.attempt(f"lnetctl ping {to.nid} --timeout 10").status == 0

    assert reaches(stock, ours)
    wait_for(lambda: counters(ours)["accepted"] == 3)
    assert reaches(ours, stock)

    # Stock keeps its ends, and would refuse ours as duplicates but for a new incarnation.
    ours.rails[0].cut()
    ours.run("ss -tK")
    ours.rails[0].mend()
    dead = connections(stock)
    assert dead
    ours.lnetctl(f"net set --nid {ours.nid} --conns-per-peer 3")
    wait_for(lambda: reaches(ours, stock))
    assert not connections(stock) & dead

    # Stock drops these, and still returns their cookies. It allows one connection of each type.
    ours.traffic(stock, "--size 16k,1M --op put-noack --count 20 --no-report")
    seen = counters(ours)
    assert (seen["connections"], seen["zero_copy_sends"], seen["protocol_errors"]) == (3, 20, 0)


def test_connections_to_stock_leave_a_dead_member_of_a_bond(lab):
    ours, stock = lab.guests(ours="tcp", stock=Machine("tcp", stock=True))
    ours.lnetctl(f"ping {stock.nid}")
    wait_for(lambda: counters(ours)["connections"] == 3)
    lose_ports(ours, 1, 1)
    wait_for(lambda: ours.attempt(f"lnetctl ping {stock.nid} --timeout 3").status == 0)
    wait_for(lambda: counters(ours)["connections"] == 3)
    assert (counters(ours)["paths_abandoned"], counters(ours)["timeouts"]) == (1, 0)
