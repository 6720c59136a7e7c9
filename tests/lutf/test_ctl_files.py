# SPDX-License-Identifier: GPL-2.0
"""import, export and apply. tests/unit/config_test.cpp has the forms that a file may take."""

import random

import pytest
import yaml

GATEWAY = "198.18.0.101@tcp"
ROUTER = """\
udsp:
  - {idx: 1, dst: "198.19.[0-3].*@tcp7", action: {priority: 0}}
  - {idx: 0, src: tcp1, dst: NA, rte: NA, action: {priority: 4}}
route:
  - {net: tcp7, gateway: 198.18.0.101@tcp, hop: 2, health_sensitivity: 1}
peer:
  - primary nid: 198.18.0.101@tcp
    lock_prim: yes
    peer ni: [nid: "198.18.0.[102-103]@tcp"]
  - {primary nid: 198.19.0.1@tcp7, Multi-Rail: False}
routing:
  - enable: 1
buffers: {tiny: 16, small: 8, large: 2}
global: {transaction_timeout: 50, fast_failover: off}
net:
  - local NI(s):
      - interfaces: {0: eth0}
        tunables: {peer_credits: 16}
        LND tunables: {conns_per_peer: 2}
        CPT: "[0,1,2,3]"
    net type: tcp0
ip2nets:
  - {net-spec: tcp1, ip-range: {0: 10.*.*.*}}
  - {net-spec: tcp1, ip-range: {0: 198.18.1.*}}
"""


def entry(net, *interfaces, **tuning):
    return {"net type": net,
            "local NI(s)": [{"interfaces": {0: name}, **tuning} for name in interfaces]}


def ni_count(node):
    return len(node.local_nis(0)) - 1


def unordered(value):
    if isinstance(value, dict):
        return sorted((str(key), unordered(child)) for key, child in value.items())
    return sorted(map(unordered, value)) if isinstance(value, list) else str(value)


@pytest.fixture
def node(lab):
    node, = lab.nodes(a="tcp tcp1 tcp1", configure=False)
    node.lnetctl("lnet configure --private")
    return node


def test_every_export_imports_back(node):
    empty = node.lnetctl("export --backup")
    node.lnetctl("import", ROUTER)
    backup, full = node.run("lnetctl export --backup"), node.run("lnetctl export")
    config = yaml.safe_load(backup)
    assert [len(net["local NI(s)"]) for net in config["net"]] == [1, 2]
    ni = config["net"][0]["local NI(s)"][0]
    assert (ni["tunables"]["peer_credits"], ni["lnd tunables"]["conns_per_peer"]) == (16, 2)
    assert [(len(peer["peer ni"]), peer["Multi-Rail"]) for peer in config["peer"]] == [
        (3, True), (1, False)]
    assert [rule["action"]["priority"] for rule in config["udsp"]] == [4, 0]
    assert config["buffers"] == {"tiny": 16, "small": 8, "large": 2}
    assert (config["global"]["lnd_timeout"], config["global"]["fast_failover"]) == (16, 0)

    for export in backup, full:
        node.run("lnetctl", "lnet unconfigure\nlnet configure --private")
        node.lnetctl("import", export)
        assert node.run("lnetctl export --backup") == backup
    node.lnetctl("import", backup)
    assert node.run("lnetctl apply", backup) == ""
    node.lnetctl("import --del", backup)
    left = node.lnetctl("export --backup")
    # A check of the gateway that was under way may have learnt its NID again.
    assert [peer["peer ni"] for peer in left.pop("peer", [])] in ([], [[{"nid": GATEWAY}]])
    assert left == empty


def test_import_shows_only_what_a_file_names(node):
    node.lnetctl("import", ROUTER)
    node.lnetctl("route add --net tcp8 --gateway " + GATEWAY)
    shown = node.lnetctl("import --show", """
        net: [{net type: tcp1, detail: 1}]
        route: [net: tcp8]
        peer: [primary nid: 198.18.0.102@tcp]""")
    assert list(shown) == ["net", "route", "peer"]
    assert [net["net type"] for net in shown["net"]] == ["tcp1"]
    assert [route["net"] for route in shown["route"]] == ["tcp8"]
    assert [peer["primary nid"] for peer in shown["peer"]] == [GATEWAY]
    assert len(node.lnetctl("import --show", "route:")["route"]) == 2

    pinged = node.lnetctl("import --exec", f"{{ping: {{nids: [{node.nid}]}}, numa: {{range: 9}}}}")
    assert pinged["ping"][0]["primary nid"] == node.nid
    assert node.lnetctl("global show")["global"]["numa_range"] == 0


def test_a_faulty_file_changes_nothing_but_a_dead_card_spares_the_rest(node):
    nets = yaml.dump({"net": [entry("kfi", "eth0"), entry("tcp", "eth9", "eth0")]})
    faulty = node.attempt("lnetctl import", nets + "global:\n  retry_cuont: 3\n")
    line = nets.count("\n") + 2
    assert faulty.status == 234
    assert f"<stdin>:{line}:3: invalid key 'retry_cuont'; did you mean 'retry_c" in faulty.stderr
    assert ni_count(node) == 0

    partial = node.attempt("lnetctl import", nets)
    assert partial.status == 234 and "kfi(eth0)" in partial.stderr and "tcp(eth9)" in partial.stderr
    assert list(node.local_nis(0)) == ["0@lo", node.nid]


