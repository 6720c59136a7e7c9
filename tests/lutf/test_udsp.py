# SPDX-License-Identifier: GPL-2.0
"""Selection rules, and the recipes of docs/udsp.md, judged by the bytes on each interface."""

import re

import pytest

from lab import Machine, wait_for

# One at a time, so that equal rails take turns: credits would favour one that is connected.
BULK = "--count 24 --size 32k --window 1"


def rails_used(sender, action):
    """The rails that carried a real share of what `sender` sent during `action`."""
    before = sender.sent()
    action()
    shares = sender.shares_since(before)
    assert all(share < 0.03 or share > 0.2 for share in shares), shares
    return [rail for rail, share in enumerate(shares) if share > 0.2]


def explain(node, nid, options=""):
    return node.lnetctl(f"explain {nid} {options}")["explain"]


def add_rules(node, *rules):
    node.run(" && ".join(f"lnetctl udsp add {rule}" for rule in rules))


@pytest.mark.smoke
def test_one_network_is_preferred_while_it_lives(lab):
    a, b = lab.nodes(a="tcp tcp1", b="tcp tcp1")
    b.serve()

    def used():
        return rails_used(a, lambda: a.traffic(b, BULK))

    add_rules(a, "--src tcp1 --priority 0")
    assert used() == [1]
    path = explain(a, b.nid)["path"]
    assert (path["from"], path["to"]) == (a.nids[1], b.nids[1])
    assert path["decided by"] == "net priority"
    assert path["rule"] == {"idx": 0, "src": "tcp1", "action": {"priority": 0}}
    assert [each.get("lost on") for each in path["candidates"]] == [None, "net priority"]

    a.rails[1].set_carrier(False)
    wait_for(lambda: explain(a, b.nid)["path"]["decided by"] == "health")
    assert used() == [0]
    a.rails[1].set_carrier(True)
    # The switch takes up to a second to forward again.
    wait_for(lambda: not a.attempt(f"lnetctl ping --source {a.nids[1]} {b.nids[1]}").status)
    wait_for(lambda: explain(a, b.nid)["path"]["decided by"] == "net priority")
    assert used() == [1]

    rule, = a.lnetctl("udsp show -v")["udsp"]
    assert rule["matches"] == {"src": {"count": 1, "nids": [a.nids[1]]}}
    assert rule["steered"] >= 48
    a.lnetctl("udsp del --idx 0")
    assert explain(a, b.nid)["path"]["decided by"] in ("speed", "credits", "round robin")


# Shares follow measured speeds, and only on the virtual clock are two rails equally fast.
@pytest.mark.clock
def test_rails_take_turns_again_once_a_rule_is_deleted(lab):
    a, b = lab.nodes(a="tcp tcp1", b="tcp tcp1")
    b.serve()
    add_rules(a, "--src tcp1 --priority 0")
    assert rails_used(a, lambda: a.traffic(b, BULK)) == [1]
    a.lnetctl("udsp del --idx 0")
    assert rails_used(a, lambda: a.traffic(b, BULK)) == [0, 1]


@pytest.mark.clock
def test_pairs_steer_both_ends(lab):
    a, b = lab.nodes(a="tcp tcp", b="tcp tcp")
    b.serve()

    def crossing():
        received = b.received()
        senders = rails_used(a, lambda: a.traffic(b, BULK))
        return senders, [rail for rail, (now, before) in enumerate(zip(b.received(), received))
                         if now - before > 100_000]

    add_rules(a, f"--src {a.nids[0]} --dst {b.nids[1]}")
    assert crossing() == ([0], [1])
    add_rules(a, f"--src {a.nids[1]} --dst {b.nids[0]}")
    assert crossing() == ([0, 1], [0, 1])

    connections = re.findall(r"([\d.]+)(?:%\w+)?:\d+ +([\d.]+):\d+\s+.*bytes_sent:(\d+)",
                             a.run("ss -Hnti state established"))
    ends = {(ours, theirs) for ours, theirs, sent in connections if int(sent) > 32768}
    assert ends == {(a.rails[0].address, b.rails[1].address),
                    (a.rails[1].address, b.rails[0].address)}


