# SPDX-License-Identifier: GPL-2.0
"""The RDMA driver on Soft-iWARP, and with the limits that real devices report."""

import pytest

from lab import Machine, wait_for

# Work requests in a queue, and pieces in a work request; the lowest come last.
DEVICES = {"hfi1": (16383, 96), "mlx5": (8192, 30), "irdma": (4063, 13), "irdma's X722": (4063, 3)}


def exchange(a, b):
    for node in a, b:
        node.lnetctl("lnet configure")
        node.lnetctl("net add --net o2ib --if eth0 --peer-credits 128")
    servers = [node.serve() for node in (a, b)]
    a.traffic(b, "--op put,get --size 0,3976,3977,20001 --offset 0,4095 --count 16")
    a.traffic(b, "--op put,get --size 1M --offset 4095 --count 2")
    b.traffic(a, "--op put,get --size 70001 --offset 7 --fragment 1001 --count 2")
    b.traffic(a, "--op put,put-noack --size 64 --window 200 --count 400")
    assert a.local_nis(3)[a.nid]["lnd statistics"]["connections_closed"] == 0
    for server in servers:
        server.stop()
    for node in a, b:
        wait_for(lambda node=node: node.attempt("lnetctl lnet unconfigure").status == 0)


@pytest.fixture
def pair(lab):
    return lab.guests(**dict.fromkeys("ab", Machine("o2ib", kernel="debug")), configure=False)


def test_messages_arrive_within_real_devices_limits(pair):
    for requests, pieces in DEVICES.values():
        for node in pair:
            node.run(f"modprobe lab_limits requests={requests} pieces={pieces}; rmmod lab_limits")
        exchange(*pair)


def test_messages_arrive_over_iwarp(pair):
    for node in pair:
        node.run("rdma link del rxe_eth0; modprobe siw; rdma link add siw0 type siw netdev eth0")
    exchange(*pair)
