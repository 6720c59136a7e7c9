# SPDX-License-Identifier: GPL-2.0
"""Sites' tunables, on stock and on us. Stock cannot serve `lnetctl traffic`, so it routes it.

    a ---- o2ib ---- stock ---- tcp ---- b

Three guests serve all the cases. Each case loads every module and unloads it, which is when stock
reports the memory that it has lost.
"""

from dataclasses import dataclass

import pytest
from lab import Lab, Machine, side_by_side, wait_for
from lab.guest import TRACK_ALLOCATIONS
from lab.routed import add_route
from socklnd_tools import counters

pytestmark = pytest.mark.stock


@dataclass(frozen=True)
class Site:
    """Module parameters. `depth` is the RDMA driver's peer_credits."""

    depth: int = 8
    ko2iblnd: str = ""
    ksocklnd: str = ""
    lnet: str = ""


SITES = {
    "default": Site(),
    # Sites have 128, for which stock asks for a longer completion queue than Soft-RoCE has.
    "omnipath": Site(120, """peer_credits_hiw=64 credits=1024 concurrent_sends=256 ntx=2048
                     map_on_demand=32 fmr_pool_size=2048 fmr_flush_trigger=512 conns_per_peer=4""",
                     "peer_credits=63 credits=2560 conns_per_peer=4"),
    "mellanox": Site(32, "peer_credits_hiw=16 concurrent_sends=64 map_on_demand=0",
                     "peer_credits=128 credits=1024 conns_per_peer=2"),
    "frugal": Site(16, """peer_credits_hiw=15 concurrent_sends=8 map_on_demand=256
                   conns_per_peer=2 require_privileged_port=1""",
                   "conns_per_peer=1 nagle=1 min_bulk=65536 enable_csum=1",
                   "lnet_peer_discovery_disabled=1"),
}
PAIRS = [("default", "default"), ("omnipath", "default"), ("default", "omnipath"),
         ("omnipath", "omnipath"), ("mellanox", "frugal"), ("frugal", "mellanox")]
ROUTER = """networks=o2ib(eth0),tcp(eth1) forwarding=enabled large_router_buffers=64
    small_router_buffers=512"""


@pytest.fixture(scope="module")
def guests(lab_session):
    lab = Lab(lab_session)
    try:
        nodes = lab.guests(a=Machine("o2ib", kernel_arguments=TRACK_ALLOCATIONS),
                           stock=Machine("o2ib tcp", stock=True),
                           b=Machine("tcp", kernel_arguments=TRACK_ALLOCATIONS), configure=False)
        side_by_side(unload, nodes)
        yield nodes
    finally:
        lab.close()


@pytest.fixture
def nodes(guests):
    yield guests
    side_by_side(unload, guests)


def unload(node):
    node.channel.kill_jobs()
    try:
        node.guest.unload()
    finally:
        node.guest.check_console()


def load(node, site):
    stock = node.guest.image.stock
    node.run(f"modprobe lnet {site.lnet} {ROUTER if stock else ''}".split())
    node.run(f"modprobe ko2iblnd peer_credits={site.depth} {site.ko2iblnd}".split())
    node.run(f"modprobe ksocklnd {site.ksocklnd}".split())
    if stock:
        node.run("lnetctl lnet configure --all")
        # In a virtual machine it starts with zero-copy off.
        node.write("/sys/module/ksocklnd/parameters/zc_min_payload", "16384")
    else:
        node.configure()


def carry_traffic(a, stock, b):
    add_route(a, "tcp", stock)
    add_route(b, "o2ib", stock)
    side_by_side(lambda node: node.serve("--buffers 4"), (a, b))

    def send(ends):
        node, other = ends
        wait_for(lambda: node.attempt(f"lnetctl ping {other.nid} --timeout 5").status == 0)
        node.traffic(other, "--op put,get --size 0,3976,3977,70001,1M --offset 4095 --count 10")
        # More than the deepest queue, so that every credit has to come back.
        node.traffic(other, "--op put,put-noack,get --size 64,64,5000 --window 150 --count 150")

    side_by_side(send, [(a, b), (b, a)])


@pytest.mark.parametrize("dialler", ["stock", "ours"])
@pytest.mark.parametrize("theirs, ours", PAIRS)
def test_either_end_dials_carries_traffic_closes_and_unloads(nodes, theirs, ours, dialler):
    a, stock, b = nodes
    side_by_side(lambda node: load(node, SITES[theirs if node is stock else ours]), nodes)

    # The first ping must succeed, whatever the ends have to agree on first.
    for node, nid in zip((a, b), stock.nids):
        caller, target = (stock, node.nid) if dialler == "stock" else (node, nid)
        caller.run(f"lnetctl ping {target} --timeout 60")
    assert counters(b)["accepted" if dialler == "ours" else "dialled"] == 0
    too_deep = dialler == "stock" and SITES[theirs].depth > SITES[ours].depth
    rejected = counters(a)["requests_rejected"]

    carry_traffic(*nodes)
    rdma, tcp = counters(a), counters(b)
    assert (rdma["connections_closed"], rdma["protocol_errors"]) == (0, 0)
    assert (tcp["connections"], tcp["protocol_errors"]) == (tcp["accepted"] + tcp["dialled"], 0)

    # The end that dialled closes, under the other's eyes.
    side_by_side(unload, [stock] if dialler == "stock" else [a, b])
    assert bool(rejected) == too_deep


def test_stock_without_typed_connections_is_reached_after_it_has_dialled(nodes):
    _, stock, b = nodes
    load(stock, Site(ksocklnd="typed_conns=0 sock_timeout=10"))
    load(b, SITES["default"])

    # It sends nothing on the connection that it dials, so it needs ours.
    theirs = stock.start(f"lnetctl ping {b.nid} --timeout 60")
    wait_for(lambda: counters(b)["accepted"])
    b.run(f"lnetctl ping {stock.nids[1]} --timeout 60")
    theirs.wait()
