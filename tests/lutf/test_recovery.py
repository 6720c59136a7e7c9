# SPDX-License-Identifier: GPL-2.0
"""Traffic comes back: to a mended rail, a new device, and a peer that was gone altogether."""

import pytest

from lab import sleep, takes, wait_for

pytestmark = pytest.mark.clock

PACED = "--op put,get,put-noack --pause 10"


@pytest.fixture
def pair(lab):
    return lab.nodes(a="tcp tcp1", b="tcp tcp1")


def health(node, nid):
    return node.peer_nis()[nid]["health stats"]


def test_a_rail_returns_after_both_ends_gave_up_on_it(pair):
    a, b = pair
    for node in pair:
        node.lnetctl("set recovery_limit 2")
    b.serve("--buffers 1")
    run = a.start_traffic(b, PACED)
    run.wait_for_progress(*a.nids)
    b.rails[1].cut()
    wait_for(lambda: health(a, b.nids[1])["health value"] < 1000)
    sleep(4)
    wait_for(lambda: not health(a, b.nids[1])["ping_count"], "the NI to age out")
    b.rails[1].mend()
    with takes(at_most=15):
        run.wait_for_progress(*a.nids)
    run.stop().check_prompt(1)


@pytest.mark.real_clock_too
def test_a_device_returns_with_a_new_index(pair):
    a, b = pair
    b.serve("--buffers 1")
    run = a.start_traffic(b, PACED)
    run.wait_for_progress(*a.nids)
    with a.rails[1].device_deleted():
        wait_for(lambda: a.local_nis()[a.nids[1]]["status"] == "down")
        run.wait_for_progress()
    with takes(at_most=5):
        run.wait_for_progress(*a.nids)
    assert a.local_nis()[a.nids[1]]["status"] == "up"
    run.stop().check_prompt(1)


def test_with_every_rail_cut_messages_end_and_traffic_resumes(pair):
    a, b = pair
    window, timeout = 16, 5
    # Each waiting message is asked after about once a second, and a query lasts until its deadline.
    most_messages = window * 2 * timeout
    a.lnetctl(f"set transaction_timeout {timeout}")
    b.serve("--buffers 1")
    run = a.start_traffic(b, f"{PACED} --window {window}")
    run.wait_for_progress(*a.nids)
    for rail in b.rails:
        rail.cut()
    latecomers = a.start_traffic(b, "--count 3 --op put,get,put-noack --no-report")
    for failures in window, 2 * window:
        with takes(at_least=timeout - 2, at_most=timeout + 3):
            wait_for(lambda: run.failed >= failures)
        assert a.statistics()["msgs_alloc"] <= most_messages
    # A PUT with no ACK may have been given back while the peer was silent, and have failed later.
    unreported = a.statistics()["unreported_failures"]
    assert latecomers.result()["failed"] in ((2, 3) if unreported else (3,))

    b.rails[1].mend()
    with takes(at_most=15):
        run.wait_for_progress(a.nids[1])
    run.stop().result()
    wait_for(lambda: not a.statistics()["msgs_alloc"])
    run.check_accounted_for()


@pytest.mark.real_clock_too
def test_a_rebooted_peer_is_told_apart(pair):
    a, b = pair
    before = [node.serve("--buffers 1") for node in pair][1]
    b.traffic(a, "--count 20")
    run = a.start_traffic(b, f"{PACED} --no-report")
    run.wait_for_progress(*a.nids)

    # What b took last is never confirmed, and it says no goodbye.
    for rail in b.rails:
        rail.cut_outbound()
    for rail in b.rails:
        rail.cut()
    # A message that was cut in half would hold its buffer, and so the server, until a timeout.
    b.run("lnetctl net del --net tcp; lnetctl net del --net tcp1")
    received = before.stop()["received"]
    b.lnetctl("lnet unconfigure")
    b.configure()
    after = b.serve("--buffers 1")
    for rail in b.rails:
        rail.mend()

    # Its numbering starts again, and must not look like a repetition.
    b.traffic(a, "--count 20")
    run.wait_for_progress(*a.nids)
    summary, totals = run.stop().result(), after.stop()
    assert summary["completed"] <= received + totals["received"] <= summary["sent"]
    assert summary["corrupt"] == totals["corrupt"] == totals["duplicated"] == 0