def test_two_services_of_one_node_use_different_interfaces(lab):
    """Portals 40 and 41 stand in for an MDT and an OST, whose own are Lustre's to serve."""
    client, server = lab.nodes(client="tcp tcp1", server="tcp tcp1")
    server.serve("--portal 40,41")
    services = ("mdt,40", server.nids[0]), ("ost,41", server.nids[1])
    add_rules(server, *(f"--src {nid} --portal {portals}" for portals, nid in services))

    def used(sender, options):
        return rails_used(sender, lambda: client.traffic(server, f"{BULK} {options}"))

    # The server's rules move its replies, though the requests come by both rails.
    assert used(server, "--portal 41 --op get") == [1]
    assert used(server, "--portal 40 --op get") == [0]

    # A named source, as for bulk, yields to a rule for the portal but not to a general one.
    add_rules(client, "--src tcp1 --priority 0")
    assert used(client, f"--portal 41 --source {client.nids[0]}") == [0]
    add_rules(client, *(f"--dst {nid} --portal {portals}" for portals, nid in services))
    assert used(client, f"--portal 41 --source {client.nids[0]}") == [1]
    assert used(client, "--portal 40") == [0]

    for portal, nid in ("mdt", server.nids[0]), ("8", server.nids[1]):
        path = explain(client, server.nid, f"--portal {portal}")["path"]
        assert (path["to"], path["decided by"]) == (nid, "portal rule")


def test_rules_change_under_traffic_without_loss(lab):
    a, b = lab.nodes(a="tcp tcp1", b="tcp tcp1")
    b.serve()
    add_rules(a, "--src tcp1 --priority 5")
    run = a.start_traffic(b, "--size 1k --pause 5")
    run.wait_for_progress(a.nids[1])
    a.run("for i in 1 2 3; do lnetctl udsp add --src tcp --priority 9 --idx 0 && "
          "lnetctl udsp add --src tcp1 --priority $i && lnetctl udsp del --idx 0 || exit; done")
    assert list(run.stop().check()["rails"]) == [a.nids[1]]


@pytest.mark.clock
def test_a_pair_steers_both_ends_across_a_router(lab):
    a, router, b = lab.nodes(a="tcp tcp", router="tcp tcp1", b="tcp1 tcp1")
    router.lnetctl("set routing 1")
    a.lnetctl(f"route add --net tcp1 --gateway {router.nids[0]}")
    b.lnetctl(f"route add --net tcp --gateway {router.nids[1]}")
    b.serve()
    wait_for(lambda: a.attempt(f"lnetctl discover {b.nid}").status == 0)
    add_rules(a, f"--src {a.nids[1]} --dst {b.nids[1]}", "--dst tcp1 --rte tcp")
    summary = a.traffic(b, "--count 8")
    assert (list(summary["rails"]), list(summary["peer_rails"])) == ([a.nids[1]], [b.nids[1]])

    why = explain(a, b.nid)
    assert (why["destination"]["to"], why["destination"]["decided by"]) == (b.nids[1], "pair")
    assert (why["path"]["to"], why["path"]["rule"]["idx"]) == (router.nids[0], 0)
    assert why["gateway preferred by"]["idx"] == 1
    assert a.peer_nis(4)[b.nid]["udsp info"]["Preferred gateway NIDs"] == {"NID-0": router.nid}
    assert a.lnetctl("udsp show -v")["udsp"][1]["matches"]["rte"]["nids"] == [router.nid]


def test_a_peer_that_is_not_multi_rail_sees_one_source(lab):
    a, b = lab.nodes(a="tcp tcp", b="tcp")
    b.serve()
    a.lnetctl(f"peer add --prim_nid {b.nid} --non_mr")
    add_rules(a, f"--src {a.nids[1]} --dst {b.nid}")
    assert list(a.traffic(b, "--count 8")["rails"]) == [a.nids[1]]
    a.lnetctl("udsp del --all")
    assert list(a.traffic(b, "--count 8")["rails"]) == [a.nids[1]]
    assert explain(a, b.nid)["pinned"]


