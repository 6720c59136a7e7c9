# SPDX-License-Identifier: GPL-2.0
"""What real hosts look like: their names for things, their scripts, and changes under a live NI."""

import pytest

from lab import wait_for

pytestmark = pytest.mark.clock

AFRESH = "lnet unconfigure\nlnet configure --private\n"


def survives_export(node):
    saved = node.run("lnetctl export --backup")
    node.write("/run/saved.yaml", saved)
    assert not node.run("lnetctl apply --dry-run /run/saved.yaml").count("LNet NI")
    node.run("lnetctl", AFRESH + "import /run/saved.yaml")
    return node.run("lnetctl export --backup") == saved


def test_a_device_may_have_several_addresses_on_one_net(lab):
    a, b = lab.nodes(a="tcp", b="tcp")
    second = "198.18.0.99@tcp"
    a.ip(["address add 198.18.0.99/24 dev eth0"])
    a.lnetctl(f"net add --nid {second}")
    for again in f"--nid {second}", "--net tcp --if eth0":
        assert "already on this net" in a.attempt(f"lnetctl net add {again}").stderr
    assert survives_export(a)
    b.lnetctl(f"discover {second}")
    assert b.peers() == {a.nid: [a.nid, second]}


def test_a_device_may_go_by_an_alternative_name(lab):
    a, b = lab.nodes(a="tcp", b="tcp")
    a.ip(["link property add dev eth0 altname enp1s0"])
    a.run("lnetctl", AFRESH + "net add --net tcp --if enp1s0")
    assert a.local_nis()[a.nid]["interfaces"] == {0: "enp1s0"}
    assert "already on this net" in a.attempt("lnetctl net add --net tcp --if eth0").stderr
    assert survives_export(a)
    a.lnetctl(f"ping {b.nid}")


@pytest.mark.parametrize("change", [
    ["link set eth0 down", "link set eth0 name fabric", "link set fabric up",
     "link add eth0 type bridge"],
    ["link add br0 type bridge", "link set eth0 master br0", "address flush dev eth0",
     "address add {address}/24 dev br0", "link set br0 up"],
], ids=["another device takes its name", "its address moves to a bridge"])
def test_a_live_ni_follows_its_address(lab, change):
    a, b = lab.nodes(a="tcp", b="tcp")
    a.lnetctl(f"ping {b.nid}")
    a.ip(step.format(address=a.rails[0].address) for step in change)
    wait_for(lambda: a.local_nis()[a.nid]["status"] == "up")
    wait_for(lambda: not a.attempt(f"lnetctl ping {b.nid}").status)
    assert a.local_nis()[a.nid]["status"] == "up"


def test_a_host_name_may_start_with_a_digit(lab):
    a, b = lab.nodes(a="tcp", b="tcp")
    a.write("/run/hosts", f"{b.rails[0].address} 10g-store1\n")
    named = "unshare -m sh -c 'mount --bind /run/hosts /etc/hosts; lnetctl ping {}@tcp'"
    assert b.nid in a.run(named.format("10g-store1"))
    for number in "198.18.2", "0xc6120002":
        assert "at character" in a.attempt(named.format(number)).stderr


def test_a_bare_port_probe_succeeds(lab):
    a, b = lab.nodes(a="tcp", b="tcp")
    for node in a, b:
        node.run(f"for _ in {{1..20}}; do : <>/dev/tcp/{a.rails[0].address}/988 || exit; done")
    wait_for(lambda: not a.run("ss -Htn"), "the probes' connections to go")


def test_a_ping_of_the_node_itself_crosses_its_listener(lab):
    node, = lab.nodes(node="tcp")
    node.lnetctl("net set --all --conns-per-peer 5")
    node.lnetctl(f"ping {node.nid}")
    wait_for(lambda: len(node.run("ss -Htn state established dport :988").splitlines()) == 1 + 5)
    node.lnetctl(f"ping {node.nid}")


def test_scripts_can_tell_that_the_stack_is_down(lab):
    node, = lab.nodes(node="tcp", configure=False)
    assert "LNet stack down" in node.attempt("lnetctl net show --verbose").stderr


def test_latency_is_shown_for_each_kind_of_request_until_a_reset(virtual_lab):
    a, b = virtual_lab.nodes(a="tcp", b="tcp")
    b.serve()
    a.traffic(b, "--count 10")
    a.rails[0].shape("netem delay 20ms")
    for kind, op in ("get_rtt", "get"), ("put_ack", "put"), ("put_egress", "put-noack"):
        a.lnetctl("stats reset")
        assert not any(a.peer_nis(4)[b.nid]["statistics"][f"{kind}_{figure}"]
                       for figure in ("samples", "max_nsec"))
        a.traffic(b, f"--count 10 --window 1 --size 64 --op {op}")
        for shown in a.local_nis(4)[a.nid]["statistics"], a.peer_nis(4)[b.nid]["statistics"]:
            least, mean, most = (shown[f"{kind}_{figure}_nsec"] for figure in ("min", "avg", "max"))
            assert shown[f"{kind}_samples"] >= 10
            assert 20e6 <= least <= mean <= most < 200e6
    assert "nsec" not in a.run("lnetctl export")


def test_numbers_that_stock_does_not_check_still_load(lab):
    guest = lab.guest
    guest.unload()
    try:
        guest.run("modprobe lnet auto_down=-1 lock_prim_nid=2 router_ping_timeout=-5")
        assert guest.attempt("modprobe ksocklnd tos=300").status
        guest.run("modprobe ksocklnd keepalive=-1 conns_per_peer=1000 keepalive_count=200")
        for name, value in {"lnet/auto_down": 1, "lnet/lock_prim_nid": 1, "ksocklnd/keepalive": 0,
                            "lnet/router_ping_timeout": 0, "ksocklnd/conns_per_peer": 255,
                            "ksocklnd/keepalive_count": 127}.items():
            assert int(guest.read("/sys/module/" + name.replace("/", "/parameters/"))) == value
        assert "conns_per_peer must be from 0 to 255; using 255" in guest.run("dmesg")
    finally:
        guest.unload()
