# SPDX-License-Identifier: GPL-2.0
"""The TCP driver against stock's. Stock routes between two of ours, and so carries every size."""

import pytest

from lab import Machine, wait_for
from socklnd_tools import connections, counters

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


def test_every_size_crosses_stock_both_ways(lab):
    stock = Machine("tcp1 tcp2", stock=True, memory_mb=2048)
    a, router, b = lab.guests(a="tcp1", router=stock, b="tcp2")
    router.write("/sys/module/ksocklnd/parameters/zc_min_payload", "16384")
    router.lnetctl("set routing 1")
    a.lnetctl(f"route add --net tcp2 --gateway {router.nids[0]}")
    b.lnetctl(f"route add --net tcp1 --gateway {router.nids[1]}")
    b.serve()
    wait_for(lambda: a.attempt(f"lnetctl ping {b.nid} --timeout 5").status == 0)
    a.traffic(b, "--size 0,1,927,928,4096,16383,16384,65537,1M --op put,get --offset 0,4093 "
                 "--count 144 --window 16")
    for node in a, b:
        seen = counters(node)
        assert seen["zero_copy_sends"] >= 24
        assert seen["protocol_errors"] == seen["timeouts"] == 0