def test_apply_is_all_or_nothing_across_many_messages(node):
    node.lnetctl("import", ROUTER)
    wanted = {"net": [entry("tcp", "eth0", tunables={"peer_credits": 32})],
              "peer": [{"primary nid": f"198.19.{9 + i // 200}.{i % 200}@tcp"} for i in range(600)],
              "route": [{"net": "tcp8", "gateway": "198.18.0.7@tcp"}],
              "global": {"health_sensitivity": 0}}
    before = node.lnetctl("export --backup")
    assert len(node.lnetctl("apply --dry-run", yaml.dump(wanted))["changes"]) > 600
    assert node.lnetctl("export --backup") == before

    node.lnetctl("apply", yaml.dump(wanted))
    assert len(node.lnetctl("peer list")["peer list"]) == 601
    assert node.run("lnetctl apply", yaml.dump(wanted)) == ""

    # Only the kernel looks for a driver, and by then the route and the peers have gone.
    before = node.lnetctl("export --backup")
    nets = [entry("tcp", "eth0"), entry("tcp2", "eth1"), entry("kfi", "eth2")]
    failed = node.attempt("lnetctl apply", yaml.dump({"net": nets}))
    assert failed.status == 234 and "kfi(eth2)" in failed.stderr
    assert "cannot be loaded" in failed.stderr and "taken back" not in failed.stderr
    assert unordered(node.lnetctl("export --backup")) == unordered(before)


def test_apply_waits_for_an_interface_and_spares_traffic(lab):
    a, b = lab.nodes(a="tcp", b="tcp")
    b.serve("--buffers 2")
    run = a.start_traffic(b, "--pause 20")
    run.wait_for_progress()
    wanted = {"net": [entry("tcp", "eth0", **{"lnd tunables": {"conns_per_peer": 3}}),
                      entry("tcp4", "late")],
              "udsp": [{"src": "tcp", "action": {"priority": 0}}]}
    applying = a.start("lnetctl apply --wait 600", yaml.dump(wanted))
    run.wait_for_progress()
    assert applying.running
    a.ip(["link add late up type veth peer name other", "address add 198.19.7.1/24 dev late"])
    assert applying.check().yaml()["changes"] == [
        "change LNet NI tcp(eth0): conns_per_peer 3", "add LNet NI tcp4(late)",
        "add the rule --src tcp --priority 0"]
    run.wait_for_progress()
    run.stop().check()


def random_config(rng):
    nets = rng.sample(["tcp", "tcp1", "tcp2"], rng.randint(1, 3))
    nids = [f"198.19.0.{host}@{net}" for host in range(1, 4) for net in nets]
    rng.shuffle(nids)
    peers = [nids[i:i + 2] for i in range(0, len(nids), 2)][:rng.randint(1, 4)]
    rules = [{"src": "tcp"}, {"dst": "tcp[1-2]"}, {"dst": "198.19.0.*@tcp"}, {"src": "tcp1"}]
    return {
        "net": [entry(net, *rng.sample(["eth0", "eth1", "eth2"], rng.randint(1, 2)),
                      tunables={"peer_credits": rng.choice([8, 16])},
                      **{"lnd tunables": {"tos": rng.choice([-1, 4]),
                                          "conns_per_peer": rng.randint(1, 2)}}) for net in nets],
        "peer": [{"primary nid": own[0], "peer ni": [{"nid": nid} for nid in own]}
                 for own in peers],
        "route": [{"net": f"o2ib{i}", "gateway": rng.choice(own), "priority": rng.randint(0, 1)}
                  for i, own in enumerate(peers) if rng.random() < 0.7],
        "udsp": [{**rule, "action": {"priority": rng.randint(0, 1)}}
                 for rule in rng.sample(rules, rng.randint(0, 4))],
        "global": dict(rng.sample([("numa_range", 5), ("discovery", 0), ("exactly_once", 0),
                                   ("health_sensitivity", 0), ("retry_count", 1)], 2))}


def test_applying_gives_what_importing_afresh_does(lab):
    changed, fresh = lab.nodes(changed="tcp tcp1 tcp2", fresh="tcp tcp1 tcp2")
    rng = random.Random(8)
    for _ in range(6):
        wanted = random_config(rng)
        config = yaml.dump(wanted)
        changed.lnetctl("apply", config)
        export = changed.lnetctl("export --backup")
        # A check of a deleted gateway that was under way may have learnt its NID again.
        export["peer"] = [peer for peer in export["peer"] if not peer.get("learnt")]
        assert changed.run("lnetctl apply", config) == ""

        fresh.write("/run/config.yaml", config)
        imported = fresh.run("lnetctl", """lnet unconfigure
            lnet configure --private
            import /run/config.yaml
            export --backup""")
        assert unordered(export) == unordered(yaml.safe_load(imported)), config

        fresh.write("/run/export.yaml", imported)
        assert imported == fresh.run("lnetctl", """lnet unconfigure
            lnet configure --private
            import /run/export.yaml
            apply /run/export.yaml
            export --backup""")
