# SPDX-License-Identifier: GPL-2.0
"""A node that imports an export is as the one that wrote it. One guest serves the RDMA tests."""

import random
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from lab import Lab, wait_for
from lab.image import CHECKOUT

EXPORTS = Path(__file__).with_name("exports")
FORMS = "export --backup", "export", "--json export --backup"
MULTI_RAIL, CONFIGURED, LOCKED = 1, 1 << 3, 1 << 20
# Accepted, and left as they are.
FIXED = {"recovery_interval", "o2ib map_on_demand"}
RULES = ["--src tcp1 --priority 0", "--dst 198.19.[0-3].*@tcp7 --priority 2147483647",
         "--src *.*.*.*@o2ib[0-4/2] --priority 3 --portal ost", "--dst tcp7 --rte 198.18.0.101@tcp",
         "--src 198.18.0.1@tcp --dst 198.18.0.[2,4]@tcp", "--portal 17 --expedite",
         "--origin 198.18.0.*@tcp --dst 198.18.1.7@tcp1", "--dst fd00:9::7@tcp1 --priority 1"]
PEERS = ["--prim_nid 198.18.0.101@tcp --nid 198.18.0.102@tcp,198.18.2.101@o2ib",
         "--prim_nid fd00:9::7@tcp1 --nid 198.18.1.7@tcp1 --lock_prim",
         "--prim_nid 198.19.0.1@tcp7 --nid 5@gni --non_mr"]


def complaint_about(config):
    return subprocess.run([CHECKOUT / "build/user/lnetctl", "check"], input=yaml.dump(config),
                          text=True, capture_output=True).stderr


def vocabulary(wrap):
    """The keys that lnetctl takes where wrap() puts them, each with its range if it is a number."""
    names = re.search(r"the keys are ([\w, ]+)", complaint_about(wrap({"z" * 30: 0})))[1]
    ranges = {name: re.search(r"between (-?\d+) and (\d+)", complaint_about(wrap({name: 1 << 62})))
              for name in names.split(", ")}
    return {name: found and (int(found[1]), int(found[2])) for name, found in ranges.items()}


def options_of(net):
    return vocabulary(lambda keys: {"net": [{"net type": net, "lnd tunables": keys}]})


def behaviour(node):
    """What the `show` commands say of the configuration, which owes nothing to `export`."""
    shown = yaml.safe_load(node.run("lnetctl", """global show -v
        net show -v
        route show -v
        routing show -v
        peer show -v 3
        udsp show"""))
    return {
        "global": shown["global"],
        "net": {ni["nid"]: {"interface": ni["interfaces"][0], **ni["tunables"],
                            **ni["lnd tunables"]}
                for net in shown["net"][1:] for ni in net["local NI(s)"]},
        "primary": [net["local NI(s)"][0]["nid"] for net in shown["net"][1:2]],
        "route": [[route[key] for key in ("net", "gateway", "hop", "priority")]
                  for route in shown.get("route", [])],
        "routing": (shown["routing"][1]["enable"] == 1, shown["buffers"]),
        "peer": {peer["primary nid"]: (peer["peer state"] & (MULTI_RAIL | CONFIGURED | LOCKED),
                                       [ni["nid"] for ni in peer["peer ni"]])
                 for peer in shown.get("peer", [])},
        "udsp": shown.get("udsp")}


def restart(node, flags=""):
    """The host's settings outlast LNet, so they are put back first."""
    node.write("/run/nothing.yaml", "net: []")
    node.run("lnetctl", f"apply /run/nothing.yaml\nlnet unconfigure\nlnet configure {flags}")


@pytest.fixture(scope="module")
def rdma_node(lab_session):
    lab = Lab(lab_session)
    node, = lab.guests(a="tcp tcp1 o2ib", configure=False)
    node.ip(["address add fd00:9::1/64 dev eth1 nodad"])
    node.lnetctl("lnet configure")
    yield node
    node.lnetctl("lnet unconfigure")
    lab.close()


def random_nets(rng, options, turn):
    def ni(net, nid):
        values = {name: rng.choice([low, *[rng.randint(1, min(high, 250)) for _ in range(3)]])
                  for name, (low, high) in options[net.rstrip("1")].items()}
        # Chance may well leave a switch one way throughout.
        values |= {name: (low, high)[turn % 2]
                   for name, (low, high) in options[net.rstrip("1")].items() if high == 1}
        return {"nid": f"{nid}@{net}", "lnd tunables": values}

    nets = [{"net type": "tcp", "local NI(s)": [ni("tcp", "198.18.0.1")]},
            {"net type": "o2ib", "local NI(s)": [ni("o2ib", "198.18.2.1")]},
            {"net type": "tcp1", "local NI(s)": [ni("tcp1", address) for address in rng.sample(
                ["198.18.1.1", "fd00:9::1", "198.18.0.1"], rng.randint(2, 3))]}]
    return {"net": rng.sample(nets, 3)}


