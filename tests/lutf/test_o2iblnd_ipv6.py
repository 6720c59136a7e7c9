# SPDX-License-Identifier: GPL-2.0
"""The RDMA driver with IPv6 NIDs, whose headers leave 24 bytes less for a payload."""

from lab import wait_for


def test_ipv6_nids_carry_every_kind_of_message_and_outlive_a_cut(lab):
    a, b = lab.guests(a="o2ib", b="o2ib", ipv6=True)
    assert ":" in a.nid
    for number, node in enumerate((a, b), start=1):
        # The connection manager finds a neighbour only from a link-local address.
        node.ip([f"address add fe80::{number}/64 dev eth0 nodad"])
        node.serve()
    a.lnetctl(f"ping {b.nid} --timeout 20")
    options = "--op put,get --size 0,1,3952,3953,3977,20001,1M --count 14"
    a.traffic(b, options)
    b.traffic(a, options)

    a.rails[0].cut()
    assert a.attempt(f"lnetctl ping {b.nid} --timeout 1").status
    a.rails[0].mend()
    wait_for(lambda: a.attempt(f"lnetctl ping {b.nid}").status == 0)
    assert b.local_nis(3)[b.nid]["lnd statistics"]["protocol_errors"] == 0