def test_the_list_is_shown_as_given_and_refusals_leave_it_alone(lab):
    a, = lab.nodes(a="tcp")
    a.lnetctl("peer add --prim_nid fd00::7@tcp --nid 10.1.2.3@o2ib3")
    add_rules(a, "--src tcp --priority 1", "--dst fd00::/16@tcp,o2ib[1,3] --priority 2",
              "--dst 10.0.0.0/8@o2ib3 --rte 198.18.0.9@tcp --idx 1", "--portal ldlm --expedite",
              "--src tcp0 --prio 3", "--src tcp --dst fd00::7@tcp")
    rules = [{"idx": 0, "src": "tcp0", "action": {"priority": 3}},
             {"idx": 1, "dst": "10.0.0.0/8@o2ib3", "rte": "198.18.0.9@tcp"},
             {"idx": 2, "dst": "fd00::/16@tcp,o2ib[1,3]", "action": {"priority": 2}},
             {"idx": 3, "portal": "ldlm", "action": {"expedite": True}},
             {"idx": 4, "src": "tcp", "dst": "fd00::7@tcp"}]

    for command, status, reason in (
            ("udsp add --dst 10.0.[9-2].1@tcp", 234, "ends before it starts, at character 9"),
            ("udsp add --dst " + "0" * 600, 234, "at most 511 characters"),
            ("udsp add --dst " + ",".join(["tcp"] * 17), 234, "at most 16 items"),
            ("udsp add --dst tcp --portal 64", 234, "0 to 63, at character 1"),
            ("udsp add --src tcp --dst tcp --priority 1", 234, "takes no priority"),
            ("udsp add --src tcp --priority 3", 114, "exists already"),
            ("udsp del --idx 5", 254, "no rule has that index"),
            ("explain 10.9.9.9@tcp", 234, "no known peer")):
        refusal = a.attempt(f"lnetctl {command}")
        assert refusal.status == status and reason in refusal.stderr, refusal

    assert a.lnetctl("udsp show")["udsp"] == rules
    assert a.local_nis(4)[a.nid]["udsp info"] == {"net priority": 3, "nid priority": -1}
    peer_nis = a.peer_nis(4)
    assert peer_nis["10.1.2.3@o2ib3"]["udsp info"] == {"net priority": 2, "nid priority": -1}
    assert peer_nis["fd00::7@tcp"]["udsp info"] == {
        "net priority": -1, "nid priority": 2, "Preferred source NIDs": {"NID-0": a.nid}}
    assert explain(a, "fd00::7@tcp", "--portal ldlm")["expedited by"] == rules[3]


def test_a_rule_past_the_limit_is_refused(lab):
    a, = lab.nodes(a="tcp")
    a.run("lnetctl import", "udsp:\n" + "".join(f"- dst: tcp{i + 1}\n" for i in range(2048)))
    before = a.run("lnetctl udsp show")
    refusal = a.attempt("lnetctl udsp add --src tcp --idx 0")
    assert refusal.status == 28 and "2048 rules" in refusal.stderr
    assert a.run("lnetctl udsp show") == before and before.count("idx") == 2048


def test_the_near_interface_is_used_until_numa_range_is_raised(lab):
    a, b = lab.guests(a=Machine("tcp tcp", cpus=2, numa=2), b="tcp")
    # So that the host's load cannot make one rail seem much slower than the other.
    for rail in a.rails:
        rail.shape("netem delay 10ms")
    b.serve()

    def used(node):
        return rails_used(a, lambda: a.traffic(b, f"{BULK} --numa-node {node}"))

    assert used(0) == [0]
    assert used(1) == [1]
    assert explain(a, b.nid, "--numa-node 1")["path"]["decided by"] == "NUMA distance"
    a.lnetctl("set numa_range 100")
    assert used(1) == [0, 1]
