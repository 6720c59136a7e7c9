# SPDX-License-Identifier: GPL-2.0
"""NIs: the ways to name an interface, and their tunables.

A number in a docstring is that of the test in Lustre's sanity-lnet.sh for the same behaviour.
"""

import pytest
import yaml

from lab import wait_for

ADD = "net add --skip-mr-route-setup"
AFRESH = "lnet unconfigure\nlnet configure --private"


@pytest.fixture
def node(lab):
    node, = lab.nodes(node="tcp tcp", configure=False)
    node.lnetctl("lnet configure --private")
    return node


def nis_after(node, *commands):
    """What `net show -v` says of each NI but the loopback, by NID."""
    nets = yaml.safe_load(node.run("lnetctl", "\n".join([*commands, "net show -v"])))["net"]
    return {ni["nid"]: ni for net in nets[1:] for ni in net["local NI(s)"]}


def refusals(node, *commands):
    return node.attempt("lnetctl", "\n".join(commands)).stderr.count("errno: -")


def test_an_ni_is_named_by_interface_alias_or_address(node):
    """107 to 110, 112, 199, 290, 301, 450"""
    first, second = node.nids
    alias = "198.19.7.1@tcp"
    node.ip(["address add 198.19.7.1/24 dev eth1 label eth1:0"])
    nis = nis_after(node, f"{ADD} --net tcp --if eth1:0", f"{ADD} --net tcp --if eth1",
                    f"{ADD} --nid {first}")
    assert {nid: ni["interfaces"][0] for nid, ni in nis.items()} == {
        alias: "eth1:0", second: "eth1", first: "eth0"}
    assert all("lnd tunables" in ni for ni in nis.values())
    assert refusals(node, f"{ADD} --net tcp --if eth0",
                    f"{ADD} --ip2net 'tcp {node.rails[0].address}'") == 2

    assert list(nis_after(node, "net del --net tcp --if eth1", f"net del --nid {first}")) == [alias]
    assert [row.split()[3] for row in node.run("ss -Hltn").splitlines()] == ["198.19.7.1:988"]

    node.write("/run/both.yaml", "net: [{net type: tcp, local NI(s): "
                                 "[interfaces: {0: eth0, 1: eth1}]}]")
    assert list(nis_after(node, AFRESH, "import /run/both.yaml")) == node.nids
    assert nis_after(node, "import --del /run/both.yaml") == {}


def test_ip2nets_in_a_file_takes_the_first_entry_that_matches(node):
    """150 to 162"""
    node.ip(["address add 2001:db8:7::5/64 dev eth0 nodad"])
    address = node.rails[0].address
    matching = [address, "198.18.*.*", "198.18.0.[1-9/2]", "198.18.0.[7,1,4]", "2001:db8:7::5",
                "2001:db8:7::5/128", "2001:db8::/32"]
    missing = ["198.19.*.*", "198.18.0.[2-8/2]", "2001:db8:8::/48"]

    def entry(net, pattern, interface="eth0"):
        return {"net-spec": net, "interfaces": {0: interface}, "ip-range": {0: pattern}}

    entries = [entry(f"tcp{net}", pattern) for net, pattern in enumerate(matching + missing, 1)]
    too_late = entry("tcp1", "*.*.*.*", "eth1")
    node.write("/run/ip2nets.yaml", yaml.dump({"ip2nets": [*entries, too_late]}))
    assert list(nis_after(node, "import /run/ip2nets.yaml")) == [
        f"{address}@tcp{net}" for net, _ in enumerate(matching, 1)]

    node.write("/run/unmatched.yaml", yaml.dump({"ip2nets": entries[len(matching):]}))
    node.write("/run/netless.yaml", "ip2nets: [interfaces: {0: eth0}]")
    assert refusals(node, "import /run/unmatched.yaml", "import /run/netless.yaml") == 2


def test_tunables_are_set_inherited_and_bounded(node):
    """104, 230 to 232, 241, 245, 265, 266"""
    def tunables(*commands):
        return [{**ni["tunables"], **ni["lnd tunables"]}
                for ni in nis_after(node, *commands).values()]

    plain, tuned = tunables(
        f"{ADD} --net tcp --if eth0 --peer-timeout -1",
        f"{ADD} --net tcp1 --if eth0 --peer-timeout 0 --tos 104 --conns-per-peer 5 --cpt [0-0]")
    assert (plain["peer_timeout"], plain["tos"], plain["timeout"]) == (180, -1, 50)
    assert (tuned["peer_timeout"], tuned["tos"], tuned["conns_per_peer"]) == (0, 104, 5)

    plain, tuned = tunables("net set --all --conns-per-peer 7", "net set --all --conns-per-peer -1",
                            "net set --net tcp --lnd-timeout 9")
    assert (plain["conns_per_peer"], tuned["conns_per_peer"]) == (7, 7)
    assert (plain["timeout"], tuned["timeout"]) == (9, 9)
    assert tunables("net set --net tcp --lnd-timeout 0")[0]["timeout"] == 49

    before = node.run("lnetctl export --backup")
    bad = ["net set --all --conns-per-peer 128", f"{ADD} --net tcp2 --if eth0 --tos 256",
           "set response_tracking 4", "set response_tracking -1"]
    for number, cpts in enumerate(["[]", "'[]'", "[1-0]", "'[1-0]'"]):
        node.write(f"/run/{number}.yaml", "net: [{net type: tcp2, local NI(s): "
                                          f"[{{interfaces: {{0: eth0}}, CPT: {cpts}}}]}}]")
        bad.append(f"import /run/{number}.yaml")
    assert refusals(node, *bad) == len(bad)
    assert node.run("lnetctl export --backup") == before


def test_the_hosts_lnet_takes_interfaces_from_the_callers_namespace(lab):
    """200 to 203, 291, 310"""
    lab.guest.unload()
    a, b = lab.nodes(a="tcp", b="tcp", configure=False)
    try:
        lab.guest.run("modprobe lnet accept_port_bulk=989; modprobe ksocklnd sock_timeout=65")
        a.lnetctl("lnet configure --all")
        assert nis_after(lab.guest)[a.nid]["lnd tunables"]["timeout"] == 65

        b.configure()
        a.lnetctl(f"ping {b.nid}")
        wait_for(lambda: f"{b.rails[0].address}:989" in a.run("ss -Htn"), "a bulk connection")

        b.lnetctl("lnet unconfigure")
        assert list(nis_after(b, f"{ADD} --net tcp --if eth0")) == [a.nid, b.nid]
    finally:
        b.attempt("lnetctl lnet unconfigure")
        lab.guest.unload()
