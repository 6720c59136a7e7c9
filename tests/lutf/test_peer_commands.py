# SPDX-License-Identifier: GPL-2.0
"""Peers configured by command and by file.

A number in a docstring is that of the test in Lustre's sanity-lnet.sh for the same behaviour.
"""

import pytest
import yaml

from lab import wait_for


@pytest.fixture
def node(lab):
    return lab.nodes(node="tcp tcp1")[0]


def peers_after(node, *commands):
    """Each configured peer's NIDs, in order, as exported."""
    config = yaml.safe_load(node.run("lnetctl", "\n".join([*commands, "export --backup"])))
    return {peer["primary nid"]: [ni["nid"] for ni in peer["peer ni"]]
            for peer in config.get("peer", [])}


def file_of(node, name, peers):
    node.write(f"/run/{name}", yaml.dump({"peer": [
        {"primary nid": primary, "Multi-Rail": True, "peer ni": [{"nid": nid} for nid in nids]}
        for primary, nids in peers.items()]}))
    return f"/run/{name}"


def test_nids_of_any_net_are_added_and_deleted_by_range(node):
    """1 to 13, 19 to 25, 28"""
    first = "198.19.0.9@tcp"
    add = f"peer add --prim {first} --nid 198.19.[1-2].[4-9/5]@o2ib,198.19.0.[8,9]@tcp,[3-4]@gni"
    nids = [first, "198.19.0.8@tcp", "198.19.1.4@o2ib", "198.19.1.9@o2ib", "198.19.2.4@o2ib",
            "198.19.2.9@o2ib", "3@gni", "4@gni"]
    assert peers_after(node, add, add, "peer add --prim 7@kfi") == {first: nids, "7@kfi": ["7@kfi"]}
    assert len(node.lnetctl("peer list")["peer list"]) == 2

    delete = f"peer del --prim_nid {first} --nid"
    assert peers_after(node, f"{delete} 198.19.[1-2].9@o2ib,3@gni", "peer del --prim 7@kfi") == {
        first: [first, "198.19.0.8@tcp", "198.19.1.4@o2ib", "198.19.2.4@o2ib", "4@gni"]}
    assert peers_after(node, f"{delete} 198.19.[1-2].4@o2ib,198.19.0.8@tcp,4@gni") == {
        first: [first]}
    assert peers_after(node, add, f"{delete} {','.join(nids)}") == {}


def test_a_file_adds_peers_and_deletes_them_whole_or_in_part(node):
    """14 to 18b"""
    peers = {f"{host}@gni": [f"{host}@gni", f"198.19.0.{host}@tcp", f"198.19.0.{host}@o2ib"]
             for host in range(1, 4)}
    whole = file_of(node, "whole.yaml", peers)
    middles = file_of(node, "middles.yaml", {own[0]: own[1:2] for own in peers.values()})
    assert peers_after(node, f"import {whole}") == peers
    assert peers_after(node, f"import --del {middles}") == {
        primary: nids[::2] for primary, nids in peers.items()}
    assert peers_after(node, f"import {whole}", f"import --del {whole}") == {}


def test_bad_peers_are_refused(node):
    """99a, 99b, 105, 106"""
    gateway = "198.18.0.77@tcp"
    before = peers_after(node, f"route add --net tcp7 --gateway {gateway}")
    node.write("/run/bad.yaml", "peer: [{primary nid: 198.19.0.1@tcp, Multi-Rail: perhaps}]")
    refused = [
        "peer add", "peer add --nid 198.19.0.1@tcp", "peer del --nid 198.19.0.1@tcp",
        "peer del --prim_nid 198.19.0.1@tcp", "import /run/bad.yaml",
        f"peer add --prim_nid {gateway}", f"peer del --prim_nid {gateway}",
        *(f"peer add --prim_nid {nid}" for nid in ("5@tcp", "5@o2ib", "198.19.0.1@gni", "5@net")),
        *(f"peer add --prim_nid 198.19.0.1@tcp --nid {nids}" for nids in (
            "198.19.1.[0-200]@tcp", "[9-3]@gni", "[1-9/z]@gni", "198.19.0.300@tcp",
            "198.19.0.1.[1-2]@tcp", "198.19.]1[.1@tcp", "198.19.[1,[2-3]].1@tcp"))]
    job = node.attempt("lnetctl", "\n".join(refused))
    assert job.stderr.count("errno: -") == len(refused), job.stderr
    assert peers_after(node) == before


def test_a_node_is_its_own_peer(node):
    """217, 219, 302, 304, 305, 350"""
    first, second = node.nids
    node.run("lnetctl", f"discover 0@lo\nping {first} {second}\ndiscover {second}")
    assert node.peers() == {first: [first, second]}
    assert second in node.run(f"lnetctl debug peer --nid {second}")

    def state():
        return node.lnetctl(f"peer show -v 4 --nid {second}")["peer"][0]["peer state"]

    multi_rail, configured, discovered, up_to_date, locked = (1 << bit for bit in (0, 3, 4, 8, 20))
    node.run("lnetctl", f"peer del --prim_nid {first}\npeer add --prim_nid {second} --lock_prim")
    assert state() == multi_rail | configured | locked
    node.lnetctl(f"peer set --nid {second} --state {multi_rail | locked}")
    node.lnetctl("import --exec", f"discover: {{nids: {{0: {first}}}}}")
    assert node.peers() == {second: [first, second]}
    assert state() == multi_rail | discovered | up_to_date | locked

    hosts = node.read("/etc/hosts")
    node.write("/etc/hosts", f"{node.rails[0].address} by-name\n")
    by_name = node.attempt("lnetctl ping by-name@tcp")
    node.write("/etc/hosts", hosts)
    assert by_name.check().yaml()["ping"][0]["primary nid"] == first


def test_new_peer_credits_reach_a_known_peer(lab):
    a, b = lab.nodes(a="tcp", b="tcp")
    a.lnetctl(f"ping {b.nid}")
    for credits in 128, 2:
        a.run(f"lnetctl net del --net tcp; lnetctl net add --net tcp --if eth0 -c {credits}")
        wait_for(lambda: a.attempt(f"lnetctl ping {b.nid}").status == 0)
        known = a.peer_nis()[b.nid]
        assert (known["max_ni_tx_credits"], known["min_tx_credits"]) == (credits, credits - 1)
