# SPDX-License-Identifier: GPL-2.0
"""Routing among stock nodes, each a guest.

    client -- tcp -- router -- tcp1 -- eth0 :server
                                    -- eth1
"""

import pytest

from lab import Machine, wait_for
from lab.routed import add_route, counters, health, join, wait_for_arrivals, wait_for_routes

pytestmark = pytest.mark.stock


def test_our_router_between_stock_nodes(lab):
    client, router, server = lab.guests(client=Machine("tcp", stock=True),
                                        router=Machine("tcp tcp1", memory_mb=512),
                                        server=Machine("tcp1 tcp1", stock=True))
    join(client, [router], server)
    discovered = client.run(f"lnetctl discover {server.nid}")
    assert all(f"- nid: {nid}" in discovered for nid in server.nids)
    server.lnetctl(f"ping {client.nid}")

    server.rails[1].cut()
    client.lnetctl("ping --timeout 60" + f" {server.nids[1]}" * 8)
    assert counters(router)["forwards_rescued"] > 0
    assert counters(router)["nacks_sent"] == counters(router)["adverts_sent"] == 0

    router.lnetctl("set routing 0")
    wait_for_routes(client, "down")


def test_our_nodes_across_a_stock_router(lab):
    client, router, server = lab.guests(client="tcp", router=Machine("tcp tcp1", stock=True),
                                        server="tcp1 tcp1", configure=False)
    router.guest.unload()
    router.run(["modprobe", "lnet", "networks=tcp(eth0),tcp1(eth1)", "forwarding=enabled",
                "large_router_buffers=32", "small_router_buffers=256"])
    router.lnetctl("lnet configure --all")
    for node, far_net in (client, "tcp1"), (server, "tcp"):
        node.configure()
        add_route(node, far_net, router)
    server.serve("--buffers 4")
    wait_for(lambda: client.attempt(f"lnetctl ping {server.nid} --timeout 2").status == 0)
    client.traffic(server, "--op put,get,put-noack --size 0,4k,1M --count 18")

    client.lnetctl("set ack_routed_puts 1")
    alive, doomed = server.rails
    run = client.start_traffic(server, "--pause 5")
    wait_for_arrivals(doomed, 10)
    doomed.cut()
    wait_for(lambda: health(client, doomed.nid) < 1000)
    wait_for_arrivals(alive, 100)
    run.stop().check()
