# SPDX-License-Identifier: GPL-2.0
"""The RDMA driver against stock's. Stock cannot serve `lnetctl traffic`, so it routes it.

    a ---- o2ib ---- stock ---- tcp ---- b
"""

import pytest
from lab import Machine, wait_for
from lab.image import stock_series

pytestmark = pytest.mark.stock


def test_stock_carries_every_kind_of_transfer(lab):
    # Stock's router buffers take more than 1 GiB.
    router = Machine("o2ib tcp", stock=True, memory_mb=2048)
    a, stock, b = lab.guests(a="o2ib", stock=router, b="tcp")

    def restart(node, options=""):
        node.run("lnetctl net del --net o2ib; "
                 f"lnetctl net add --net o2ib --if eth0 --skip-mr-route-setup {options}")

    def pings(node, other):
        wait_for(lambda: node.attempt(f"lnetctl ping {other.nid} --timeout 5").status == 0)

    # Each end dials the other after a restart, and with the deeper queue.
    # Stock 2.15 can halt as it deletes a net that has connections, whoever is at their other end.
    if stock_series() != "2.15":
        pings(stock, a)
    restart(stock, "--peer-credits 32")
    pings(stock, a)
    restart(a, "--peer-credits 128 --conns-per-peer 2")
    a.lnetctl(f"ping {stock.nid}")

    # An optimised GET that matches nothing is answered, and the connection stays.
    unmatched = a.start_traffic(stock, "--op get --size 64k --count 1 --no-report").result()
    assert unmatched["errors"] == {"ENODATA": 1}

    stock.lnetctl("set routing 1")
    a.lnetctl(f"route add --net tcp --gateway {stock.nid}")
    b.lnetctl(f"route add --net o2ib --gateway {stock.nids[1]}")
    for node, other in (a, b), (b, a):
        other.serve()
        pings(node, other)
        node.traffic(other, "--op put,get --size 0,1,3976,3977,70001,1M --offset 0,4095 --count 24")
        node.traffic(other, "--op put,get --size 250k --offset 7 --fragment 1001 --count 2")
        node.traffic(other, "--op put,put-noack,get --size 64 --window 64 --count 300")
    shown = a.local_nis(3)[a.nid]["lnd statistics"]
    assert (shown["connections_closed"], shown["protocol_errors"]) == (0, 0)
