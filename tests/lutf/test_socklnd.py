# SPDX-License-Identifier: GPL-2.0
"""The TCP driver between two nodes of ours."""

import subprocess

import pytest

from lab import wait_for
from socklnd_tools import connections, counters

# Around each size at which the driver changes its ways: connection, read-ahead, splicing, batch.
EDGES = (0, 904, 928, 4096, 8192, 16288, 16384, 65440, 65536, 34 * 4096, 1 << 20)
SIZES = sorted({size for edge in EDGES for size in (edge - 1, edge, edge + 1)
                if 0 <= size <= 1 << 20} | {7, 300_001})


def ping(node, to):
    return node.attempt(f"lnetctl ping {to.nid} --timeout 30").status == 0


@pytest.mark.smoke
@pytest.mark.parametrize("ipv6", [False, True], ids=["ipv4", "ipv6"])
def test_every_size_arrives_intact(lab, ipv6):
    a, b = lab.nodes(a="tcp", b="tcp", ipv6=ipv6)
    b.serve("--buffers 4")
    sizes, offset = ",".join(map(str, SIZES)), 4093 if ipv6 else 0
    a.traffic(b, f"--size {sizes} --op put,get --offset {offset} --count {len(SIZES) * 2}")
    a.traffic(b, "--size 1,5000,20000,25600 --op put,get --fragment 100 --count 8")
    a.traffic(b, "--size 0,64,900 --op put,put-noack,get --window 64 --count 450")
    for node in a, b:
        assert counters(node)["zero_copy_sends"] >= sum(size >= 16384 for size in SIZES)


def test_conns_per_peer_and_copying(lab):
    lab.guest.set_parameter("ksocklnd", "conns_per_peer", 3)
    lab.guest.set_parameter("ksocklnd", "zc_min_payload", 16 << 20)
    lab.guest.set_parameter("ksocklnd", "tx_buffer_size", 10000)
    a, b = lab.nodes(a="tcp", b="tcp")
    b.serve()
    a.lnetctl(f"ping {b.nid}")
    wait_for(lambda: counters(a)["connections"] == 7)
    a.traffic(b, "--size 100000,1001,1M --op put,get --count 12")

    sent = [int(word.partition(":")[2]) for word in a.run("ss -tiH").split()
            if word.startswith("bytes_sent:")]
    assert sum(count > 1000 for count in sent) >= 3, "each outgoing bulk connection had its turn"
    assert counters(a)["zero_copy_sends"] == 0
    assert counters(b)["accepted"] == 7


def test_a_requests_confirmation_waits_briefly_for_company(virtual_lab):
    a, b = nodes = virtual_lab.nodes(a="tcp", b="tcp")
    for node in nodes:
        node.lnetctl("set window_portals 40")
        node.serve("--portal 40,41")
    a.traffic(b, "--op put-noack --count 8 --size 500")

    def slowest(options):
        return a.traffic(b, f"--op put-noack --no-report {options}")["worst_s"]

    assert slowest("--count 20 --window 1 --size 500 --portal 41") < 0.002, "it is no request"
    assert 0.005 < slowest("--count 20 --window 1 --size 500") < 0.035
    path, = a.lnetctl(f"path show {b.nid}")["path"][0]["paths"]
    assert path["round trip us"] < 2000, "the wait is not the path's"

    for size in 100, 4000:
        chatter = b.start_traffic(a, f"--size {size} --window 1 --pause 1 --portal 41 --duration 0")
        chatter.wait_for_progress()
        summary = a.traffic(b, "--op put-noack --count 50 --window 1 --size 500")
        assert summary["worst_s"] < 0.015
        chatter.stop().check()


def test_two_nodes_that_dial_at_once_end_with_one_set(lab):
    lab.guest.set_parameter("ksocklnd", "conns_per_peer", 1)
    a, b = lab.nodes(a="tcp", b="tcp")
    for node in a, b:
        node.rails[0].shape("netem delay 200ms")
    for job in [x.start(f"lnetctl ping {y.nid} --timeout 60") for x, y in ((a, b), (b, a))]:
        job.check()
    wait_for(lambda: len(connections(a)) == len(connections(b)) == 3)
    wait_for(lambda: counters(a)["connections"] == 3)
    assert counters(a)["dial_failures"] == counters(b)["dial_failures"] == 0


