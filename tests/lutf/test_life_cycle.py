# SPDX-License-Identifier: GPL-2.0
"""Everything can be taken away while it is in use. The lab checks for warnings and leaks."""

import signal

import pytest

from lab import side_by_side, wait_for

RAILS = "tcp tcp1"
# An odd number of kinds, or each of two rails would always get the same ones.
MIXED = "--op put,get,put-noack --size 64,4k,32k --pause 10"


@pytest.mark.debug_kernel
def test_rounds_from_loading_to_unloading(lab, pytestconfig):
    a, b = lab.nodes(a="tcp", b="tcp", configure=False)
    lab.guest.unload()
    for _ in range(pytestconfig.getoption("rounds")):
        lab.guest.load()
        b.configure()
        a.configure(private=False)
        server = b.serve("--buffers 1")
        a.traffic(b, "--count 6 --op put,get,put-noack --size 64,20k")
        assert server.stop()["received"] == 6
        side_by_side(lambda node: node.lnetctl("lnet unconfigure"), [a, b])
        lab.guest.run("rmmod lnet_traffic ksocklnd lnet")


def test_deleting_an_ni_under_traffic_loses_nothing(lab):
    a, b = lab.nodes(a=RAILS, b=RAILS)
    b.serve("--buffers 4")
    run = a.start_traffic(b, MIXED)
    for node in a, b:
        run.wait_for_progress(*a.nids)
        node.lnetctl("net del --net tcp1")
        run.wait_for_progress()
        node.lnetctl("net add --net tcp1 --if eth1 --skip-mr-route-setup")
    run.wait_for_progress(*a.nids)
    run.stop().check()


def test_a_reply_finds_another_way_when_the_nid_that_asked_is_withdrawn(lab):
    a, b = lab.nodes(a=RAILS, b=RAILS)
    b.serve("--buffers 1")
    # Or b would give the rail up by itself, before it hears that the NID has gone.
    b.lnetctl("set fast_failover 0")
    gets = f"--op get --size 64 --source {a.nids[1]} --no-report --count 1"
    a.traffic(b, gets)
    a.lnetctl("set fast_failover 0")
    replies = b.local_nis()[b.nids[1]]["sent_stats"]["reply"]

    b.rails[1].cut_outbound()
    run = a.start_traffic(b, gets)
    wait_for(lambda: b.local_nis()[b.nids[1]]["sent_stats"]["reply"] > replies)
    a.rails[1].cut()
    a.lnetctl("net del --net tcp1")
    run.check()


def test_deleting_a_peer_under_traffic_doubles_nothing(lab):
    a, b = lab.nodes(a=RAILS, b=RAILS)
    b.serve("--buffers 4")
    run = a.start_traffic(b, MIXED)
    for node, peer in (a, b), (b, a):
        run.wait_for_progress(*a.nids)
        for _ in range(3):
            wait_for(lambda: node.attempt(f"lnetctl peer del --prim_nid {peer.nid}").status == 0)
    run.wait_for_progress(*a.nids)
    run.stop().check_accounted_for()


@pytest.mark.parametrize("private", [True, False], ids=["own_instance", "host_instance"])
def test_deleting_a_namespace_under_traffic(lab, private):
    a, doomed, bystander = lab.nodes(a=RAILS, doomed=RAILS, bystander=RAILS, configure=False)
    side_by_side(lambda node: node.configure(), [a, bystander])
    doomed.configure(private)
    a.serve("--buffers 4")
    servers = [node.serve("--buffers 4") for node in (doomed, bystander)]
    inbound = a.start_traffic(doomed, f"{MIXED} --timeout 2 --no-report")
    outbound = doomed.start_traffic(a, MIXED)
    for run in inbound, outbound:
        run.wait_for_progress()

    for job in servers[0].job, outbound.job:
        job.signal(signal.SIGKILL)
        job.wait()
    lab.remove(doomed)
    wait_for(lambda: inbound.failed)
    a.traffic(bystander, "--count 20")
    if not private:
        assert [net["net type"] for net in lab.guest.lnetctl("net show")["net"]] == ["lo"]
