# SPDX-License-Identifier: GPL-2.0
"""Each NI's packets use its own device, and the host's other traffic goes where it went."""

import pytest

from lab import wait_for

ARP_FILTER = "/proc/sys/net/ipv4/conf/{}/arp_filter"


def plain_nodes(lab, ipv6=False, **nets):
    """As Linux comes, with strict reverse-path filtering: none of the lab's own set-up."""
    nodes = lab.nodes(**nets, ipv6=ipv6, configure=False)
    family = "-6" if ipv6 else "-4"
    for node in nodes:
        for setting, value in ("arp_ignore", "0"), ("arp_announce", "0"), ("rp_filter", "1"):
            node.write(f"/proc/sys/net/ipv4/conf/all/{setting}", value)
        node.run(f"""while ip {family} rule del table 100; do :; done 2>/dev/null
            ip {family} rule del table 101 2>/dev/null || :
            lnetctl lnet configure --private {"--large" if ipv6 else ""}""")
    return nodes


def host_state(node):
    return node.run("ip rule; ip -6 rule; ip route show table all; "
                    "cat /proc/sys/net/ipv4/conf/*/arp_{filter,ignore,announce}")


def device_for(node, to, options=""):
    words = node.run(f"ip route get {to} {options}").split()
    return words[words.index("dev") + 1]


def assert_rails_carry_their_own(node, far):
    """Each is named in turn, as the speed that a virtual rail seems to have is a matter of luck."""
    for index, nid in enumerate(node.nids):
        sent, received = node.sent(), node.received()
        node.traffic(far, f"--op put,get --size 16k --count 40 --window 1 --source {nid}")
        for before, after in (sent, node.sent()), (received, node.received()):
            moved = [now - then for now, then in zip(after, before)]
            assert moved[index] > sum(moved) * 2 / 3, moved


@pytest.mark.smoke
@pytest.mark.parametrize("ipv6", [False, True], ids=["ipv4", "ipv6"])
def test_rails_on_one_subnet_stay_two_and_leave_nothing_behind(lab, ipv6):
    a, b = plain_nodes(lab, ipv6, a="tcp tcp", b="tcp")
    before = host_state(a)
    b.lnetctl("net add --net tcp --if eth0")
    b.serve("--buffers 2")
    a.lnetctl("import", "net: [{net type: tcp, local NI(s): [{interfaces: {0: eth0}}, "
                        "{interfaces: {0: eth1}}]}]")
    assert_rails_carry_their_own(a, b)

    for rail in a.rails:
        a.ip([f"link set {rail.interface} down", f"address flush dev {rail.interface}",
              *rail.setup_commands()[1:]])
        wait_for(lambda: [device_for(a, b.rails[0].address, f"from {each.address}")
                          for each in a.rails] == ["eth0", "eth1"])
        run = a.start_traffic(b, "--pause 20")
        run.wait_for_progress(*a.nids)
        run.stop().check()
    assert_rails_carry_their_own(a, b)

    a.lnetctl("net del --net tcp")
    kept = [line for line in before.splitlines() if "table 10" not in line]
    assert sorted(host_state(a).splitlines()) == sorted(kept)


def test_other_traffic_keeps_its_next_hop_and_lnet_reaches_what_the_host_does(lab):
    a, = plain_nodes(lab, a="tcp tcp tcp1")
    _, second, third = (rail.address for rail in a.rails)
    a.ip(["link add pods up type dummy", "route add 198.18.0.128/28 dev pods",
          "route add 198.19.1.0/24 dev pods",
          "route add default via 198.18.0.254 dev eth0",
          "route add default via 198.18.1.254 dev eth2 metric 50",
          "route add 198.19.2.0/24 via 198.18.0.253 dev eth0 mtu 1300",
          "route add 198.19.3.0/24 via 198.18.1.253 dev eth2",
          "route add 198.19.5.0/24 dev pods table 7", "rule add pref 400 to 198.19.5.0/24 table 7"])
    a.run("""lnetctl net add --net tcp --if eth0,eth1
        lnetctl net add --net tcp1 --if eth2""")

    lnets = "ipproto tcp sport 1023 dport 988"
    for source in second, third:
        for traffic in "", lnets:
            for pod in "198.18.0.130", "198.19.1.1", "198.19.5.1":
                assert device_for(a, pod, f"from {source} {traffic}") == "pods"
            assert device_for(a, "198.19.3.1", f"from {source} {traffic}") == "eth2"
    assert device_for(a, "198.19.9.9") == device_for(a, "198.18.0.9") == "eth0"
    behind_gateway = a.run(f"ip route get 198.19.2.1 from {second} {lnets}")
    assert "via 198.18.0.253 dev eth1" in behind_gateway and "mtu 1300" in behind_gateway

    # A route that the host keeps in reserve is for LNet alone.
    assert device_for(a, "198.19.9.9", f"from {third}") == "eth0"
    assert device_for(a, "198.19.9.9", f"from {third} {lnets}") == "eth2"
    assert device_for(a, "198.19.9.9", f"from {third} ipproto tcp sport 988 dport 1023") == "eth2"

    a.run("ip route replace 198.19.2.0/24 dev pods")
    wait_for(lambda: device_for(a, "198.19.2.1", f"from {second} {lnets}") == "pods")


def test_a_lone_rail_needs_no_rule_and_a_skipped_one_gets_none(lab):
    a, = plain_nodes(lab, a="tcp tcp tcp1")
    rules = a.run("ip rule")
    a.run("""lnetctl net add --net tcp1 --if eth2
        lnetctl net add --net tcp --if eth0,eth1 --skip-mr-route-setup""")
    saved = a.run("lnetctl export --backup")
    a.run("lnetctl lnet unconfigure; lnetctl lnet configure --private; lnetctl import", saved)
    assert a.run("ip rule") == rules and a.read(ARP_FILTER.format("eth1")) == "0\n"

    a.lnetctl("setup-mrrouting")
    assert a.run("ip rule") != rules and a.read(ARP_FILTER.format("eth1")) == "1\n"
    a.lnetctl("lnet unconfigure")
    assert a.run("ip rule") == rules and a.read(ARP_FILTER.format("eth1")) == "0\n"


def test_the_hosts_tables_have_their_interfaces_names(lab):
    a, = lab.nodes(a="tcp", configure=False)
    a.uses_host_instance = True
    a.run("lnetctl lnet configure; lnetctl net add --net tcp --if eth0")
    assert "dev eth0" in a.run("ip route show table eth0")
    a.lnetctl("net del --net tcp")
    assert a.attempt("ip route show table eth0").status