def test_reconnection(lab):
    lab.guest.set_parameter("ksocklnd", "conns_per_peer", 1)
    lab.guest.set_parameter("ksocklnd", "max_reconnectms", 1000)
    a, b = lab.nodes(a="tcp", b="tcp")
    assert ping(a, b)

    # A peer that has gone refuses at once, and is found again when it is back.
    b.lnetctl("lnet unconfigure")
    wait_for(lambda: not connections(a))
    assert not ping(a, b)
    assert counters(a)["dial_failures"] >= 1
    b.configure()
    wait_for(lambda: ping(a, b))

    # It gives its connections up during a cut, so that we keep our dead ends of them.
    wait_for(lambda: counters(a)["connections"] == 3)
    dead = connections(a)
    b.rails[0].cut()
    b.run("ss -tK")
    b.rails[0].mend()
    assert connections(a)
    wait_for(lambda: ping(b, a))
    assert not connections(a) & dead


def test_a_path_without_progress_times_out(lab):
    lab.guest.set_parameter("ksocklnd", "max_reconnectms", 1000)
    a, b = lab.nodes(a="tcp", b="tcp")
    b.serve()
    a.traffic(b, "--count 1")
    b.rails[0].cut()
    lab.guest.set_parameter("ksocklnd", "sock_timeout", 1)
    result = a.start_traffic(b, "--size 1M --op put-noack --count 2 --no-report").result()
    assert result["failed"] == 2
    assert counters(a)["timeouts"] >= 1
    assert counters(a)["paths_abandoned"] == 0, "a node's only path is not given up early"

    lab.guest.set_parameter("ksocklnd", "sock_timeout", 50)
    b.rails[0].mend()
    wait_for(lambda: ping(a, b))


def test_an_idle_path_gets_keepalives_and_nothing_else(lab):
    lab.guest.set_parameter("ksocklnd", "keepalive", 1)
    a, b = lab.nodes(a="tcp", b="tcp")
    assert ping(a, b)
    before = counters(a)["probes"] + counters(b)["probes"]
    messages = a.statistics()["send_count"]
    wait_for(lambda: counters(a)["probes"] + counters(b)["probes"] >= before + 3)
    assert a.statistics()["send_count"] == messages
    assert counters(a)["timeouts"] == counters(b)["protocol_errors"] == 0


def test_tshark_decodes_our_frames(lab, tmp_path):
    a, b = lab.nodes(a="tcp", b="tcp")
    b.serve()
    with a.rails[0].capture(tmp_path / "ours.pcap") as pcap:
        a.lnetctl(f"ping {b.nid}")
        a.traffic(b, "--size 64,20000 --window 1 --count 2 --no-report")
        a.lnetctl(f"ping {b.nid}")

    fields = ("ksm_type", "msg_type", "payload_length", "ptl_index", "src_pid", "nid.addr",
              "ksm_zc_req_cookie")
    decoded = subprocess.run(
        ["tshark", "-r", pcap, "-Y", "lnet", "-T", "fields", *(f"-elnet.{f}" for f in fields)],
        check=True, capture_output=True, text=True).stdout
    rows = {tuple(row.split("\t")) for row in decoded.splitlines()}
    there = f"{b.rails[0].address},{a.rails[0].address}"
    back = f"{a.rails[0].address},{b.rails[0].address}"
    no_cookie, cookie = (f"0x{number:016x}" for number in (0, 2))
    assert rows >= {("0x000000c1", "2", "0", "0", "12345", there, no_cookie),
                    ("0x000000c1", "1", "64", "40", "12345", there, no_cookie),
                    ("0x000000c1", "1", "20000", "40", "12345", there, cookie),
                    ("0x000000c1", "0", "0", "", "12345", back, no_cookie)}
    assert any(row[1] == "3" and row[5] == back for row in rows)
