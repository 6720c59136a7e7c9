# SPDX-License-Identifier: GPL-2.0
"""Naming and moving rules, and learning what they do."""

from lab.routed import join


def rules(node):
    return node.lnetctl("udsp show -v")["udsp"]


def codes(node):
    found = (node.attempt("lnetctl doctor --passive").yaml() or {}).get("findings", [])
    return [(one["code"], *one["parts"]) for one in found]


def test_rules_are_named_and_moved_with_their_counts(virtual_lab):
    c, s = virtual_lab.nodes(c="tcp tcp1", s="tcp tcp1")
    s.serve()
    c.lnetctl(f"udsp add --name Idle --src {c.nids[1]}")
    c.lnetctl("udsp add --name fast --src tcp1")
    c.lnetctl("udsp add --name hidden --src tcp[1-2] --priority 5")
    c.traffic(s, "--count 20 --no-report")
    assert codes(c) == [("rule-idle", "Idle"), ("rule-shadowed", "hidden")]
    idle, fast, hidden = (rule["steered"] for rule in rules(c))
    assert idle == hidden == 0 and fast >= 20
    saved = c.run("lnetctl export --backup")

    c.lnetctl("udsp move --name fast --to 9")
    assert [rule["name"] for rule in rules(c)] == ["Idle", "hidden", "fast"]
    assert c.lnetctl("apply -", saved)["changes"][0].startswith("move the rule --name fast")
    assert rules(c)[1]["steered"] == fast and c.run("lnetctl export --backup") == saved

    c.lnetctl("udsp add --src tcp1 --priority 2")
    assert c.lnetctl("udsp show --name fast")["udsp"][0]["action"] == {"priority": 2}
    for command, cause in [("add --name fast --src tcp", "has that name"),
                           ("add --name 'a b' --src tcp", "letters"),
                           ("move --name fist --to 0", "did you mean 'fast'"),
                           ("move --idx 3 --to 0", "no rule has that index")]:
        assert cause in c.attempt(f"lnetctl udsp {command}").stderr
    c.lnetctl("udsp del --name Idle")
    c.traffic(s, "--count 5")
    c.lnetctl("stats reset")
    assert [(rule["name"], rule["steered"]) for rule in rules(c)] == [("fast", 0), ("hidden", 0)]


def test_a_destination_can_mean_the_whole_peer(virtual_lab):
    c, r1, r2, s = virtual_lab.nodes(c="tcp1", r1="tcp1 tcp2", r2="tcp1 tcp2", s="tcp2 tcp2")
    join(c, [r1, r2], s)
    s.serve()
    c.lnetctl(f"discover {s.nid}")
    rule = f"udsp add --dst {s.nid} --rte {r1.nid}"
    c.lnetctl(rule)
    assert codes(c) == [("rule-partial", s.nid)]

    c.run("lnetctl", f"udsp del --all\n{rule} --whole-peer")
    before = r2.rails[0].received()
    assert len(c.traffic(s, "--count 100 --size 64k")["peer_rails"]) == 2
    assert r2.rails[0].received() - before < 64 * 1024 and not codes(c)
    assert not c.lnetctl("apply -", c.run("lnetctl export --backup"))
    assert "goes with dst and rte" in c.attempt("lnetctl udsp add --dst tcp2 --whole-peer").stderr


def test_a_request_by_a_gateway_with_no_route_back_is_noticed(virtual_lab):
    c, r1, r2, s = virtual_lab.nodes(c="tcp1", r1="tcp1 tcp2", r2="tcp1 tcp2", s="tcp2")
    join(c, [r1, r2], s)
    s.serve()
    c.traffic(s)
    assert not codes(s)
    s.lnetctl(f"route del --net tcp1 --gateway {r2.nids[1]}")
    c.traffic(s)
    assert codes(s) == [("asymmetric",)]
