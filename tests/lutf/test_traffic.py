# SPDX-License-Identifier: GPL-2.0
"""`lnetctl traffic` counts what happened, and refuses what it cannot do."""

import signal

import pytest

from lab import wait_for


@pytest.mark.smoke
def test_both_ends_count_every_message(lab):
    a, b = lab.nodes(a="tcp tcp1", b="tcp tcp1")
    server = b.serve("--portal 40,41 --buffers 2")
    sizes = [0, 1, 4096, 4097, 1 << 20]
    mixed = a.traffic(b, "--count 30 --op put,put-noack,get --offset 0,4095 --window 3 --size "
                      + ",".join(map(str, sizes)))
    assert mixed["receiver"] == {"received": 30, "missing": 0, "duplicated": 0, "corrupt": 0}
    assert mixed["bytes"] == 6 * sum(sizes) == sum(mixed["rails"].values())
    assert set(mixed["rails"]) == set(a.nids) and set(mixed["peer_rails"]) == set(b.nids)
    latency = mixed["latency_us"]
    assert 0 < latency["min"] <= latency["p50"] <= latency["p99"] <= mixed["worst_s"] * 1e6 + 1

    a.traffic(b, "--count 4 --portal 41 --op put,get --size 25000 --fragment 100 --offset 3")
    looped = b.traffic("0@lo", "--count 6 --op put,get --size 1k --no-check")
    assert looped["rails"] == {"0@lo": 6 * 1024}
    assert server.stop() == {"received": 40, "duplicated": 0, "corrupt": 0,
                             "bytes": mixed["bytes"] + 4 * 25000 + 6 * 1024}


def test_loss_and_refusals_are_reported(lab):
    a, b = lab.nodes(a="tcp", b="tcp")
    server = b.serve("--buffers 1")
    a.traffic(b, "--count 1")

    unserved = a.start_traffic(b, "--portal 41 --count 3 --timeout 0.5 --no-report")
    unroutable = a.start_traffic("10.9.9.9@tcp9", "--count 2")
    assert (unserved.result()["failed"], unserved.job.status) == (3, 1)
    assert unroutable.result()["errors"] == {"EHOSTUNREACH": 2}
    assert "receiver_error" in unroutable.result()

    for node, command, reason in (
            (b, "serve --portal 42,40", "portal 40: the portal already has a server"),
            (b, "serve --portal 28", "--portal"),
            (b, "serve --portal 42 --numa-node 9", "no such NUMA node"),
            (a, f"run --to {b.nid} --size 2M", "--size"),
            (a, f"run --to {b.nid} --size 1M --fragment 100", "256 fragments"),
            (a, f"run --to {b.nid} --size 1M --window 1024", "free memory")):
        refusal = node.attempt(f"lnetctl traffic {command}")
        assert refusal.status == 234 and reason in refusal.stderr

    assert b.attempt("lnetctl lnet unconfigure").status != 0
    server.job.signal(signal.SIGKILL)
    wait_for(lambda: b.attempt("lnetctl lnet unconfigure").status == 0)


def test_a_get_counts_though_its_reply_is_never_confirmed(lab):
    a, b = lab.nodes(a="tcp", b="tcp")
    server = b.serve("--buffers 1")
    a.traffic(b, "--count 1 --op get")
    b.lnetctl("set transaction_timeout 5")
    a.lnetctl("fault delay add -s '*' -d '*' -r 1 -m reply -l 3600")
    replies = b.statistics()["send_count"]
    run = a.start_traffic(b, "--count 1 --op get --size 0 --no-report")
    wait_for(lambda: b.statistics()["send_count"] > replies)
    wait_for(lambda: not b.statistics()["msgs_alloc"], "the server to give its reply up")
    a.lnetctl("fault delay del --all")
    assert run.result()["completed"] == 1
    assert server.stop()["received"] == 2
