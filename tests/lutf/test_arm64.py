# SPDX-License-Identifier: GPL-2.0
"""An arm64 node with pages of 64 KiB, among x86 nodes with pages of 4 KiB."""

import os

import pytest

from lab import Machine
from lab.routed import join

pytestmark = pytest.mark.skipif(not os.environ.get("LAB_ARM64"), reason="run `make arm64`")

# On both sides of either page's size, of a small message's, and of a router's small buffer.
MIXED = "--op put,put-noack,get --size 0,1,3976,4096,4097,65535,65536,65537,1M --offset 0,1,4095"


def arm64(nets):
    return Machine(nets, kernel="arm64")


def exchange(one, other):
    for client, server in (one, other), (other, one):
        serving = server.serve()
        client.traffic(server, f"--count 150 {MIXED}")
        serving.stop()


@pytest.mark.parametrize("net", ["tcp", "o2ib"])
def test_it_is_an_end(lab, net):
    arm, x86 = lab.guests(arm=arm64(net), x86=net)
    assert arm.run("uname -m") == "aarch64\n"
    assert arm.run("grep -m1 KernelPageSize /proc/self/smaps").split()[1] == "64"
    exchange(arm, x86)


def test_it_routes_between_tcp_and_rdma(lab):
    client, router, server = lab.guests(client="tcp", router=arm64("tcp o2ib"), server="o2ib")
    join(client, [router], server)
    exchange(client, server)
    assert router.statistics()["route_count"] >= 300
