# SPDX-License-Identifier: GPL-2.0
"""Real Lustre on our modules."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from lab import Machine, lustre, wait_for
from lab.lustre import MOUNT, SLOW_S, FileSystem
from lab.routed import join

pytestmark = pytest.mark.stock

MIB = 1 << 20


@pytest.fixture(autouse=True)
def needs_servers():
    if not any(Path(os.environ["STOCK_LUSTRE"]).rglob("osd_wbcfs.ko")):
        pytest.skip("STOCK_LUSTRE was built without servers")


def machine(nets):
    return lustre.machine(nets, find_leaks=True)


def start_write(client, mib):
    client.run(f"head -c {mib}M /dev/urandom > /run/sent")
    return client.start(f"dd if=/run/sent of={MOUNT}/data bs=1M oflag=direct")


def check_read_back(client):
    client.run(f"dd if={MOUNT}/data bs=1M iflag=direct | cmp - /run/sent", timeout=SLOW_S)


def write_through_a_cut(fs, rail, others):
    """The server compares each transfer's checksum, and a repeat would be logged."""
    client = fs.client
    assert client.run("lctl get_param -n 'osc.*.checksums'").strip() == "1"
    connections, before = fs.connections(), rail.sent() + rail.received()
    for each in rail, *others:
        each.shape("tbf rate 16mbit burst 64k latency 2s")
    write = start_write(client, 12)
    wait_for(lambda: rail.sent() + rail.received() > before + 2 * MIB, "data on the rail")
    rail.cut()
    write.check(SLOW_S)
    check_read_back(client)
    assert fs.connections() == connections
    for node in client, fs.server:
        log = node.run("dmesg")
        assert "evict" not in log and "BAD " not in log and "timed out" not in log, log


def test_rules_steer_lustre_and_a_cut_rail_costs_it_nothing(lab):
    server, client = lab.guests(server=machine("tcp tcp1"), client=machine("tcp tcp1"))
    fs = FileSystem(server, client)
    metadata, data = client.rails
    for node in client, server:
        node.lnetctl("udsp add --src tcp --portal mdt")
        node.lnetctl("udsp add --src tcp1 --portal ost")

    before = client.sent()
    client.run(f"mkdir {MOUNT}/folder{{1..50}}", timeout=SLOW_S)
    assert client.shares_since(before)[0] > 0.9
    before = client.sent()
    start_write(client, 8).check(SLOW_S)
    assert client.shares_since(before)[1] > 0.99

    write_through_a_cut(fs, data, [metadata])
    fs.close()


def test_a_cut_rail_behind_a_router_costs_lustre_nothing(lab):
    server, router, client = lab.guests(server=machine("tcp2 tcp2"), router=machine("tcp1 tcp2"),
                                        client=machine("tcp1"))
    join(client, [router], server)
    fs = FileSystem(server, client)
    write_through_a_cut(fs, server.rails[1], client.rails)
    fs.close()


def keep_busy(client):
    """Writes, reads back and removes files until /run/stop exists, and counts the rounds."""
    client.run("head -c 2M /dev/urandom > /run/sent")
    return client.start(f"""until test -e /run/stop; do
        dd if=/run/sent of={MOUNT}/data bs=1M oflag=direct status=none
        dd if={MOUNT}/data bs=1M iflag=direct status=none | cmp - /run/sent
        rm {MOUNT}/data; echo
    done""")


def pull_in_turn(fs, nodes, parts):
    """Each part is drained, and its cables are out while Lustre does two rounds of work."""
    work, connections = keep_busy(fs.client), fs.connections()

    def go_on():
        rounds = len(work.stdout) + 2
        wait_for(lambda: len(work.stdout) >= rounds or not work.running, "Lustre's work", SLOW_S)

    go_on()
    for node, part, rails in parts:
        node.lnetctl(f"drain {part} --wait", timeout=SLOW_S)
        for rail in rails:
            rail.cut()
        go_on()
        for rail in rails:
            rail.mend()
        node.lnetctl(f"restore {part} --wait", timeout=SLOW_S)
    fs.client.run("touch /run/stop")
    work.check(SLOW_S)
    assert fs.connections() == connections
    for node in nodes:
        log = node.run("dmesg")
        assert "evict" not in log and "timed out" not in log and "failed due to" not in log, log
        assert node.statistics()["errors"] == 0, node.name
    fs.close()


def test_every_rail_and_router_is_drained_under_lustre(lab):
    router = Machine("tcp1 tcp1 tcp2 tcp2", memory_mb=512, kernel="6.1")
    server, one, two, client = nodes = lab.guests(server=lustre.machine("tcp2 tcp2"), one=router,
                                                  two=router, client=lustre.machine("tcp1 tcp1"))
    join(client, [one, two], server)
    rails = [(node, f"--if {rail.interface}", [rail]) for node in nodes for rail in node.rails]
    routers = [(node, "--routing", node.rails) for node in (one, two)]
    pull_in_turn(FileSystem(server, client), nodes, rails + routers)


@pytest.mark.parametrize("ours", ["server", "client"])
def test_a_stock_peer_leaves_a_drained_rail(lab, ours):
    server, client = nodes = lab.guests(**{
        name: replace(lustre.machine("tcp tcp"), stock=name != ours)
        for name in ("server", "client")})
    node = {"server": server, "client": client}[ours]
    pull_in_turn(FileSystem(server, client), nodes,
                 [(node, f"--if {rail.interface}", [rail]) for rail in node.rails])


@pytest.mark.skipif(not os.environ.get("OLD_LUSTRE"), reason="set OLD_LUSTRE to an earlier release")
def test_an_older_client_keeps_its_data_through_a_cut(lab):
    server, client = lab.guests(server=machine("tcp tcp1"),
                                client=lustre.machine("tcp tcp1", find_leaks=True, old=True))
    fs = FileSystem(server, client)
    assert client.run("lctl get_param -n version") != server.run("lctl get_param -n version")
    write_through_a_cut(fs, client.rails[0], client.rails[1:])
    fs.close()


def test_files_outlast_a_remount_over_rdma(lab):
    server, client = lab.guests(server=machine("o2ib"), client=machine("o2ib"))
    fs = FileSystem(server, client)
    start_write(client, 4).check(SLOW_S)
    fs.unmount()
    fs.mount()
    check_read_back(client)
    fs.close()