def random_settings(rng, settings, defaults, gently):
    """Limits only rise, so that the rest of the configuration fits."""
    for name, limits in settings.items():
        if not limits:
            yield f"set {name} " + rng.choice(["none", "6", "0,12-13,63"])
            continue
        (low, high), default = limits, defaults[name]
        nearby = default - 1 if default == high or (low, default) == (0, 1) else default + 1
        others = [high, rng.randint(default, high), low if low <= 0 else default]
        yield f"set {name} {nearby if gently else rng.choice([nearby, *others])}"


def random_commands(rng):
    for net, host in [("tcp7", 101), ("tcp7", 102), ("tcp8", 200)]:
        yield (f"route add --net {net} --gateway 198.18.0.{host}@tcp "
               + rng.choice(["", "--hop 255", "--hop 1 --priority 7"]))
    yield from (f"peer add {peer}" for peer in rng.sample(PEERS, len(PEERS)))
    yield from (f"udsp add {rule}" for rule in rng.sample(RULES, len(RULES)))
    yield from (f"set {pool}_buffers {rng.randint(0, 9)}" for pool in ("tiny", "small", "large"))


def test_every_option_and_setting_is_restored(rdma_node):
    node, rng = rdma_node, random.Random(4)
    settings = vocabulary(lambda keys: {"global": keys})
    options = {net: options_of(net) for net in ("tcp", "o2ib")}
    restart(node)
    defaults = behaviour(node)["global"]
    assert set(defaults) - set(settings) == {"lnd_timeout"}
    seen = {name: {defaults[name]} for name in settings}
    seen |= {f"{net} {name}": set() for net in options for name in options[net]}

    for turn in range(4):
        restart(node, "--large" * (turn % 2))
        node.lnetctl("import", yaml.dump(random_nets(rng, options, turn)))
        node.run("lnetctl", "\n".join([*random_commands(rng), f"set routing {turn // 2}"]))
        # Some values conflict, and are refused.
        node.attempt("lnetctl", "\n".join(random_settings(rng, settings, defaults, not turn)))
        saved = behaviour(node)
        exports = {form: node.run(f"lnetctl {form}") for form in FORMS}

        for name in settings:
            seen[name].add(saved["global"][name])
        for nid, values in saved["net"].items():
            net = nid.split("@")[1].rstrip("1")
            assert values.keys() - {"interface"} <= options[net].keys()
            # An option that stock lacks is not shown while it is unset.
            for name in options[net]:
                seen[f"{net} {name}"].add(values.get(name))

        for (form, export), verb in zip(exports.items(), rng.sample(["import", "apply"] * 2, 3)):
            assert node.run("lnetctl apply --dry-run", export) == "", export
            restart(node)
            node.lnetctl(verb, export)
            assert behaviour(node) == saved, (form, verb, export)
    assert {name for name, values in seen.items() if len(values) < 2} == FIXED


def test_a_timeout_that_follows_something_goes_on_following_it(rdma_node):
    node = rdma_node
    restart(node)
    node.run("lnetctl", """net add --net tcp --if eth0 --skip-mr-route-setup
        net add --net o2ib --if eth2
        net set --net o2ib --lnd-timeout 0""")
    backup, full = node.run("lnetctl export --backup"), node.run("lnetctl export")
    assert re.findall(r" timeout: (\d+)", backup) == ["0"]
    for export in backup, full:
        restart(node)
        node.lnetctl("import", export)
        node.lnetctl("set transaction_timeout 31")
        node.guest.set_parameter("ksocklnd", "sock_timeout", 77)
        assert [ni["timeout"] for ni in behaviour(node)["net"].values()] == [77, 10]
        node.guest.restore_parameters()


