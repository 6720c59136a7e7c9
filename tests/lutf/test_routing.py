# SPDX-License-Identifier: GPL-2.0
"""Routes: their commands, their aliveness, and the choice among them.

    client -- tcp -- router(s) -- tcp1 -- server

A number in a comment is that of the test in Lustre's sanity-lnet.sh with the same assertions.
"""

from datetime import datetime

import pytest

from lab import side_by_side, takes, wait_for
from lab.routed import add_route, counters, join, routes, wait_for_routes

pytestmark = pytest.mark.clock


def refusal(node, command):
    job = node.attempt(f"lnetctl {command}")
    assert job.status == 234
    return job.stderr


def pings(node, target):
    return node.attempt(f"lnetctl ping {target.nid} --timeout 2").status == 0


def statuses(router):
    return [ni["status"] for nid, ni in router.local_nis(1).items() if nid != "0@lo"]


def check_often(lab):
    lab.guest.set_parameter("lnet", "alive_router_check_interval", 1)
    lab.guest.set_parameter("lnet", "router_ping_timeout", 2)


def carried(client, server, *routers):
    """How many of 40 messages of 4 KiB went by each router."""
    before = [router.rails[0].received() for router in routers]
    client.traffic(server, "--count 40 --window 1 --no-report")
    return [(router.rails[0].received() - then) // 4096 for router, then in zip(routers, before)]


@pytest.mark.real_clock_too
def test_route_commands(lab):
    node, = lab.nodes(node="tcp tcp1")
    node.lnetctl("route add --net tcp7 --gateway 198.18.0.[8-9]@tcp --hop 2 --priority 3")
    node.lnetctl("route add --net o2ib --gateway 198.18.1.9@tcp1")

    assert "errno: -17" in refusal(node, "route add --net tcp7 --gateway 198.18.0.[7-8]@tcp")
    assert "errno: -17" in refusal(node, "route add --net tcp1 --gateway 198.18.0.8@tcp")
    assert "errno: -113" in refusal(node, "route add --net tcp7 --gateway 198.18.9.1@tcp9")
    assert "errno: -22" in refusal(node, "route add --net lo --gateway 198.18.0.8@tcp")
    assert "between 1 and 255" in refusal(node, "route add -n tcp8 -g 198.18.0.8@tcp --hop 300")
    assert "errno: -2" in refusal(node, "route set --net tcp7 -g 198.18.0.[9-10]@tcp --hop 9")
    assert "errno: -2" in refusal(node, "route del --net tcp8 --gateway 198.18.0.8@tcp")
    assert "errno: -87" in refusal(node, "net add --net tcp7 --if eth0")
    assert "errno: -16" in refusal(node, "peer del --prim_nid 198.18.0.8@tcp")

    node.lnetctl("route set --net tcp7 --gateway 198.18.0.9@tcp --priority 1")
    assert [(route["net"], route["gateway"], route["hop"], route["priority"])
            for route in routes(node)] == [("tcp7", "198.18.0.8@tcp", 2, 3),
                                           ("tcp7", "198.18.0.9@tcp", 2, 1),
                                           ("o2ib", "198.18.1.9@tcp1", -1, 0)]
    assert node.run("lnetctl route show --net tcp7 --priority 1") == \
        "route:\n-     net: tcp7\n      gateway: 198.18.0.9@tcp\n"

    node.lnetctl("net del --net tcp1")
    node.lnetctl("route del --net tcp7 --gateway 198.18.0.[7-10]@tcp")
    assert node.run("lnetctl route show") == ""


def test_five_thousand_routes_are_added_and_shown_whole(lab):
    node, = lab.nodes(node="tcp")
    wanted = "route:\n" + "".join(f"-     net: o2ib{net}\n      gateway: 198.18.0.{host}@tcp\n"
                                  for net in range(1, 501) for host in range(10, 20))
    node.lnetctl("import", wanted)
    assert node.run("lnetctl route show") == wanted


@pytest.mark.real_clock_too
def test_a_router_from_module_parameters(lab):
    lab.guest.unload()
    router, client, server = lab.nodes(router="tcp tcp1", client="tcp", server="tcp1",
                                       configure=False)
    lab.guest.run(["modprobe", "lnet", "networks=tcp(eth0),tcp1(eth1)", "forwarding=enabled",
                   "large_router_buffers=4", f'routes="tcp5 2 {server.nid}:1"'])
    lab.guest.load()
    router.uses_host_instance = True
    router.lnetctl("lnet configure --all")
    assert [(route["net"], route["hop"], route["priority"]) for route in routes(router)] == \
        [("tcp5", 2, 1)]

    router.lnetctl("set small_buffers 8")
    assert router.attempt("lnetctl set tiny_buffers 2000000000").status == 244
    shown = router.lnetctl("routing show")
    assert shown["buffers"] == {"tiny": 2048, "small": 8, "large": 4}
    assert shown["routing"][1] == {"enable": 1}

    side_by_side(lambda node: node.configure(), (client, server))
    join(client, [router], server)
    server.serve("--buffers 4")
    client.traffic(server, "--op put,get,put-noack --size 0,1,4096,4097,70001,1M --count 18")

    def pools():
        return router.lnetctl("routing show -v")["routing"][0]["cpt[0]"]

    wait_for(lambda: all(pool["credits"] == pool["nbuffers"] for pool in pools().values()))
    assert all(pool["mincredits"] < pool["nbuffers"] for pool in pools().values())
    assert pools()["large"]["allocated_bytes"] <= 4 << 20


@pytest.mark.parametrize("discovery_off", [0, 1])
def test_aliveness_follows_the_routers_interfaces(lab, discovery_off):
    """220 to 225. The lenient client has avoid_asym_router_failure off."""
    check_often(lab)
    lab.guest.set_parameter("lnet", "lnet_peer_discovery_disabled", discovery_off)
    client, lenient, router, server = lab.nodes(client="tcp", lenient="tcp", router="tcp tcp1",
                                                server="tcp1")
    lenient.lnetctl("set avoid_asym_router_failure 0")
    router.lnetctl("set routing 1")
    wait_for(lambda: statuses(router) == ["down", "down"])

    add_route(client, "tcp1", router)
    add_route(lenient, "tcp1", router)
    route, = wait_for_routes(client, "down")
    assert "no interface up on the remote net" in route["reason"]
    assert datetime.fromisoformat(route["since"])
    wait_for(lambda: statuses(router) == ["up", "down"])
    wait_for_routes(lenient, "up")
    assert not pings(client, server)

    add_route(server, "tcp", router)
    wait_for(lambda: pings(client, server) and pings(server, client))
    assert wait_for_routes(client, "up")[0]["type"] == "single-hop"

    server.lnetctl("lnet unconfigure")
    with takes(at_most=6):
        wait_for_routes(client, "down")
    wait_for_routes(lenient, "up")


@pytest.mark.real_clock_too
def test_why_a_route_is_down(lab):
    client, router = lab.nodes(client="tcp", router="tcp tcp1")

    def goes_down_because(reason):
        wait_for(lambda: reason in routes(client)[0].get("reason", ""), reason)

    client.lnetctl("set check_routers_before_use 1")
    router.rails[0].shape("netem loss 100%")
    add_route(client, "tcp1", router)
    assert routes(client)[0]["state"] == "down"
    router.rails[0].mend()
    goes_down_because("routing off")
    router.lnetctl("set routing 1")
    wait_for_routes(client, "up")

    monitor = client.start("lnetctl monitor")
    router.rails[1].set_carrier(False)
    with takes(at_most=2):
        goes_down_because("remote net")
    router.rails[1].set_carrier(True)
    with takes(at_most=3):
        wait_for_routes(client, "up")

    router.lnetctl("lnet unconfigure")
    goes_down_because("does not answer")
    router.configure()
    goes_down_because("routing off")
    assert "route" in monitor.interrupt().stdout


def test_an_idle_client_notices_a_silent_gateway_with_default_settings(virtual_lab):
    client, router, server = virtual_lab.nodes(client="tcp", router="tcp tcp1", server="tcp1")
    join(client, [router], server)
    interval, timeout = 60, 50
    router.rails[0].cut()
    wait_for(lambda: routes(client)[0]["state"] == "down", timeout=interval + timeout + 2,
             longest_pause=2)
    router.rails[0].mend()
    wait_for(lambda: routes(client)[0]["state"] == "up", timeout=interval + 2, longest_pause=2)


def test_choosing_among_gateways(lab):
    client, one, two, server = lab.nodes(client="tcp", one="tcp tcp1", two="tcp tcp1",
                                         server="tcp1")
    join(client, [one, two], server)
    server.serve("--buffers 1")
    wait_for(lambda: all(count >= 10 for count in carried(client, server, one, two)))

    client.lnetctl(f"route set --net tcp1 --gateway {one.nid} --hop 2")
    wait_for(lambda: carried(client, server, one)[0] < 2)
    client.lnetctl(f"route set --net tcp1 --gateway {two.nids[1]} --priority 1")
    wait_for(lambda: carried(client, server, two)[0] < 2)
    client.lnetctl(f"udsp add --dst {server.nid} --rte {two.nid}")
    wait_for(lambda: carried(client, server, one)[0] < 2)

    # 228. With no sensitivity, health stays where it is put.
    client.lnetctl("set health_sensitivity 0")
    client.lnetctl("peer set --health 500 --all")
    wait_for(lambda: carried(client, server, one)[0] < 2)
    wait_for_routes(client, "up", "up")
    client.lnetctl(f"peer set --health 0 --nid {two.nid}")
    assert "route_min_health" in routes(client)[1]["reason"]
    wait_for(lambda: carried(client, server, two)[0] < 2)

    # 226
    server.lnetctl(f"route del --net tcp --gateway {one.nids[1]}")
    assert pings(client, server)
    server.lnetctl("set drop_asym_route 1")
    assert not pings(client, server)
    assert counters(server)["asymmetric_drops"] > 0


def test_a_dead_peer_is_dropped_by_the_router_and_takes_no_route_down(lab):
    """227"""
    lab.guest.set_parameter("lnet", "lnet_peer_discovery_disabled", 1)
    lab.guest.set_parameter("lnet", "lnet_health_sensitivity", 0)
    client, router, server = lab.nodes(client="tcp", router="tcp tcp1", server="tcp1")
    join(client, [router], server)
    assert pings(client, server)

    server.lnetctl("lnet unconfigure")
    assert not pings(client, server) and not pings(client, server)
    assert router.peer_nis()[server.nid]["dropped_stats"]["get"] > 0
    assert routes(client)[0]["state"] == "up"

    server.configure()
    add_route(server, "tcp", router)
    wait_for(lambda: pings(client, server))