def test_what_overrides_a_drivers_parameters_is_restored(rdma_node):
    node = rdma_node
    restart(node)
    node.run("rmmod ko2iblnd ksocklnd; modprobe ko2iblnd reserved_tos=8 timeout=9;"
             "modprobe ksocklnd conns_per_peer=200")
    node.run("lnetctl", """net add --net tcp --if eth0 --skip-mr-route-setup
        net add --net o2ib --if eth2 --reserved-tos -1
        net set --net o2ib --lnd-timeout 50""")
    backup = node.run("lnetctl export --backup")
    restart(node)
    node.lnetctl("import", backup)
    tcp, o2ib = behaviour(node)["net"].values()
    assert (tcp["conns_per_peer"], o2ib["reserved_tos"], o2ib["timeout"]) == (200, -1, 50)
    restart(node)
    node.run("rmmod ko2iblnd ksocklnd; modprobe -a ko2iblnd ksocklnd")


@pytest.mark.parametrize("name", ["backup.yaml", "backup.json", "full.yaml"])
def test_version_1s_exports_import_whole(rdma_node, name):
    node, export = rdma_node, (EXPORTS / f"version-1-{name}").read_text()
    wanted = yaml.safe_load((EXPORTS / "version-1-backup.yaml").read_text())
    if name == "full.yaml":
        wanted["net"][2]["local NI(s)"][0]["lnd tunables"]["timeout"] = 70
    restart(node)
    assert node.start("lnetctl import", export).check().stderr == ""
    assert node.lnetctl("export --backup") == wanted
    assert node.run("lnetctl apply", export) == ""


def test_an_ipv6_nid_is_restored_without_large(lab):
    a, = lab.nodes(a="tcp", configure=False)
    a.ip(["address add fd00:9::1/64 dev eth0 nodad"])
    backup = a.run("lnetctl", """lnet configure --private --large
        net add --net tcp --if eth0 --skip-mr-route-setup
        export --backup""")
    restart(a, "--private")
    a.lnetctl("import", backup)
    assert list(a.local_nis(0)) == ["0@lo", "fd00:9::1@tcp"]


@pytest.mark.parametrize("form", FORMS[:2])
def test_a_restored_node_discovers_its_peers_afresh(lab, form):
    a, server, gateway, other = lab.nodes(a="tcp", server="tcp tcp", gateway="tcp tcp1",
                                          other="tcp")
    gateway.lnetctl("lnet unconfigure")
    a.run("lnetctl", f"""route add --net tcp1 --gateway {gateway.nid}
        discover {server.nid} {other.nid}
        peer set --nid {other.nid} --state {MULTI_RAIL | LOCKED}""")  # As Lustre leaves a server.
    export = a.run(f"lnetctl {form}")
    assert [(peer["primary nid"], peer["learnt"], "lock_prim" in peer)
            for peer in yaml.safe_load(export)["peer"] if not peer["Multi-Rail"]] == [
        (gateway.nid, True, False)]
    assert sorted(peer["primary nid"] for peer in yaml.safe_load(export)["peer"]) == sorted(
        [server.nid, gateway.nid, other.nid])

    a.lnetctl("lnet unconfigure")
    gateway.configure()
    server.lnetctl("net del --net tcp --if eth1")
    server.ip(["address flush dev eth1", "address add 198.18.0.99/24 dev eth1"])
    server.lnetctl("net add --net tcp --if eth1 --skip-mr-route-setup")
    a.lnetctl("lnet configure --private")
    a.lnetctl("import", export)
    assert list(a.peers()) == [gateway.nid]

    a.lnetctl(f"discover {server.nid}")
    wanted = {gateway.nid: (MULTI_RAIL, gateway.nids),
              server.nid: (MULTI_RAIL, [server.nid, "198.18.0.99@tcp"])}
    wait_for(lambda: behaviour(a)["peer"] == wanted)
    assert a.run("lnetctl apply", export) == ""


@pytest.mark.parametrize("verb", ["import", "apply"])
def test_what_discovery_can_no_longer_learn_is_restored_as_learnt(lab, verb):
    a, b = lab.nodes(a="tcp tcp1", b="tcp tcp1")
    a.run("lnetctl", f"discover {b.nid}\nset discovery 0")
    backup = a.run("lnetctl export --backup")
    restart(a, "--private")
    a.lnetctl(verb, backup)
    assert behaviour(a)["peer"] == {b.nid: (MULTI_RAIL, b.nids)}
    assert a.run("lnetctl export --backup") == backup
    assert a.run("lnetctl apply", backup) == ""

    changes = a.lnetctl("apply", backup.replace("learnt: true", "learnt: false"))["changes"]
    assert changes == [f"add peer {b.nid}"]
    a.lnetctl("import", backup)
    assert behaviour(a)["peer"] == {b.nid: (MULTI_RAIL | CONFIGURED, b.nids)}
